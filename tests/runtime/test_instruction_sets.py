"""The kernels of every instruction set that this processor has give optimal fits."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from regfast import _regfast_core

TESTS = Path(__file__).parents[1]

# Between them these reach every kernel, in every dtype and with every length of remainder.
KERNEL_TESTS = [
    "runtime/test_instruction_sets.py::test_the_forced_or_else_the_best_set_is_in_use",
    "lasso/test_optimality.py::test_lengths_around_vector_widths_and_panels",
    "input/test_dtypes.py::test_bytes_of_lengths_around_vector_widths",
    "input/test_dtypes.py::test_single_precision_passes_over_bytes",
    "lasso/test_scales.py::test_huge_column_means",
    "lasso/test_hard_problems.py::test_path_over_raw_polynomials_far_from_zero",
    "lasso/test_regimes.py::test_tall_path_on_a_gram_matrix_of_many_panels",
    "lasso/test_regimes.py::test_wide_path_on_residuals",
    "lasso/test_regimes.py::test_screening_a_wide_path_misses_no_column",
    "lasso/test_regimes.py::test_elastic_net_with_a_support_far_larger_than_n",
    "lasso/test_regimes.py::test_tall_sparse_fit_with_a_support_of_thousands",
    "cv/test_cv_errors.py::test_interleaved_folds_of_larger_problems",
    "cv/test_cv_cancellation.py::test_huge_offsets",
    "ridge/test_ridge_fits.py::test_lengths_around_vector_widths_and_panels",
    "ridge/test_ridge_regimes.py::test_raw_polynomial",
    "ridge/test_ridge_regimes.py::test_huge_offsets",
    "ridge/test_ridge_large.py::test_dense_paths_of_many_panels",
    "ridge/test_ridge_large.py::test_conjugate_gradients",
    "glm/test_glm_optimality.py::test_lengths_around_vector_widths_and_panels",
    "glm/test_glm_hard_problems.py::test_extreme_offsets",
    "glm/test_glm_regimes.py::test_wide_path_on_residuals",
    "glm/test_glm_regimes.py::test_conjugate_gradients_with_a_block_for_each_class",
    "glm/test_glm_quasi_newton.py::test_any_storage",
    "glm/test_glm_quasi_newton.py::test_any_number_of_classes",
]


def test_the_forced_or_else_the_best_set_is_in_use():
    available = _regfast_core.instruction_sets()
    assert available[0] == "baseline"
    assert _regfast_core.instruction_set() == os.environ.get("REGFAST_SIMD", available[-1])


@pytest.mark.parametrize(
    "name",
    [name for name in _regfast_core.instruction_sets() if name != _regfast_core.instruction_set()],
)
def test_the_sets_that_the_rest_of_the_suite_does_not_use(name):
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider"]
    command += [str(TESTS / test) for test in KERNEL_TESTS]
    environment = os.environ | {"REGFAST_SIMD": name}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
