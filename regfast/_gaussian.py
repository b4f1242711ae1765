"""The part of `_solve` that the ridge modules use."""

from regfast._solve import MAX_ITER, dense_coefs, solve_paths

__all__ = ["MAX_ITER", "dense_coefs", "solve_paths"]
