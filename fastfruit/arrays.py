"""The one array type in our signatures; docstrings give each array's shape and element type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def describe(value: object) -> str:
    """What was given instead of an array, for an error message."""
    if isinstance(value, np.ndarray):
        return f"{'×'.join(map(str, value.shape))} {value.dtype}"
    return type(value).__name__
