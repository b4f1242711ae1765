"""Drop-ins for scikit-learn's `MultiTaskElasticNet` and `MultiTaskLasso`, and their CV classes."""

from dataclasses import KW_ONLY, field
from typing import Any, Self

from regfast._base.types import Data, Floats
from regfast._input.parameters import ARRAY, RULES, either
from regfast._sklearn.elastic_net import GivenPenalty
from regfast._sklearn.elastic_net_cv import ChosenPenalty
from regfast._sklearn.estimator import Grouped, estimator
from regfast._sklearn.path_functions import enet_path, lasso_path
from regfast._stream.sources import Source


class _MultiTask(Grouped):
    """A model whose y is a matrix, and whose `coef_` has a row for each column of it."""

    _is_multi_task = True

    def _check_data(self, source: Source) -> Source:
        if not source.target_shape:
            owner = type(self).__name__
            raise ValueError(
                f"{owner} takes a y with one column a target. For a vector, use "
                f"{owner.removeprefix('MultiTask')}."
            )
        return source

    def _shaped(
        self, coefs: Floats, intercepts: Floats, target_shape: tuple[int, ...] = ()
    ) -> dict[str, Any]:
        return super()._shaped(coefs, intercepts, target_shape) | {"coef_": coefs[0]}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.single_output = False
        return tags


@estimator()
class MultiTaskElasticNet(_MultiTask, GivenPenalty):
    """One set of features for several targets, in place of scikit-learn's `MultiTaskElasticNet`.

    With B_j the K coefficients of column j, it minimises over b and B::

        sum_i w_i |y_i - b - x_i B|^2 / (2 sum_i w_i)
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * |s_j B_j|^2)

    The norms are Euclidean. `ElasticNet` describes the parameters. A penalised column's bounds
    must be 0 or infinite, and `lower=0` allows no negative coefficients.

    Attributes
    ----------
    coef_ : ndarray of shape (K, p)
    intercept_ : ndarray of shape (K,)
    kkt_ : float
        The worst violation of an optimality condition, on the scale of `tol`.
    dual_gap_ : float
    eps_ : float
        `tol` times the sum of squares of y, as in scikit-learn. The solver does not stop on it.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X was a data frame whose labels are strings.
    """

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the K columns of y together."""
        return self._fit(X, y, sample_weight)


@estimator()
class MultiTaskLasso(MultiTaskElasticNet):
    """One set of features for several targets, in place of scikit-learn's `MultiTaskLasso`.

    This is `MultiTaskElasticNet` at `l1_ratio=1`, with its other parameters and its attributes.
    """

    l1_ratio: float = field(default_factory=lambda: 1.0, init=False)


@estimator(l1_ratio=either(RULES["l1_ratio"], ARRAY))
class MultiTaskElasticNetCV(_MultiTask, ChosenPenalty):
    """`MultiTaskElasticNet` with a cross-validated penalty, in place of scikit-learn's class.

    `ElasticNetCV` describes the search, its parameters and its attributes. `mse_path_` holds the
    mean over the targets, as in scikit-learn, and `cv_path_` their sum, as `cv_path` does.
    """

    path = staticmethod(enet_path)

    _: KW_ONLY
    l1_ratio: Data = 0.5
    verbose: bool | int = 0


@estimator()
class MultiTaskLassoCV(_MultiTask, ChosenPenalty):
    """`MultiTaskLasso` with a cross-validated alpha, in place of scikit-learn's class.

    This is `MultiTaskElasticNetCV` at `l1_ratio=1`, with its other parameters and attributes.
    """

    path = staticmethod(lasso_path)
