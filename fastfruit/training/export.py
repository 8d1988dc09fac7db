"""Writes a model folder: FP32 graphs, their INT8 variants for CPUs, and weights to fine-tune from."""

import copy
import logging
import math
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import default_collate

from fastfruit.arrays import Array
from fastfruit.crops import BALL
from fastfruit.inference.layout import (
    BACKBONE_SIDE_PX,
    DETECTOR,
    MASK_NETWORK,
    STRIDE,
    WEIGHTS_FILE,
    ModelInfo,
    graph_file,
)
from fastfruit.training import losses, mosaic
from fastfruit.training.augment import augment
from fastfruit.training.composer import Composer
from fastfruit.training.networks import Detector, Head, Networks, Outliner
from fastfruit.training.photos import Photos
from fastfruit.training.rounding import round_weights

ROUNDING_BATCHES, SETTLING_BATCHES, SETTLING_BATCH_SIZE = 16, 96, mosaic.SIDE**2
CALIBRATION_BATCHES = 16
BALL_OVERSAMPLING = 4  # about how many times commoner a ball is in training than in a row that has some
KEPT_PERCENT = 99.98  # of a layer's values; clipping the rest leaves finer steps for fruit in the shade


class _FromBgra(nn.Module):
    """Takes N×H×W×4 uint8. The unused fourth channel lets the first convolution use the fast INT8 kernel.

    TensorRT takes uint8 only straight into a Cast. An INT8 graph loses its Cast, and so must transpose before it.
    """

    def __init__(self, network: Detector | Head | Outliner, *, for_int8: bool = False) -> None:
        super().__init__()
        self.network, self._for_int8 = copy.deepcopy(network), for_int8
        weight = functional.pad(network.stem.weight.data * network.input_scale, (0, 0, 0, 0, 0, 1))
        self.network.stem.weight, self.network.input_scale = nn.Parameter(weight), 1

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        planes = (x.permute(0, 3, 1, 2).float() if self._for_int8 else x.float().permute(0, 3, 1, 2) for x in inputs)
        return tuple(self.network(*planes))


class _Calibration:
    def __init__(self, batches: list[Array]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"images": batch} for batch in self._batches), None)


def packed_weights(network: nn.Module) -> bytes:
    tensors = network.state_dict().items()
    return bytes(save({name: value.half().contiguous() if value.ndim > 1 else value for name, value in tensors}))


def _with_rare_balls(detector: Head, info: ModelInfo) -> Head:
    """Corrects the prior. Without that, the accurate model takes a small, smooth green apple for a ball."""
    corrected = copy.deepcopy(detector)
    if BALL in info.other_classes:
        corrected.get_parameter("classes.bias").data[info.all_classes.index(BALL)] -= math.log(BALL_OVERSAMPLING)
    return corrected


