"""The command line. Exit status: 0; 1 if frames were skipped or a check failed; 2 for unusable input or options."""

import os
import signal
import sys
from pathlib import Path

# How the libraries say that memory has run out, where they raise no MemoryError.
_OUT_OF_MEMORY = ("bad_alloc", "to allocate", "insufficient memory", "allocate memory", "new thread", "map segment")


def main() -> int:
    """Nothing slow is imported before this, so that it can answer for the start-up too."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller; else the next file would get its number
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    try:
        handler = signal.signal(signal.SIGINT, signal.SIG_DFL)  # an import turns Ctrl-C into errors of its own
        from fastfruit.cli.app import run_app

        signal.signal(signal.SIGINT, handler)
        return run_app()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if not isinstance(error, MemoryError) and not any(words in str(error).lower() for words in _OUT_OF_MEMORY):
            raise
        sys.stderr.write("fastfruit: there is too little memory; close other programs, or use fewer --threads\n")
        return 2
