"""regfast."""

from functools import partial
from typing import Any

import regfast

from ..folds import fold_labels
from ..problem import Answer, Call, Problem
from ..responses import POWER, THETA
from .estimators import drop_ins, l1_logistic

FAMILIES = {"tweedie": regfast.Tweedie(POWER), "negative_binomial": regfast.NegativeBinomial(THETA)}


def settings(problem: Problem) -> dict[str, Any]:
    given = {name: getattr(problem, name) for name in ("offset", "alphas", "l1_ratio")}
    given |= {"multi_task": True} if problem.multi_task else {"column_groups": problem.groups}
    return given | {"family": FAMILIES.get(problem.family, problem.family)}


def path(problem: Problem) -> Call:
    X = problem.X if problem.held is None else problem.held
    return Call(
        partial(regfast.fit_path, X, problem.y, **settings(problem)),
        lambda result: Answer(result.coefs, result.intercepts),
    )


def glm_cv_path(problem: Problem) -> Call:
    folds = fold_labels(len(problem.y))
    return Call(
        partial(regfast.cv_path, problem.X, problem.y, cv=folds, **settings(problem)),
        lambda result: Answer(result.path.coefs, result.path.intercepts),
    )


SOLVERS = drop_ins(regfast, regfast) | {
    "path": path,
    "glm_path": path,
    "dispersion_path": path,
    "cox_path": path,
    "group_path": path,
    "multi_task_path": path,
    "multinomial_path": path,
    "glm_cv_path": glm_cv_path,
    "l1_logistic": partial(l1_logistic, regfast),
}
