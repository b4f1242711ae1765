"""Test rows whose outcome never occurs in the training rows of their fold.

Every model of that fold gives such an outcome no chance, so its loss says nothing about alpha. But
the loss is large, and would widen the standard error until the null model lay within it.
"""

from typing import Any

import numpy as np

from regfast._base.specs import Splits
from regfast._base.types import Data, Doubles
from regfast._base.warnings import warn
from regfast._engine.dataset import Dataset
from regfast._engine.families import AnyFamily, Scorable, rules_for
from regfast._input.folds import count_folds, sides_of
from regfast._stream.sources import Source, read_split


def read_folds(
    source: Source,
    family: AnyFamily,
    cv: Any,
    X: Data,
    keywords: dict[str, Any],
    random_state: Any = None,
) -> tuple[Dataset, Splits]:
    """Do as `read_split` does, and leave those test rows out."""
    data, splits = read_split(source, family, cv, X, keywords, random_state)
    if is_scorable := rules_for(family).is_scorable:
        splits = leave_out_unseen(splits, data.unit_means, data.unit_weights, is_scorable)
    return data, splits


def leave_out_unseen(
    splits: Splits, y: Doubles, weights: Doubles | None, is_scorable: Scorable
) -> Splits:
    """Return the splits without those test rows, which may leave a fold none, and warn of any."""
    has_weight = np.ones(len(y), np.bool_) if weights is None else weights > 0
    folds, shortened, any_left = range(count_folds(splits)), {}, False
    for fold in folds:
        train, test = (rows[has_weight[rows]] for rows in sides_of(splits, fold))
        # Training rows without any weight are an error, which the fit reports.
        kept = test[is_scorable(y[train], y[test])] if len(train) else test
        if len(kept) < len(test):
            shortened[fold] = kept
        any_left |= len(kept) > 0
    if not shortened:
        return splits

    fault = "hold one class or no event, or lack a class that the test rows hold"
    if not any_left:
        warn(
            f"In every fold the training rows {fault}. The scores say nothing about the penalty, "
            "so its choice is arbitrary. Use folds that are stratified or shuffled."
        )
        return splits
    emptied = sum(not len(kept) for kept in shortened.values())
    warn(
        f"In {len(shortened)} of {len(folds)} folds the training rows {fault}. Test rows that no "
        "model of their fold could predict say nothing about the penalty, and are left out of the "
        f"scores{f', which leaves {emptied} of the folds without any' if emptied else ''}."
    )
    pairs = (sides_of(splits, fold) for fold in folds)
    return [(train, shortened.get(fold, test)) for fold, (train, test) in enumerate(pairs)]
