"""Scoring ridge at several alphas, by leave-one-out or on folds."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regfast._base.specs import RidgeScoring, Splits
from regfast._base.types import Data, Doubles, Integers
from regfast._engine.problem import Problem
from regfast._engine.ridge import solve_ridge_path, validate_ridge
from regfast._input.arrays import is_sparse
from regfast._input.factor_function import rows_of
from regfast._input.folds import held_out_rows
from regfast._input.labels import feature_names
from regfast._input.penalty import falling_order
from regfast._input.rows import as_columns, check_weights
from regfast._select.curve import summarise_alike
from regfast._select.metrics import explained_share
from regfast._sklearn.ridge import Response, Ridge, RidgeClassifier
from regfast._sklearn.routing import Metadata, call_scorer, on_predictors
from regfast._stream.pooled import Pooled

# The scores of a regressor that the errors of the core give, from rows or from moments.
REGRESSION_METRICS = "r2", "neg_mean_squared_error"
# The coefficients or residuals held at once: this many, or this share of the entries of X if that
# is more. Each further batch of alphas costs a decomposition.
_BATCH_VALUES, _BATCH_SHARE = 1 << 23, 0.25

# Scores, of which higher is better, and their standard errors. Each has one row an alpha, and one
# column a choice to make.
Scores = tuple[Doubles, Doubles]


class RidgeSearch(NamedTuple):
    """A problem, the alphas to try in the user's order, and how to score them."""

    problem: Problem
    response: Response
    alphas: Doubles
    per_target: bool
    metadata: Metadata
    frame: Data  # X as the user gave it, if that was a data frame

    def by_squared_error(self, with_spread: bool, record: Doubles | None) -> Scores:
        """Score by leave-one-out, as minus the mean over rows of weight times squared residual.

        `record`, if given, receives those products in the shape (n, targets, m).
        """
        n, (scores, se) = self.problem.data.n_rows, self._blank()
        weights = self.problem.data.unit_weights
        mean_weight = self.problem.data.total_weight / n
        with_rows = record is not None
        for batch in self._batches(n if with_rows else 0):
            path = solve_ridge_path(
                self.problem, self.alphas[batch], with_residuals=with_rows, with_spreads=with_spread
            )
            scores[batch] = -mean_weight * self._pool(path["loo"])
            if with_spread:
                spreads = path["spreads"][:, :-1] if self.per_target else path["spreads"][:, -1:]
                se[batch] = mean_weight * spreads
            if record is not None:
                squares = np.square(path["residuals"], out=path["residuals"])
                squares *= weights[:, np.newaxis, np.newaxis]
                record[..., batch] = squares
        return scores, se

    def by_scorer(self, scorer: Any, record: Doubles | None) -> Scores:
        """Score all the leave-one-out predictions at once. `record`, if given, receives them."""
        Y, (scores, se) = as_columns(self.problem.rows.y), self._blank()
        model = on_predictors(self._model())
        for batch in self._batches(len(Y)):
            path = solve_ridge_path(self.problem, self.alphas[batch], with_residuals=True)
            for place, k in enumerate(batch):
                predictions = Y - path["residuals"][..., place]
                if record is not None:
                    record[..., k] = predictions
                scores[k] = [
                    call_scorer(scorer, model, predictions[:, targets], y, self.metadata.score)
                    for targets, y in self._choices()
                ]
            del path  # or two batches would be held at once
        return scores, se

    def on_folds(self, splits: Splits, metric: Any, scorer: Any, rule: str) -> Scores:
        """Average the scores of the folds, each of which counts alike."""
        data, order = self.problem.data, falling_order(self.alphas)
        size, is_own = self._batch_size(data.n_columns), metric in self._own_metrics()
        if is_own:
            weights = check_weights(self.metadata.score.get("sample_weight"), data.n_rows)
            scoring = RidgeScoring(size, weights, by_class=metric == "accuracy")
        else:
            scoring = RidgeScoring(size, custom=partial(self._call_scorer, scorer, splits))
        result = validate_ridge(self.problem, splits, self.alphas[order], scoring)
        if not result["held_out"].any():
            raise ValueError("cv gave no split whose test rows have weight.")

        # From here on, an error is minus the score.
        counted: Any = result["held_out"] > 0
        errors = result["errors"].reshape(len(counted), len(order), -1)[:, order.argsort()]
        if scoring.by_class:
            errors -= 1
        elif is_own and metric == "r2":
            for fold in np.flatnonzero(counted).tolist():
                variances, n_rows = self._variances(held_out_rows(splits, fold), scoring.weights)
                errors[fold] = -explained_share(errors[fold], variances, n_rows)
        # A classifier's fold may have no score, such as no ROC curve.
        if self._is_classifier() and not np.isnan(errors).all():
            counted = ~np.isnan(errors).all(axis=(1, 2))
        mean, se = summarise_alike(self._pool(errors), counted, splits, data.unit_weights, rule)
        return -mean, se

    def _variances(self, test: Integers, weights: Doubles | None) -> tuple[Doubles, int]:
        """Return the variance of each target over some test rows or parts, and their row count."""
        if isinstance(data := self.problem.data, Pooled):
            rows = Pooled([data.total_of(test)])
            return rows.variances[rows.n_columns :], rows.n_rows
        Y = as_columns(self.problem.rows.y)[test]
        shares = np.ones(len(test)) if weights is None else weights[test] / weights[test].max()
        Y -= Y[shares.argmax()]  # so that a constant has a variance of exactly zero
        shares /= shares.sum()
        return shares @ np.square(Y - shares @ Y), len(test)

    def _call_scorer(
        self,
        scorer: Any,
        splits: Splits,
        fold: int,
        first: int,
        coefs: Doubles,
        intercepts: Doubles,
    ) -> Doubles:
        """Return minus the scores of a batch of one fold's fits: by alpha, then by choice."""
        X, width, test = self.problem.rows.X, self.problem.width, held_out_rows(splits, fold)
        X_test = rows_of(X if self.frame is None else self.frame, test)
        X_test = X_test.tocsr() if is_sparse(X_test) else X_test
        keywords = self.metadata.for_scoring(test, X.shape[0])
        coefs, intercepts = coefs.reshape(-1, width, X.shape[1]), intercepts.reshape(-1, width)
        alphas = self.alphas[falling_order(self.alphas)][first : first + len(coefs)]
        names, scores = feature_names(self.problem.data.labels), []
        about_X = {"n_features_in_": X.shape[1], "feature_names_in_": names}
        for alpha, coef, intercept in zip(alphas, coefs, intercepts, strict=True):
            for targets, y in self._choices():
                model = self._model(alpha)._store(about_X)
                model.coef_, model.intercept_ = coef[targets], intercept[targets]
                scores.append(call_scorer(scorer, model, X_test, y[test], keywords))
        return -np.array(scores)

    def _model(self, alpha: float = 1.0) -> Ridge | RidgeClassifier:
        """Return the estimator that a scorer expects, with what a fit keeps of y."""
        kind = RidgeClassifier if self._is_classifier() else Ridge
        model = kind(alpha, fit_intercept=self.problem.fit_intercept)
        return model._store(self.response.attributes)

    def _is_classifier(self) -> bool:
        return "classes_" in self.response.attributes

    def _own_metrics(self) -> tuple[str, ...]:
        if not self._is_classifier():
            return REGRESSION_METRICS
        return ("accuracy",) if self.response.y.ndim == 1 else ()

    def _choices(self) -> list[tuple[int | slice, Data]]:
        """Return the targets that share each choice of alpha, and their y."""
        y, n_targets = self.response.y, self.problem.width
        if self.per_target:
            return list(enumerate(y.T))
        return [(0 if n_targets == 1 else slice(None), y)]

    def _pool(self, values: Doubles) -> Doubles:
        """Average over the last axis, that of the targets, unless each has its own alpha."""
        return values if self.per_target else values.mean(axis=-1, keepdims=True)

    def _blank(self) -> Scores:
        shape = len(self.alphas), self.problem.width if self.per_target else 1
        return np.zeros(shape), np.zeros(shape)

    def _batch_size(self, length: int) -> int:
        """Return how many alphas to hold at once, if each takes `length` values a target."""
        values = max(_BATCH_VALUES, int(_BATCH_SHARE * self.problem.data.size))
        return min(max(1, values // max(1, length * self.problem.width)), len(self.alphas))

    def _batches(self, length: int) -> Iterator[Integers]:
        """Split the places of the falling alphas into such batches."""
        order, size = falling_order(self.alphas), self._batch_size(length)
        return (order[first : first + size] for first in range(0, len(order), size))
