"""Each fruit's outline, 3D centre and size from an RGB-D camera, at camera rate."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastfruit.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The names of `fastfruit.api`, on first use: the command line must start before its slow imports do."""
        if not (name[:1].isupper() or name in ("open", "__all__")):  # such as a subpackage that is not imported yet
            raise AttributeError(f"module 'fastfruit' has no attribute {name!r}")
        return getattr(import_module("fastfruit.api"), name)
