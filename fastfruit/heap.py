"""Makes glibc's heap fit for a camera, which asks for the same large buffers many times a second.

Both calls act on the whole process, and do nothing with another C library.
"""

import ctypes
import platform

SPARE_BYTES = 48 * 2**20  # about ten frames of 1280×720 with depth
_PIECE_BYTES = 3 * 2**20
_ARENA_MAX, _MMAP_THRESHOLD, _TRIM_THRESHOLD = -8, -3, -1  # of glibc's malloc.h
_LARGEST_REUSED_BYTES = 32 * 2**20  # the most that glibc allows
_MOST_FREE_BYTES = 256 * 2**20
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """Works best before any thread has started.

    By default, each new thread gets a heap of its own, which keeps its freed frames after the thread has ended; and a
    reopening brings new threads. A heap also returns its top to the system, so the next frame faults it in again.
    """
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)
        _GLIBC.mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        _GLIBC.mallopt(_TRIM_THRESHOLD, _MOST_FREE_BYTES)


def reserve_for_frames() -> None:
    """Returns what the start-up has freed, and faults in the pages that a backlog of frames will need."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
        pieces = [b"\1" * _PIECE_BYTES for _ in range(SPARE_BYTES // _PIECE_BYTES)]
        pieces.clear()
