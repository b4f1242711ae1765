"""A report of what the fits run on."""

import os

import numpy as np
import scipy

from regfast import _regfast_core
from regfast._base.threads import blas_libraries, thread_count
from regfast._input.parameters import public


@public()
def show_config() -> None:
    """Print the versions, and the instruction set, BLAS and thread count in use."""
    from regfast import __version__

    available = ", ".join(_regfast_core.instruction_sets())
    built_with = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    lines = [
        ("regfast", __version__),
        ("NumPy", np.__version__),
        ("SciPy", scipy.__version__),
        ("instruction set", f"{_regfast_core.instruction_set()} (available: {available})"),
        ("BLAS", f"SciPy's {built_with['name']} {built_with['version']}"),
        *(
            ("loaded BLAS", f"{os.path.basename(library['filepath'])} {library['version']}")
            for library in blas_libraries().info()
        ),
        ("threads", thread_count()),
    ]
    for name, value in lines:
        print(f"{name + ':':17}{value}")
