"""How many cores there are to work on."""

import os


def usable_cores() -> int:
    """Only Linux tells which of them this process is allowed; elsewhere all count."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
