"""Array types."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Intervals = NDArray[np.float64]
"""Rows of (start_s, end_s), in order and not overlapping."""
