"""The types that the modules share."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy import sparse

Doubles: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.floating[Any]]  # float32 or float64, aligned, in native byte order
Numbers: TypeAlias = NDArray[Any]  # likewise, but also booleans, integers or float16
Integers: TypeAlias = NDArray[np.integer[Any]]
Labels: TypeAlias = Sequence[Hashable] | None  # of a frame's columns
Names: TypeAlias = NDArray[np.object_]  # those labels, if they are strings
Levels: TypeAlias = tuple[str | float, ...]  # of a factor, in the order of its 0/1 columns
# The label of each column of a frame that has factors, and its levels if it is one.
Schema: TypeAlias = tuple[tuple[Hashable, Levels | None], ...]
Compressed: TypeAlias = "sparse.csr_array[Any, tuple[int, int]] | sparse.csc_array[Any]"
Matrix: TypeAlias = "Numbers | Compressed"

# Data as users hold it: an array, a list, a data frame or a sparse matrix.
Data: TypeAlias = Any
