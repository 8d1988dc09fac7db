"""Exports the frozen DINOv2 backbone of the accurate model. Its card has the command."""

from typing import Any

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from fastfruit.inference.layout import BACKBONE_SIDE_PX, STRIDE

NAME = "vit_small_patch14_dinov2.lvd142m"
PATCH_PX, LAYERS = 14, (5, 11)  # the middle layer knows the edges, and the last one what they belong to


class _Backbone(nn.Module):
    """From 1×H×W×4 uint8 BGRA to features for each of the detector's cells, channels last."""

    def __init__(self, side_px: int) -> None:
        super().__init__()
        self.side_px = side_px // STRIDE * PATCH_PX
        vit: Any = timm.create_model(NAME, pretrained=True, img_size=self.side_px)
        self.vit: Any = vit
        self.mean, self.sd = (255 * torch.tensor(vit.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))

    def forward(self, images: Tensor) -> Tensor:
        rgb = (images.float().permute(0, 3, 1, 2)[:, [2, 1, 0]] - self.mean) / self.sd
        enlarged = functional.interpolate(rgb, (self.side_px, self.side_px), mode="bilinear")
        layers = self.vit.forward_intermediates(enlarged, LAYERS, output_fmt="NLC", intermediates_only=True)
        rows = torch.cat([functional.layer_norm(layer, (self.vit.embed_dim,)) for layer in layers], -1)
        return rows.reshape(1, self.side_px // PATCH_PX, self.side_px // PATCH_PX, -1)


def export_backbone(path: str) -> None:
    side_px = BACKBONE_SIDE_PX
    example = torch.zeros((1, side_px, side_px, 4), dtype=torch.uint8)
    names: dict[str, Any] = {"input_names": ["images"], "output_names": ["features"]}
    torch.onnx.export(_Backbone(side_px).eval(), (example,), path, opset_version=17, dynamo=False, **names)
    onnx.save(_with_byte_weights(onnx.load(path)), path)


def _with_byte_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """A quarter of the size on disk, with one scale for each output channel."""
    graph = model.graph
    matrices = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in matrices]:
        name, weight = tensor.name, numpy_helper.to_array(tensor)
        scales = np.abs(weight).max(axis=0) / 127
        tensor.CopyFrom(numpy_helper.from_array(np.rint(weight / scales).astype(np.int8), f"{name}.steps"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
        # Not DequantizeLinear, beside which ONNX Runtime would also round the activations, at three times the error.
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.floats", f"{name}.scales"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [tensor.name], [f"{name}.floats"], to=onnx.TensorProto.FLOAT))
    return model