def export_head(head: Head, info: ModelInfo, folder: Path) -> None:
    side, cells = BACKBONE_SIDE_PX, BACKBONE_SIDE_PX // STRIDE
    inputs = torch.zeros(1, side, side, 4, dtype=torch.uint8), torch.zeros(1, cells, cells, head.FEATURES)
    names: dict[str, Any] = {"input_names": ["images", "features"], "output_names": ["logits", "boxes", "classes"]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = folder / graph_file(DETECTOR, int8=False)
        torch.onnx.export(
            _FromBgra(_with_rare_balls(head, info)).eval(), inputs, path, opset_version=17, dynamo=False, **names
        )


def export(networks: Networks, photos: Photos, folder: Path, seed: int = 0) -> None:
    """The same weights and photos give the same graphs."""
    composer = Composer(photos, networks.info, np.random.default_rng([seed, 2]))
    weights = packed_weights(networks)
    for network, inputs in zip(networks.children(), _settle(networks, composer, ROUNDING_BATCHES), strict=True):
        round_weights(network, torch.from_numpy(np.concatenate(inputs)[..., :3]).permute(0, 3, 1, 2).float())
    pictures, crops = _settle(networks, composer, SETTLING_BATCHES)
    _write_graphs(networks.detector, pictures, folder, DETECTOR, networks.info)
    _write_graphs(networks.outliner, crops, folder, MASK_NETWORK, networks.info)
    (folder / WEIGHTS_FILE).write_bytes(weights)


@torch.no_grad()
def _settle(networks: Networks, composer: Composer, batches: int) -> tuple[list[Array], list[Array]]:
    """Averages the batch norms over many images, since training leaves them at its last few.

    Returns some of both networks' inputs, to calibrate INT8 on.
    """

    def to_bgra(images: Tensor) -> Array:
        return np.ascontiguousarray(functional.pad(images.permute(0, 2, 3, 1), (0, 1)).byte().numpy())

    for module in networks.train().modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    torch.manual_seed(0)
    pictures, crops = list[Array](), list[Array]()

    def detect(images: Tensor) -> tuple[Tensor, ...]:
        if len(images) == 1 and len(pictures) < CALIBRATION_BATCHES:  # the middle of a mosaic
            pictures.append(to_bgra(images[..., 192:576, 192:576]))
        return tuple(networks.detector(images))

    for number in range(batches):
        batch = default_collate([composer.sample() for _ in range(SETTLING_BATCH_SIZE)])
        images = augment(batch["image"])
        joins = number % 3 > 0
        logits, raw_boxes, classes = mosaic.through_mosaic(detect, images) if joins else detect(images)
        boxes, _ = losses.crop_boxes(losses.decode(logits, raw_boxes, classes, batch), batch)
        cropped = losses.take_crops(images, boxes, networks.info.window_px)
        networks.outliner(cropped)
        crops.append(to_bgra(cropped[:64]))
    networks.eval()
    return pictures, crops[:CALIBRATION_BATCHES]


def _last_steps(graph: onnx.ModelProto) -> list[str]:
    """Each output's last convolution and what follows it. In 8 bits they would clip scores and make outlines jitter."""
    makers, names = {output: node for node in graph.graph.node for output in node.output}, []
    for output in graph.graph.output:
        node = makers[output.name]
        names.append(node.name)
        while node.op_type != "Conv":
            node = makers[node.input[0]]
            names.append(node.name)
    return names


def _without_input_cast(model: onnx.ModelProto) -> onnx.ModelProto:
    """The pixels are bytes already, and need not become floats to be quantised."""
    nodes = model.graph.node
    cast = next(node for node in nodes if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT)
    quantize = next(node for node in nodes if node.op_type == "QuantizeLinear" and node.input[0] == cast.output[0])
    for reader in (node for node in nodes if node.input[:1] == quantize.output[:1]):
        reader.input[0] = cast.input[0]
    nodes.remove(cast)
    nodes.remove(quantize)
    return model


def _write_graphs(network: Detector | Outliner, inputs: list[Array], folder: Path, name: str, info: ModelInfo) -> None:
    free_axes = {0: "batch", 1: "height", 2: "width"} if isinstance(network, Detector) else {0: "batch"}
    logging.disable(logging.WARNING)  # both exporters narrate their work
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as scratch, redirect_stdout(None):
        warnings.simplefilter("ignore")
        unquantized, prepared = Path(scratch) / "unquantized.onnx", Path(scratch) / "prepared.onnx"
        for path in (folder / graph_file(name, int8=False), unquantized):
            torch.onnx.export(
                _FromBgra(network, for_int8=path == unquantized).eval(),
                (torch.from_numpy(inputs[0]),),
                path,
                input_names=["images"],
                output_names=list(info.outputs(name)),
                dynamic_axes={"images": free_axes},
                opset_version=17,
                dynamo=False,
            )
        quantization.quant_pre_process(unquantized, prepared, skip_symbolic_shape=True)
        graph, quantized = onnx.load(prepared), folder / graph_file(name, int8=True)
        pixels = next(node.input[0] for node in graph.graph.node if node.op_type == "Conv")
        as_they_are = {pixels: [{"scale": np.array(1, np.float32), "zero_point": np.array(0, np.uint8)}]}
        quantization.quantize_static(
            graph,
            quantized,
            _Calibration(inputs),
            calibrate_method=quantization.CalibrationMethod.Percentile,
            nodes_to_exclude=_last_steps(graph),
            per_channel=True,
            reduce_range=True,  # to the steps that the weights are rounded to
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"CalibPercentile": KEPT_PERCENT, "TensorQuantOverrides": as_they_are},
        )
        onnx.save(_without_input_cast(onnx.load(quantized)), quantized)
    logging.disable(logging.NOTSET)
