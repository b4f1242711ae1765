"""Warnings that point at the user's line, however deep in the package they arise."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning in the name of the nearest caller outside regfast."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("regfast."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_not_converged(failures: int, fits: int, kkt: float, tol: float) -> None:
    """Report in one warning all the fits of a call that fell short."""
    from sklearn.exceptions import ConvergenceWarning

    warn(
        "Objective did not converge. You might want to increase the number of iterations. "
        f"{failures} of {fits} fits fell short of tol={tol:g}, and the worst relative violation "
        f"of the optimality conditions is {kkt:.3g}.",
        ConvergenceWarning,
    )
