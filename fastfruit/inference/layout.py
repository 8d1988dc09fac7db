"""What training and inference must agree on: a model folder's files, and its graphs' inputs and outputs."""

from typing import Annotated, Literal

import msgspec

INFO_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"

STRIDE = 8  # pixels in one cell of the detector's maps
LARGEST_FRUIT_PX = 160  # the detector sees larger fruit in a smaller copy of the picture
HEAT_STRIDE = 4  # crop pixels in one cell of a keypoint's heat map
LEARNED_KEYPOINTS = ("peduncle", "top", "bottom")  # the other three follow from these and the outline
CROP_MARGIN = 1.55  # a crop's side over its box's longer one: room for a half-hidden fruit's other half


class ModelInfo(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    keypoints: bool = False

    @property
    def crop_size(self) -> int:
        """A long fruit is only a few cells wide, and needs more of them."""
        return 64 if self.keypoints else 40

    def outputs(self, network: str) -> tuple[str, ...]:
        if network == "detector":
            return "logits", "boxes"
        return ("logits", "masks", "heat", "pose") if self.keypoints else ("logits", "masks")


def graph_file(network: str, *, int8: bool) -> str:
    return f"{network}.int8.onnx" if int8 else f"{network}.onnx"
