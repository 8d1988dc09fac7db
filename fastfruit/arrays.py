"""The one array type in our signatures; docstrings give each array's shape and element type."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
