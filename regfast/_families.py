"""All that the Python layer needs to know about a family, in one table."""

from collections.abc import Callable
from typing import NamedTuple

from regfast._folds import RowLabels, consecutive_folds
from regfast._inputs import check_single_target
from regfast._types import Data, Doubles, Floats


class Family(NamedTuple):
    """How to read a target, predict it, score predictions and deal the rows into folds."""

    check_target: Callable[[Data, int, str], Doubles]  # from y, the row count and the caller's name
    mean_response: Callable[[Floats], Floats]  # from the linear predictor
    default_scoring: str
    deviance_names: tuple[str, ...]  # the scorings that the core's held-out deviance answers
    deal_folds: Callable[[Doubles, int], RowLabels]  # from y and a count


FAMILIES = {
    "gaussian": Family(
        check_target=lambda y, n_rows, owner: check_single_target(y, n_rows, owner).ravel(),
        mean_response=lambda eta: eta,
        default_scoring="mse",
        deviance_names=("mse", "deviance"),
        deal_folds=lambda y, count: consecutive_folds(len(y), count),
    ),
}
