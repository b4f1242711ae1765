"""What a relaxed path keeps beside its penalised fits."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from regfast._base.types import Doubles, Floats, Integers
from regfast._engine.baseline import fit_baseline
from regfast._engine.families import rules_for
from regfast._engine.fits import result_types
from regfast._engine.relaxation import GAMMAS, align_refits, blend_fits

if TYPE_CHECKING:
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits


class Refits(TypedDict):
    """The path at gamma = 0. A point without a refit repeats its penalised fit."""

    csr: tuple[Floats, Integers, Integers]  # the coefficients' data, indices and indptr
    intercepts: Floats
    # Those of a Cox model's baseline. It is not linear in gamma, so each gamma has its own.
    log_hazards: dict[float, Doubles]


def make_refits(problem: Problem, path: Fits) -> Refits:
    """Take them from the core's arrays, in the precision that X calls for."""
    path = align_refits(problem, path, path["variances"] > 0)
    refits = path["refits"]
    coef_type, intercept_type = result_types(refits, problem)
    gammas = GAMMAS[:-1] if rules_for(problem.family).is_survival else ()
    blends = ((gamma, blend_fits(path, problem.data.n_columns, gamma)) for gamma in gammas)
    return Refits(
        csr=(refits["data"].astype(coef_type, copy=False), refits["indices"], refits["indptr"]),
        intercepts=refits["intercepts"].astype(intercept_type, copy=False),
        log_hazards={gamma: fit_baseline(problem, fits)["log_hazards"] for gamma, fits in blends},
    )
