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
    """A model whose y is a matrix, and whose `coef_` has a row for each column of it.

    Attributes
    ----------
    coef_ : ndarray of shape (K, p)
        The coefficients in the units of X, one row a target.
    intercept_ : ndarray of shape (K,)
        The intercept of each target, or 0.0 without `fit_intercept`.
    kkt_ : float
        The worst relative violation of an optimality (KKT) condition.
    dual_gap_ : float
        The duality gap, which bounds how far the objective is above its minimum.
    """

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

    The norms are Euclidean. A penalised column's bounds must be 0 or infinite, and `lower=0`
    allows no negative coefficients.

    Attributes
    ----------
    eps_ : float
        `tol` times the sum of squares of y, as in scikit-learn. The solver does not stop on it.
    n_iter_ : int
        The checks of all columns. Zero if the start was already optimal.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from regfast import MultiTaskElasticNet
    >>> X, y = load_linnerud(return_X_y=True)
    >>> MultiTaskElasticNet(alpha=10.0).fit(X, y).coef_.shape
    (3, 3)
    """

    eps_: float = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the K columns of y together.

        Parameters
        ----------
        y : array-like of shape (n, K)
            One column a target. A target in large units counts for more.
        """
        return self._fit(X, y, sample_weight)


@estimator()
class MultiTaskLasso(MultiTaskElasticNet):
    """One set of features for several targets, in place of scikit-learn's `MultiTaskLasso`.

    This is `MultiTaskElasticNet` at `l1_ratio=1`.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from regfast import MultiTaskLasso
    >>> X, y = load_linnerud(return_X_y=True)
    >>> MultiTaskLasso(alpha=50.0).fit(X, y).coef_.any(axis=0).tolist()
    [False, True, True]
    """

    l1_ratio: float = field(default_factory=lambda: 1.0, init=False)


@estimator(l1_ratio=either(RULES["l1_ratio"], ARRAY))
class MultiTaskElasticNetCV(_MultiTask, ChosenPenalty):
    """`MultiTaskElasticNet` with a cross-validated penalty, in place of scikit-learn's class.

    One penalty serves all K columns of y, and is chosen by their total squared error.

    Attributes
    ----------
    l1_ratio_ : float
        The candidate whose path reached the least error.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from regfast import MultiTaskElasticNetCV
    >>> X, y = load_linnerud(return_X_y=True)
    >>> MultiTaskElasticNetCV(l1_ratio=[0.5, 1.0]).fit(X, y).mse_path_.shape
    (2, 100, 5)
    """

    path = staticmethod(enet_path)

    _: KW_ONLY
    l1_ratio: Data = 0.5
    verbose: bool | int = 0

    l1_ratio_: float = field(init=False)


@estimator()
class MultiTaskLassoCV(_MultiTask, ChosenPenalty):
    """`MultiTaskLasso` with a cross-validated alpha, in place of scikit-learn's class.

    This is `MultiTaskElasticNetCV` at `l1_ratio=1`.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from regfast import MultiTaskLassoCV
    >>> X, y = load_linnerud(return_X_y=True)
    >>> MultiTaskLassoCV().fit(X, y).coef_.shape
    (3, 3)
    """

    path = staticmethod(lasso_path)
