"""The methods that find and outline fruit, by name."""

from collections.abc import Callable
from typing import Protocol

from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.methods.depth_peaks import DepthPeaks
from fastfruit.methods.gray_patch import GrayPatch
from fastfruit.methods.learned.choice import choose_chain
from fastfruit.methods.rough_edge import RoughEdge
from fastfruit.methods.thermal import Thermal
from fastfruit.trace import Trace


class Method(Protocol):
    classes: tuple[str, ...]

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections: ...


METHODS: dict[str, Callable[[Config], Method]] = {
    "fused": choose_chain,
    "rough-edge": RoughEdge,
    "depth-peaks": DepthPeaks,
    "gray-patch": GrayPatch,
    "thermal": Thermal,
    "keypoints": choose_chain,
}
LEARNED_METHODS = ("fused", "rough-edge", "keypoints")  # those with networks


def create_method(config: Config) -> Method:
    if config.method not in METHODS:
        raise InputError(f"there is no method {config.method!r}; choose one of: {', '.join(METHODS)}")
    return METHODS[config.method](config)
