"""Writes a model folder: FP32 graphs, their INT8 variants for CPUs, and weights to fine-tune from."""

import copy
import logging
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch
from onnxruntime import quantization
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import default_collate

from fastfruit.arrays import Array
from fastfruit.inference.layout import INFO_FILE, WEIGHTS_FILE, ModelInfo, graph_file
from fastfruit.training import losses
from fastfruit.training.augment import augment
from fastfruit.training.composer import Composer
from fastfruit.training.networks import Detector, Networks, Outliner
from fastfruit.training.rounding import round_weights

ROUNDING_BATCHES, SETTLING_BATCHES, SETTLING_BATCH_SIZE = 16, 96, 12
CALIBRATION_BATCHES = 16
KEPT_PERCENT = 99.98  # of a layer's values; clipping the rest leaves finer steps for fruit in the shade


class _FromBgra(nn.Module):
    """Takes N×H×W×4 uint8. The unused fourth channel lets the first convolution use the fast INT8 kernel."""

    def __init__(self, network: Detector | Outliner) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        weight = functional.pad(network.stem.weight.data * network.input_scale, (0, 0, 0, 0, 0, 1))
        self.network.stem.weight, self.network.input_scale = nn.Parameter(weight), 1

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(images.permute(0, 3, 1, 2).float()))


class _Calibration:
    def __init__(self, batches: list[Array]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"images": batch} for batch in self._batches), None)


def export(networks: Networks, composer: Composer, folder: Path) -> None:
    halves = {name: value.half() if value.ndim > 1 else value for name, value in networks.state_dict().items()}
    weights = save(halves)
    for network, inputs in zip(networks.children(), _settle(networks, composer, ROUNDING_BATCHES), strict=True):
        round_weights(network, torch.from_numpy(np.concatenate(inputs)[..., :3]).permute(0, 3, 1, 2).float())
    pictures, crops = _settle(networks, composer, SETTLING_BATCHES)
    _write_graphs(networks.detector, pictures, folder, "detector", networks.info)
    _write_graphs(networks.outliner, crops, folder, "outliner", networks.info)
    (folder / WEIGHTS_FILE).write_bytes(weights)
    (folder / INFO_FILE).write_bytes(msgspec.json.encode(networks.info) + b"\n")


@torch.no_grad()
def _settle(networks: Networks, composer: Composer, batches: int) -> tuple[list[Array], list[Array]]:
    """Averages the batch norms over many pictures, since training leaves them at its last few.

    Returns some of both networks' inputs, to calibrate INT8 on.
    """

    def to_bgra(images: Tensor) -> Array:
        return np.ascontiguousarray(functional.pad(images.permute(0, 2, 3, 1), (0, 1)).byte().numpy())

    for module in networks.train().modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    torch.manual_seed(0)
    pictures, crops = [], []
    for _ in range(batches):
        batch = default_collate([composer.sample() for _ in range(SETTLING_BATCH_SIZE)])
        images = augment(batch["image"])
        logits, raw_boxes = networks.detector(images)
        boxes, _ = losses.crop_boxes(losses.decode(logits, raw_boxes, batch), batch)
        cropped = losses.take_crops(images, boxes, networks.info.crop_size)
        networks.outliner(cropped)
        pictures.append(to_bgra(images[:2]))
        crops.append(to_bgra(cropped[:64]))
    networks.eval()
    return pictures[:CALIBRATION_BATCHES], crops[:CALIBRATION_BATCHES]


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
    reference = folder / graph_file(name, int8=False)
    free_axes = {0: "batch", 1: "height", 2: "width"} if isinstance(network, Detector) else {0: "batch"}
    logging.disable(logging.WARNING)  # both exporters narrate their work
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as scratch, redirect_stdout(None):
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _FromBgra(network).eval(),
            (torch.from_numpy(inputs[0]),),
            reference,
            input_names=["images"],
            output_names=list(info.outputs(name)),
            dynamic_axes={"images": free_axes},
            opset_version=17,
            dynamo=False,
        )
        prepared = Path(scratch) / "prepared.onnx"
        quantization.quant_pre_process(reference, prepared, skip_symbolic_shape=True)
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
