"""A cross-validated path, and how it is made from the errors of the folds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from regfast._api.display import Column, Summarised, Summary
from regfast._api.path import Path, make_path
from regfast._api.plots import plot_cv_path
from regfast._base.docstrings import documented
from regfast._base.glossary import READING
from regfast._base.types import Data, Doubles, Floats, Names
from regfast._engine.problem import Problem
from regfast._engine.relaxation import GAMMAS
from regfast._input.parameters import (
    check_named,
)
from regfast._select.curve import choose, summarise
from regfast._select.cv_grid import error_curve
from regfast._select.gamma import largest_gamma
from regfast._select.metrics import METRICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from regfast._regfast_core import Validation


@documented(methods=READING)
@dataclass(frozen=True, eq=False, repr=False)
class CVPath(Summarised):
    """The held-out error along a path of m falling alphas, as `cv_path` returns it.

    With `relax=True`, the errors and `held_out` are those of the best gamma at each alpha.

    Attributes
    ----------
    alphas : ndarray of shape (m,)
        The strengths of the penalty.
    fold_errors : ndarray of shape (m, folds)
        Lower is better. A fold holds NaN and does not count if its test rows have no weight, or for
        "roc_auc" one class, or if its training rows hold one class or no event.
    mean, se : ndarrays of shape (m,)
        The mean over the folds and its standard error, which allows for test rows that folds share.
        It is NaN if they all test the same rows.
    alpha_min : float
        The alpha with the least mean. Ties go to the larger.
    alpha_1se : float
        The largest alpha whose mean is within one standard error of the least.
    path : Path
        The fit on all rows.
    scoring : str
        The name of the error, or of the score that it is 1 minus. Plots and printed tables show
        such a score as itself.
    held_out : ndarray of shape (n, m) or (n, m, K), or None
        With `keep=True`, each row's linear predictor from the fold that held it out, with any
        offset. It is the mean if several folds did, and NaN for a row that none scored.
    gamma_min : float
        The gamma with the least mean at `alpha_min`, or 1 without `relax`. Ties go to the larger.
    gamma_1se : float
        The largest gamma at `alpha_1se` whose mean is within one standard error of the least.
    gammas : ndarray of shape (5,), or None
        With `relax=True`, the candidates: 0, 0.25, 0.5, 0.75 and 1.
    mean_by_gamma, se_by_gamma : ndarrays of shape (m, 5), or None
        The mean and its standard error at each of `gammas`. Below 1 they are NaN where a fold, or
        the fit on all rows, has no refit, and where the latter has no penalised column.
    """

    __module__ = "regfast"

    alphas: Doubles
    fold_errors: Doubles
    mean: Doubles
    se: Doubles
    alpha_min: float
    alpha_1se: float
    path: Path
    scoring: str
    held_out: Doubles | None = None
    gamma_min: float = 1.0
    gamma_1se: float = 1.0
    gammas: Doubles | None = None
    mean_by_gamma: Doubles | None = None
    se_by_gamma: Doubles | None = None
    _folds: str | None = None  # how they were cut
    _tally: tuple[int, int] | None = None  # the fits that fell short, and all, with the folds' own
    _is_callable: bool = False  # whether `scoring` names the user's function, which is a loss

    def coef(self, rule: str = "min", *, gamma: float | None = None) -> Floats:
        """Return the coefficients of the chosen model, in the units of X.

        Returns
        -------
        ndarray of shape (p,), or (K, p) for K classes or targets
        """
        alpha, gamma = self._chosen("coef", rule, gamma)
        return self.path.coef(alpha, gamma=gamma)

    def intercept(self, rule: str = "min", *, gamma: float | None = None) -> Any:
        """Return the intercept of the chosen model.

        Returns
        -------
        float, or ndarray of shape (K,) for K classes or targets
        """
        alpha, gamma = self._chosen("intercept", rule, gamma)
        return self.path.intercept(alpha, gamma=gamma)

    def table(
        self, rule: str = "min", *, gamma: float | None = None, nonzero: bool = True
    ) -> DataFrame:
        """Return the intercept and the coefficients of the chosen model by name. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            As from `Path.table`.
        """
        alpha, gamma = self._chosen("table", rule, gamma)
        return self.path.table(alpha, gamma=gamma, nonzero=nonzero)

    def predict(
        self, X: Data, rule: str = "min", *, gamma: float | None = None, offset: Data = None
    ) -> NDArray[Any]:
        """Return the mean response, the likeliest label, or a Cox model's relative risk.

        Returns
        -------
        ndarray of shape (n,), or (n, K) for K targets
        """
        alpha, gamma = self._chosen("predict", rule, gamma)
        return self.path.predict(X, alpha, gamma=gamma, offset=offset)

    def predict_proba(
        self, X: Data, rule: str = "min", *, gamma: float | None = None, offset: Data = None
    ) -> Floats:
        """Return the probabilities of `path.classes`.

        Returns
        -------
        ndarray of shape (n, K)
        """
        alpha, gamma = self._chosen("predict_proba", rule, gamma)
        return self.path.predict_proba(X, alpha, gamma=gamma, offset=offset)

    def decision_function(
        self, X: Data, rule: str = "min", *, gamma: float | None = None, offset: Data = None
    ) -> Floats:
        """Return the linear predictor, `offset + intercept + X @ coef`.

        Returns
        -------
        ndarray of shape (n,), or (n, K) for a multinomial or multi-task path
        """
        alpha, gamma = self._chosen("decision_function", rule, gamma)
        return self.path.decision_function(X, alpha, gamma=gamma, offset=offset)

    def predict_survival(
        self,
        X: Data,
        times: Data,
        rule: str = "min",
        *,
        gamma: float | None = None,
        strata: Data = None,
        offset: Data = None,
    ) -> Doubles:
        """Return the chances of outliving some times, under a Cox model.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n, p)
            Rows with the columns of the fit, in memory.

        Returns
        -------
        ndarray of shape (n, T)
        """
        alpha, gamma = self._chosen("predict_survival", rule, gamma)
        return self.path.predict_survival(
            X, times, alpha, gamma=gamma, strata=strata, offset=offset
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the error or the score with its bars, and mark both alphas. This needs matplotlib.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_cv_path(self, ax)

    def _chosen(self, method: str, rule: str, gamma: float | None) -> tuple[float, float]:
        """Return the alpha of a rule, and its gamma unless another is given."""
        check_named(f"CVPath.{method}", rule=rule)
        alpha, own = (
            (self.alpha_min, self.gamma_min) if rule == "min" else (self.alpha_1se, self.gamma_1se)
        )
        return alpha, own if gamma is None else gamma

    def _is_score(self) -> bool:
        return not self._is_callable and self.scoring in METRICS and METRICS[self.scoring].is_score

    def _shown(self, errors: Doubles) -> Doubles:
        """Return errors as people read them: an accuracy, say, and not 1 minus it."""
        return 1 - errors if self._is_score() else errors

    def _summary(self) -> Summary:
        m, n_folds = self.fold_errors.shape
        chosen = [choose(self.alphas, self.mean, self.se, rule) for rule in ("min", "1se")]
        mean, se, relaxed = self.mean[chosen], self.se[chosen], dict[str, Column]()
        if self.mean_by_gamma is not None and self.se_by_gamma is not None:
            gammas = [self.gamma_min, self.gamma_1se]
            cells = chosen, list(map(GAMMAS.index, gammas))
            mean, se, relaxed = (
                self.mean_by_gamma[cells],
                self.se_by_gamma[cells],
                {"gamma": (gammas, 6, "g")},
            )
        facts = [f"alphas: {m}", f"folds: {n_folds}", f"features: {self.path.n_features}"]
        facts.append(f"scoring: {self.scoring}")
        short, total = self._tally or (int(np.count_nonzero(~self.path.converged)), m)
        fits = f"{total} fits {'on the folds and ' if self._tally else ''}on all rows"
        outcome = f"{short} of the {fits} fell short." if short else f"All {fits} converged."
        return Summary(
            [*facts, f"{short} not converged"] if short else facts,
            {
                "rule": (["min", "1se"], 4, "s"),
                "index": (chosen, 6, "d"),
                "alpha": (self.alphas[chosen], 11, ".4g"),
                **relaxed,
                self.scoring if self._is_score() else "mean": (self._shown(mean), 12, ".6g"),
                "se": (se, 10, ".4g"),
                "n_nonzero": (self.path.n_nonzero[chosen], 10, "d"),
            },
            (f"Folds: {self._folds}.", outcome) if self._folds else (outcome,),
        )


def make_cv_path(
    problem: Problem,
    result: Validation,
    fold_weights: Doubles,
    dof: float,
    scoring: str | Callable[..., Any],
    folds: str,
    targets: Names | None = None,
) -> CVPath:
    """Summarise the core's result, with the given weight for each fold."""
    path = make_path(problem, result["path"], targets)
    mean, se = error_curve(result, fold_weights, dof)
    alpha_min, alpha_1se = (
        float(path.alphas[choose(path.alphas, mean, se, rule)]) for rule in ("min", "1se")
    )
    return CVPath(
        alphas=path.alphas,
        fold_errors=result["errors"].T.copy(),
        mean=mean,
        se=se,
        alpha_min=alpha_min,
        alpha_1se=alpha_1se,
        path=path,
        scoring=scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "loss"),
        held_out=result["out_of_fold"].swapaxes(0, 1) if "out_of_fold" in result else None,
        _folds=folds,
        _tally=problem.outcome.tally(),
        _is_callable=callable(scoring),
    )


def with_gammas(curve: CVPath, result: Validation, dof: float) -> CVPath:
    """Add the relaxed lasso's errors at each gamma, and the gamma that each rule chooses."""
    mean, se = summarise(result["errors_by_gamma"], result["held_out"], dof)
    best, near = (choose(curve.alphas, curve.mean, curve.se, rule) for rule in ("min", "1se"))
    return replace(
        curve,
        gamma_min=largest_gamma(mean[best], np.nan),
        gamma_1se=largest_gamma(mean[near], float(curve.mean[best] + curve.se[best])),
        gammas=np.array(GAMMAS),
        mean_by_gamma=mean,
        se_by_gamma=se,
    )
