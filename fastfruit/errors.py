"""The errors that users can put right."""

import importlib
import logging
from collections.abc import Callable
from functools import cache
from typing import Any


class InputError(ValueError):
    """A file, an array or an option cannot be used. The message names the cause and the remedy."""


class FrameError(InputError):
    """This frame cannot be used, though others of its source may be."""


class CameraError(InputError):
    """A camera has a fault that opening it again does not cure."""


class Faults:
    """Reports skipped frames. It holds them back until one frame works: if none does, the source has a single fault."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._worked = False
        self.held: list[str] = []

    def add(self, reason: str) -> None:
        if self._worked:
            self._report(reason)
        else:
            self.held.append(reason)

    def worked(self) -> None:
        self._worked = True
        while self.held:
            self._report(self.held.pop(0))

    def raise_held(self) -> None:
        if self.held:
            more = f" (none of {len(self.held)} frames could be used)" if len(self.held) > 1 else ""
            raise InputError(self.held[0] + more)


def warn(message: str) -> None:
    logging.getLogger("fastfruit").warning("%s", message)


warn_once = cache(warn)


def import_extra(module: str, extra: str, *, system_package: str = "") -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}; in the checkout, run: pip install '.[{extra}]'") from None
    except ImportError as error:
        remedy = f"run: sudo apt install {system_package}" if system_package else "install it again"
        raise InputError(f"{module} does not load ({error}); {remedy}") from None
