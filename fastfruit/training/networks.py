"""The two networks. Both take BGR from 0 to 255, and use only operators that stay in INT8."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastfruit.inference.layout import AXIS_KEYPOINTS, LEARNED_KEYPOINTS, ModelInfo

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
INPUT_SCALE = 1 / 58  # ImageNet's spread; the first batch norm takes out the mean
_RARE = -4.0  # a starting logit: nearly every cell is background


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class _DepthwiseConv(nn.Conv2d):
    """Stays in FP32 on a CPU, where its backward pass is ten times slower in bfloat16."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).bfloat16()


def _double(x: Tensor) -> Tensor:
    """Repeats each cell 2×2. As joins of whole rows, ONNX Runtime does that several times faster than by Resize."""
    if not torch.onnx.is_in_onnx_export():
        return functional.interpolate(x, scale_factor=2.0)
    count, channels, height, width = x.shape
    cells = x.permute(0, 2, 3, 1)
    rows = torch.cat([cells, cells], 3).flatten(2)
    return torch.cat([rows, rows], 2).reshape(count, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)


def _layers(module: nn.Module) -> list[nn.Module]:
    return [layer for layer in module.modules() if isinstance(layer, (nn.Conv2d, nn.BatchNorm2d))]


def refit(layer: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Gives a layer these tensors, whatever their width."""
    for name, value in tensors.items():
        getattr(layer, name).data = value.to(getattr(layer, name).dtype).contiguous()
    if isinstance(layer, _DepthwiseConv):
        layer.groups = len(layer.weight)


class Detector(nn.Module):
    """For each 8×8 cell: the logit of an object, its box as (dx, dy, log width, log height) in cells, and its class."""

    def __init__(self, classes: int, *, pretrained: bool) -> None:
        super().__init__()
        backbone: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        self.stem: nn.Conv2d = backbone.conv_stem
        self.stem.weight.data = self.stem.weight.data.flip(1)  # RGB to BGR
        self.input_scale = INPUT_SCALE
        self.to_8 = nn.Sequential(backbone.bn1, backbone.blocks[0], backbone.blocks[1])
        self.to_16, self.to_32 = backbone.blocks[2], backbone.blocks[3]
        self.from_32 = _conv(128, 96, 1)
        self.from_16 = nn.Sequential(_conv(96, 96, groups=96), _conv(96, 64, 1))
        self.head = nn.Sequential(_conv(64, 64), _conv(64, 64, groups=64), _conv(64, 64, 1))
        self.logits, self.boxes = nn.Conv2d(64, 1, 1), nn.Conv2d(64, 4, 1)
        self.logits.bias = nn.Parameter(torch.full((1,), _RARE))
        self.classes = nn.Conv2d(64, classes, 1)
        for module in self.modules():
            if isinstance(module, nn.Conv2d) and module.groups > 1:
                module.__class__ = _DepthwiseConv

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        at_8 = self.to_8(self.stem(images if self.input_scale == 1 else images * self.input_scale))
        at_16 = self.to_16(at_8)
        at_16 = self.from_16(at_16 + _double(self.from_32(self.to_32(at_16))))
        features = self.head(at_8 + _double(at_16))
        return self.logits(features), self.boxes(features), self.classes(features)

    def backbone(self) -> nn.Module:
        return nn.ModuleList([self.stem, self.to_8, self.to_16, self.to_32])

    def freeze_first_layers(self) -> None:
        """They find edges and colours, which suit any crop, and would take a quarter of the training's time."""
        nn.ModuleList([self.stem, *list(self.to_8)[:2]]).requires_grad_(False)

    def inner_chains(self) -> list[list[nn.Module]]:
        """Layers whose width no sum depends on: those that make the channels, then their reader and its norm."""
        to_8 = _layers(self.to_8)
        blocks = [_layers(block) for stage in (self.to_16, self.to_32) for block in stage]
        expansions = [layers[2:] if getattr(layers[0], "groups", 1) > 1 else layers for layers in blocks]
        return [[self.stem, *to_8[:3]], to_8[5:], *expansions, _layers(self.head)]


class Head(nn.Module):
    """The accurate detector: the same maps, from a frozen backbone's features and the pixels' finer edges."""

    WIDTH, FEATURES = 128, 768

    def __init__(self, classes: int) -> None:
        super().__init__()
        width = self.WIDTH
        self.stem = nn.Conv2d(3, 16, 3, 2, 1, bias=False)
        self.input_scale = INPUT_SCALE
        self.pixels = nn.Sequential(nn.BatchNorm2d(16), nn.ReLU(), _conv(16, 32, stride=2), _conv(32, 64, stride=2))
        self.tokens = nn.Sequential(nn.Dropout2d(0.1), _conv(self.FEATURES, 192, 1))
        self.at_8 = nn.Sequential(_conv(256, width, 1), _conv(width, width))
        self.at_16 = nn.Sequential(_conv(width, 96, stride=2), _conv(96, 96), _conv(96, width))
        self.head = _conv(width, width)
        self.logits, self.boxes = nn.Conv2d(width, 1, 1), nn.Conv2d(width, 4, 1)
        self.logits.bias = nn.Parameter(torch.full((1,), _RARE))
        self.classes = nn.Conv2d(width, classes, 1)

    def forward(self, images: Tensor, features: Tensor) -> tuple[Tensor, ...]:
        pixels = self.pixels(self.stem(images if self.input_scale == 1 else images * self.input_scale))
        at_8 = self.at_8(torch.cat([pixels, self.tokens(features)], 1))
        mixed = at_8 + self.head(at_8 + _double(self.at_16(at_8)))
        return self.logits(mixed), self.boxes(mixed), self.classes(mixed)


class Outliner(nn.Module):
    """For each crop: class logits, and logit maps of the fruit's visible part and of its whole.

    With keypoints, also a heat map for each, and a pose: the logit that each on the axis is seen, then the tilt.
    """

    def __init__(self, info: ModelInfo) -> None:
        super().__init__()
        self.cells = info.window_px // 8
        self.stem = nn.Conv2d(3, 16, 3, 2, 1, bias=False)
        self.input_scale = INPUT_SCALE
        self.to_4 = nn.Sequential(nn.BatchNorm2d(16), nn.ReLU(), _conv(16, 32, stride=2), _conv(32, 32))
        self.to_8 = nn.Sequential(_conv(32, 64, stride=2), _conv(64, 64))
        self.summarize = nn.Sequential(
            _conv(64, 96, stride=2),
            nn.Conv2d(96, 160, (self.cells + 1) // 2, bias=False),
            nn.BatchNorm2d(160),
            nn.ReLU(),
        )
        self.context = _conv(160, 32 * self.cells**2, 1)
        self.from_8 = _conv(64, 32)
        self.mix_8 = _conv(32, 32, 1)
        self.head = nn.Sequential(_conv(32, 32), _conv(32, 48, 1))
        self.logits = nn.Sequential(_conv(160, 64, 1), nn.Conv2d(64, len(info.all_classes), 1))
        self.masks = nn.Sequential(nn.Conv2d(48, 2 * 4 * 4, 1), nn.PixelShuffle(4))
        self.has_keypoints = info.keypoints
        if info.keypoints:
            self.heat = nn.Sequential(_conv(48, 24, 1), nn.Conv2d(24, len(LEARNED_KEYPOINTS), 3, padding=1))
            self.pose = nn.Sequential(_conv(160, 64, 1), nn.Conv2d(64, len(AXIS_KEYPOINTS) + 1, 1))

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        at_4 = self.to_4(self.stem(crops if self.input_scale == 1 else crops * self.input_scale))
        at_8 = self.to_8(at_4)
        summary = self.summarize(at_8)
        context = self.context(summary).reshape(-1, 32, self.cells, self.cells)
        features = self.head(at_4 + _double(self.mix_8(self.from_8(at_8) + context)))
        outputs = torch.flatten(self.logits(summary), 1), self.masks(features)
        return (*outputs, self.heat(features), torch.flatten(self.pose(summary), 1)) if self.has_keypoints else outputs


class Networks(nn.Module):
    def __init__(self, info: ModelInfo, *, pretrained: bool = False) -> None:
        super().__init__()
        self.info = info
        self.detector = Detector(len(info.all_classes), pretrained=pretrained)
        self.outliner = Outliner(info)

    def start_from(self, weights: dict[str, Tensor], classes: tuple[str, ...]) -> None:
        take_over(self, weights, classes, self.info.all_classes)


def take_over(module: nn.Module, weights: dict[str, Tensor], old: tuple[str, ...], new: tuple[str, ...]) -> None:
    """Takes a detector at its widths, and all of a mask network that fits.

    A new class starts as the mean of the old ones, which is a fruit of some kind.
    """
    own, weights = module.state_dict(), dict(weights)
    for part in ("weight", "bias"):
        if f"detector.logits.{part}" in weights and f"detector.classes.{part}" not in weights:  # version 1
            weights[f"detector.classes.{part}"] = by_class = weights[f"detector.logits.{part}"]
            weights[f"detector.logits.{part}"] = by_class.mean(0, keepdim=True)
    for name, value in weights.items():
        if name.startswith(("classes.", "detector.classes.", "outliner.logits.1.")):
            value = torch.stack([value[old.index(c)] if c in old else value.mean(0) for c in new])
        if name in own and (name.startswith("detector.") or own[name].shape == value.shape):
            layer, tensor = name.rsplit(".", 1)
            refit(module.get_submodule(layer), {tensor: value})


def lay_out(networks: Networks, device: str, memory_format: torch.memory_format) -> Networks:
    module: Any = networks  # PyTorch's types leave this form of `to` out
    module.to(device, memory_format=memory_format)
    return networks
