"""The grid of a cross-validated logistic model: its fits on each fold, and their scores."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regfast._base.progress import Progress
from regfast._base.specs import FoldSpec, Splits
from regfast._base.types import Doubles, Integers, Matrix
from regfast._engine.fits import models
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path, validate_paths
from regfast._input.folds import count_folds, held_out_rows, held_out_sets, sides_of
from regfast._select.curve import choose, summarise_alike
from regfast._select.scoring import held_out_predictors
from regfast._sklearn.classifier import alphas_for
from regfast._sklearn.logistic import LogisticRegression
from regfast._sklearn.logistic_scores import named_score
from regfast._sklearn.routing import Metadata, call_scorer

if TYPE_CHECKING:
    from regfast._regfast_core import Fits


class LogisticSearch:
    """Every fold's fits. The first three axes of each array are (folds, l1_ratios, Cs)."""

    def __init__(
        self,
        problem: Problem,
        splits: Splits,
        Cs: Doubles,
        l1_ratios: Doubles,
        scoring: "Scoring",
        bar: Progress,
    ) -> None:
        self._problem, self._l1_ratios = problem, l1_ratios
        self._Cs, self._rising = Cs, np.argsort(Cs, kind="stable")
        self._splits = _with_test_weight(splits, problem.data.unit_weights)
        folds = FoldSpec(
            self._splits,
            l1_ratios,
            sums_losses=True,
            fits_whole=False,
            is_scored=False,
            keeps_fold_coefs=True,
        )
        alphas = alphas_for(Cs[self._rising].tolist(), problem.data)
        results = validate_paths(problem, folds, alphas, bar=bar)
        # Only after the folds, to which the user's CSR serves as the copy by rows.
        problem = problem._replace(data=problem.rows.by_columns())

        shape = count_folds(self._splits), len(l1_ratios), len(Cs)
        p = problem.data.n_columns
        self.paths = np.empty((*shape, problem.width, p + problem.fit_intercept))
        self.coefs = self.paths[..., :p]
        self.intercepts = np.empty((*shape, problem.width))
        self.scores, self.kkt = np.full((2, *shape), np.nan)
        self.n_iter = np.empty(shape, np.int32)
        for fold, ratio in np.ndindex(shape[:2]):
            path, at = results[ratio]["fold_paths"].pop(0), (fold, ratio, self._rising)
            self.coefs[at], self.intercepts[at] = models(path, problem)
            self.kkt[at], self.n_iter[at] = path["kkt"], path["n_iter"]
            if len(test := held_out_rows(self._splits, fold)):
                self.scores[fold, ratio] = scoring.score(problem, test, path, Cs)
        if problem.fit_intercept:
            self.paths[..., p] = self.intercepts

    def refit(self, rule: str, bar: Progress) -> tuple[dict[str, Any], Integers]:
        """Return the fit on all rows that the folds choose together, and the place of its C.

        Ties go to the first C, then the first l1_ratio. "1se" then takes the smallest C of that
        l1_ratio within a standard error.
        """
        problem, Cs, (scores, is_scored) = self._problem, self._Cs, self._ranked()
        ratio, best = _first_best(scores[is_scored].sum(axis=0))
        if rule == "1se":
            errors, weights = -scores[:, ratio, self._rising], problem.data.unit_weights
            curve = summarise_alike(errors, is_scored, self._splits, weights, rule)
            best = int(self._rising[choose(1 / Cs[self._rising], *curve, rule)])
        coefs, intercepts = self.coefs[:, ratio, best], self.intercepts[:, ratio, best]
        start = np.column_stack([coefs.mean(axis=0), intercepts.mean(axis=0)])
        problem = problem.at_l1_ratio(self._l1_ratios[ratio])
        path = solve_path(problem, alphas_for([Cs[best]], problem.data), start=start, bar=bar)
        coefs, intercepts = models(path, problem)
        return {
            "coef_": coefs[-1].copy(),
            "intercept_": intercepts[-1].copy(),
            "l1_ratio_": float(self._l1_ratios[ratio]),
            "kkt_": path["kkt"][-1],
        }, np.array([best])

    def average(self) -> tuple[dict[str, Any], Integers]:
        """Return the mean of each scored fold's best model, and the places of their Cs."""
        scores, is_scored = self._ranked()
        ratios, places = np.transpose([_first_best(each) for each in scores[is_scored]])
        best = np.flatnonzero(is_scored), ratios, places
        return {
            "coef_": self.coefs[best].mean(axis=0),
            "intercept_": self.intercepts[best].mean(axis=0),
            "l1_ratio_": float(self._l1_ratios[ratios].mean()),
            "kkt_": self.kkt[best].max(),
        }, places

    def _ranked(self) -> tuple[Doubles, Any]:
        """Return the scores with NaN last, and which folds have any: one class has no ROC curve."""
        undefined = np.isnan(self.scores)
        if undefined.all():
            raise ValueError("scoring gave NaN on every fold, so no C can be chosen.")
        return np.where(undefined, -np.inf, self.scores), ~undefined.all(axis=(1, 2))


class Scoring(NamedTuple):
    """The metric or its name, its scorer, X in the user's format, and the scorer's keywords."""

    metric: Any
    scorer: Any
    X: Matrix
    metadata: Metadata

    def score(self, problem: Problem, test: Integers, path: "Fits", Cs: Doubles) -> list[float]:
        """Score a fold's path at each C. A user's scorer gets labels and Cs as they were given."""
        points = np.argsort(np.argsort(Cs, kind="stable"))
        data, (metric, scorer, X, metadata) = problem.rows, self
        assert data.classes is not None
        y = data.classes[data.y[test].astype(np.intp)]
        keywords = metadata.for_scoring(test, data.n_rows)
        if isinstance(metric, str):
            score = named_score(metric, scorer, y, len(y), data.classes, keywords)
            scores = [score(e.reshape(len(y), -1)) for e in held_out_predictors(data, test, path)]
            return [scores[point] for point in points]
        X_test, scores, (coefs, intercepts) = X[test], [], models(path, problem)
        for C, point in zip(Cs, points, strict=True):
            model = LogisticRegression(C=C)._store({"classes_": data.classes})
            model.coef_, model.intercept_ = coefs[point], intercepts[point]
            scores.append(call_scorer(scorer, model, X_test, y, keywords))
        return scores


def _with_test_weight(splits: Splits, weights: Doubles) -> Splits:
    """Drop the splits whose test rows have no weight. One that has none left keeps its place."""
    tests = enumerate(held_out_sets(splits))
    kept = [fold for fold, test in tests if not len(test) or weights[test].any()]
    if not kept:
        raise ValueError("cv gave no split whose test rows have weight.")
    return splits if len(kept) == count_folds(splits) else [sides_of(splits, k) for k in kept]


def _first_best(scores: Doubles) -> tuple[int, int]:
    C, ratio = divmod(int(scores.T.argmax()), len(scores))
    return ratio, C
