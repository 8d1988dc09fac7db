"""Numba's decorator with our settings. Only modules that are imported on first use may import this."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """The function's input must be checked and finite: there are no bounds checks, and sums are reordered."""
    jit = partial(numba.njit, function, nogil=True, fastmath=True, error_model="numpy")
    try:
        return cast(_Function, jit(cache=True))
    except RuntimeError:  # neither the installation nor the home is writable, so each start compiles anew
        return cast(_Function, jit())
