"""What each parameter may be, in one table by name for every function and estimator.

Array-valued parameters are only recognised here. Their contents are checked against the data.
"""

import functools
import inspect
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Far more than any path needs, and few enough that a slip is refused before it fills the memory.
MAX_ALPHAS = 1_000_000
# Counts of iterations are exact in double precision up to here. At the default step, this many
# resolve singular values down to 3e-8 of the largest, as data with seven good digits can need.
MAX_COUNT = 10**15


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. It is both kinds of error, as in scikit-learn."""


class Rule(NamedTuple):
    """A set of values: its description, which follows "must be", and its test."""

    description: str
    accepts: Callable[[Any], bool]


# Each isinstance below names the built-in type first, since testing an abstract one is slow.
def real(description: str, within: Callable[[Any], bool]) -> Rule:
    """Accept the numbers in a range."""
    return Rule(
        f"a number in {description}",
        lambda value: isinstance(value, (float, Real)) and within(value),
    )


def integer(low: int, high: float = math.inf) -> Rule:
    """Accept the whole numbers from `low` to `high`."""
    return Rule(
        f"an integer in [{low}, {'inf)' if high == math.inf else f'{high}]'}",
        lambda value: isinstance(value, (int, Integral)) and low <= int(value) <= high,
    )


def options(*names: str) -> Rule:
    """Accept the given strings."""
    return Rule(
        f"one of {{{', '.join(map(repr, names))}}}",
        lambda value: isinstance(value, str) and value in names,
    )


def either(first: Rule, *others: Rule) -> Rule:
    """Accept what any of the rules accepts."""
    if not others:
        return first
    rest = either(*others)
    return Rule(
        f"{first.description}{', ' if len(others) > 1 else ' or '}{rest.description}",
        lambda value: first.accepts(value) or rest.accepts(value),
    )


NONE = Rule("None", lambda value: value is None)
BOOLEAN = Rule("a boolean", lambda value: isinstance(value, (bool, np.bool_)))
NON_NEGATIVE = real("[0.0, inf)", lambda value: 0 <= value < math.inf)
POSITIVE = real("(0.0, inf)", lambda value: 0 < value < math.inf)
FRACTION = real("(0.0, 1.0]", lambda value: 0 < value <= 1)
CALLABLE = Rule("a callable", callable)
GENERATOR = Rule("a Generator", lambda value: isinstance(value, np.random.Generator))
GRID_LENGTH = integer(1, MAX_ALPHAS)
ARRAY = Rule(
    "an array",
    lambda value: (
        (hasattr(value, "__len__") or hasattr(value, "__array__"))
        and not isinstance(value, (str, bytes, Mapping, np.generic))
    ),
)
_SHARE = real("[0.0, 1.0]", lambda value: 0 <= value <= 1)
_MAPPING = Rule("a mapping", lambda value: isinstance(value, Mapping))
_PER_COLUMN = either(NONE, Rule("a number", lambda value: isinstance(value, Real)), ARRAY, _MAPPING)
_RANDOM_STATE = Rule("a RandomState", lambda value: isinstance(value, np.random.RandomState))
_SPLITS = Rule(
    "a splitter or an iterable of splits",
    lambda value: (
        (hasattr(value, "split") or isinstance(value, Iterable))
        and not isinstance(value, (str, bytes))
    ),
)
_SCORER = Rule("the name of a scorer", lambda value: isinstance(value, str))

RULES = {
    "alpha": NON_NEGATIVE,
    "alpha_per_target": BOOLEAN,
    "alphas": either(GRID_LENGTH, ARRAY),
    "check_input": BOOLEAN,
    "class_weight": either(
        NONE, options("balanced"), Rule("a dict", lambda value: isinstance(value, dict))
    ),
    "coef_init": either(NONE, ARRAY),
    "column_groups": either(NONE, ARRAY, _MAPPING),
    "copy_X": BOOLEAN,
    "cv": either(NONE, integer(2), _SPLITS),
    "do_screening": BOOLEAN,
    "dual": BOOLEAN,
    "early_stopping": BOOLEAN,
    "eps": FRACTION,
    "fit_intercept": BOOLEAN,
    "gamma": _SHARE,
    "gcv_mode": either(NONE, options("auto", "svd", "eigen")),
    "group_ratio": _SHARE,
    "intercept_scaling": real("[1e-100, 1e100]", lambda value: 1e-100 <= value <= 1e100),
    "interpolate": BOOLEAN,
    "iteration": integer(0, MAX_COUNT),
    "iterations": either(NONE, GRID_LENGTH, ARRAY),
    "keep": BOOLEAN,
    "l1_ratio": _SHARE,
    "lower": _PER_COLUMN,
    "max_iter": integer(1),
    "max_nonzero": either(NONE, integer(0)),
    "multi_task": BOOLEAN,
    "n_alphas": either(GRID_LENGTH, options("deprecated")),
    "n_jobs": either(
        NONE, Rule("a nonzero integer", lambda value: isinstance(value, Integral) and value != 0)
    ),
    "noise_std": either(NONE, POSITIVE),
    "nonzero": BOOLEAN,
    "penalty_factor": either(_PER_COLUMN, CALLABLE),
    "positive": BOOLEAN,
    "precompute": either(BOOLEAN, options("auto"), ARRAY),
    "progress": either(BOOLEAN, options("auto")),
    "random_state": either(NONE, integer(0, 2**32 - 1), _RANDOM_STATE),
    "refit": BOOLEAN,
    "relax": BOOLEAN,
    "return_intercept": BOOLEAN,
    "return_n_iter": BOOLEAN,
    "rule": options("min", "1se"),
    "scoring": either(NONE, _SCORER, CALLABLE),
    "selection": options("cyclic", "random"),
    "solver": options("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    "standardize": BOOLEAN,
    "step": either(NONE, POSITIVE),
    "store_cv_results": BOOLEAN,
    "tol": NON_NEGATIVE,
    "upper": _PER_COLUMN,
    "verbose": either(BOOLEAN, integer(0)),
    "warm_start": BOOLEAN,
    "Xy": either(NONE, ARRAY),
}

# These hold data, which is checked as it is read.
_NOT_PARAMETERS = {"X", "y", "sample_weight", "offset", "groups", "params", "penalty_matrix"}


def rules_of(function: Callable[..., object], **special: Rule) -> dict[str, Rule]:
    """Look up the rule for each parameter of `function`, unless it has a `special` one."""
    rules = RULES | special
    names = inspect.signature(function).parameters
    return {name: rules[name] for name in names if name not in _NOT_PARAMETERS}


def check_parameters(owner: str, rules: Mapping[str, Rule], values: Mapping[str, Any]) -> None:
    """Refuse the first of the values that breaks its rule."""
    for name, rule in rules.items():
        if not rule.accepts(values[name]):
            raise InvalidParameterError(
                f"{owner}'s {name!r} parameter must be {rule.description}, "
                f"not {reprlib.repr(values[name])}."
            )


def check_named(owner: str, **values: Any) -> None:
    """Check each of the values by the rule that its name has."""
    check_parameters(owner, {name: RULES[name] for name in values}, values)


def public(**special: Rule) -> Callable[[_Function], _Function]:
    """Make a public function, which checks what it is given by the rules of `rules_of`."""

    def decorate(function: _Function) -> _Function:
        rules, positional = rules_of(function, **special), inspect.getfullargspec(function).args

        @functools.wraps(function)
        def checked(*args: Any, **keywords: Any) -> Any:
            given = dict(zip(positional, args, strict=False)) | keywords
            own = {name: rule for name, rule in rules.items() if name in given}
            check_parameters(function.__name__, own, given)
            return function(*args, **keywords)

        checked.__module__ = "regfast"  # for pickles, which must outlast any private module
        return cast(_Function, checked)

    return decorate
