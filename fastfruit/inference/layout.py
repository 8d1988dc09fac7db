"""What training and inference must agree on: a model folder's files, and its graphs' inputs and outputs."""

from typing import Annotated, Literal

import msgspec

INFO_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
OUTPUTS = {"detector": ("logits", "boxes"), "outliner": ("logits", "masks")}

STRIDE = 8  # pixels in one cell of the detector's maps
LARGEST_FRUIT_PX = 160  # the detector sees larger fruit in a smaller copy of the picture
CROP_SIZE = 40
CROP_MARGIN = 1.55  # a crop's side over its box's longer one: room for a half-hidden fruit's other half


class ModelInfo(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


def graph_file(network: str, *, int8: bool) -> str:
    return f"{network}.int8.onnx" if int8 else f"{network}.onnx"
