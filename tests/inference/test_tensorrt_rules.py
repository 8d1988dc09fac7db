"""Holds each graph that a GPU may get against the support matrix of TensorRT 10's ONNX parser (onnx-tensorrt)."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from fastfruit.inference.layout import BACKBONE_SIDE_PX, DETECTOR, MASK_NETWORK
from fastfruit.inference.model import SHIPPED, Model
from fastfruit.inference.old_graphs import with_cast_first
from fastfruit.inference.providers import PROVIDERS, onnx_runtime
from fastfruit.inference.sheets import SHEETS
from fastfruit.methods.learned.mask_network import GPU_BATCHES

FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}
NUMBERS = FLOATS | {TensorProto.INT32, TensorProto.INT64}
ANY = NUMBERS | {TensorProto.BOOL}
# The part of the matrix that such networks need: each operator's types. Look a new operator up before adding it.
TYPES = {
    **dict.fromkeys(["Conv", "Erf", "Gemm", "MatMul", "LayerNormalization", "Resize", "Softmax", "Sqrt"], FLOATS),
    **dict.fromkeys(["BatchNormalization", "Clip", "HardSigmoid", "HardSwish", "Relu", "Sigmoid"], FLOATS),
    **dict.fromkeys(["Add", "DepthToSpace", "Div", "Equal", "Mul", "Sub"], NUMBERS),
    **dict.fromkeys(["Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Shape", "Slice"], ANY),
    **dict.fromkeys(["Split", "Squeeze", "Transpose", "Unsqueeze", "Where"], ANY),
    "Cast": ANY | {TensorProto.UINT8},
}
CONSTANT_INPUTS = {"Conv": (1, 2), "Slice": (3,), "Split": (1,), "Squeeze": (1,), "Unsqueeze": (1,), "Resize": (2,)}
ATTRIBUTES = {
    ("Resize", "mode"): {b"nearest", b"linear"},
    ("Resize", "coordinate_transformation_mode"): {b"half_pixel", b"pytorch_half_pixel", b"asymmetric"},
    ("Resize", "antialias"): {0},
}
OPSETS, MAX_RANK, MAX_ELEMENTS = range(9, 21), 8, 2**31 - 1


def shipped_graphs():
    return [path for path in sorted(SHIPPED.glob("*/*.onnx")) if ".int8." not in path.name]


def gpu_shapes(path):
    info = Model.load(str(path.parent)).info
    if info.quality == "accurate":
        return [(1, BACKBONE_SIDE_PX, BACKBONE_SIDE_PX, 4)]
    if path.stem == MASK_NETWORK:
        return [(count, info.window_px, info.window_px, 4) for count in GPU_BATCHES]
    return [(1, height, width, 4) for width, height in SHEETS]


def as_the_provider_gets_it(graph, scratch, sizes=()):
    """ONNX Runtime first folds constants, such as the backbone's byte weights, and moves transposes."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.intra_op_num_threads = str(scratch / "folded.onnx"), 1
    for name, size in sizes:
        options.add_free_dimension_override_by_name(name, size)
    runtime.InferenceSession(graph, options, providers=[PROVIDERS["cpu"]])
    return onnx.shape_inference.infer_shapes(onnx.load(scratch / "folded.onnx"), strict_mode=True)


def tensors(graph):
    return {value.name: value.type.tensor_type for value in (*graph.input, *graph.value_info, *graph.output)}


def breaches(source, shapes, scratch):
    model = as_the_provider_gets_it(source, scratch)
    graph, constants = model.graph, {tensor.name: tensor.data_type for tensor in model.graph.initializer}
    types = {name: tensor.elem_type for name, tensor in tensors(graph).items()} | constants
    yield from (f"opset {s.version}" for s in model.opset_import if not s.domain and s.version not in OPSETS)
    for node in graph.node:
        if node.domain or node.op_type not in TYPES:
            yield f"{node.op_type} is unknown"
        elif not {types[node.input[0]], types[node.output[0]]} <= TYPES[node.op_type]:
            yield f"{node.op_type} takes {TensorProto.DataType.Name(types[node.input[0]])}"
        if types[node.output[0]] == TensorProto.UINT8:
            yield "uint8 inside the graph"
        for place, name in enumerate(node.input):
            if name and place in CONSTANT_INPUTS.get(node.op_type, ()) and name not in constants:
                yield f"input {place} of {node.op_type} is no constant"
        for attribute in node.attribute:
            allowed = ATTRIBUTES.get((node.op_type, attribute.name))
            if allowed and helper.get_attribute_value(attribute) not in allowed:
                yield f"{attribute.name} of {node.op_type}"
    # The profile must be valid at both ends, and the input's shape alone must settle every other.
    axes = graph.input[0].type.tensor_type.shape.dim
    for shape in {tuple(np.min(shapes, axis=0).tolist()), tuple(np.max(shapes, axis=0).tolist())}:
        sizes = [(axis.dim_param, size) for axis, size in zip(axes, shape, strict=True) if axis.dim_param]
        fixed = as_the_provider_gets_it(source, scratch, sizes).graph if sizes else graph
        sides = {name: [axis.dim_value for axis in tensor.shape.dim] for name, tensor in tensors(fixed).items()}
        if tuple(sides["images"]) != shape:
            yield f"no input of {shape}"
        for name in (name for node in fixed.node for name in node.output):
            if len(sides[name]) > MAX_RANK or not 0 < np.prod(sides[name], dtype=float) <= MAX_ELEMENTS:
                yield f"{name} is {sides[name]}"


@pytest.mark.parametrize("path", shipped_graphs(), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_shipped_graph_keeps_the_rules(path, tmp_path):
    assert list(breaches(path, gpu_shapes(path), tmp_path)) == []


@pytest.mark.parametrize("name", [DETECTOR, MASK_NETWORK])
def test_a_graph_of_version_1_keeps_them_once_it_is_loaded(name, tmp_path):
    path = Path(__file__).parents[1] / f"stored/v1/model/{name}.onnx"
    assert "Transpose takes UINT8" in breaches(path, gpu_shapes(path), tmp_path)
    assert list(breaches(with_cast_first(path), gpu_shapes(path), tmp_path)) == []


@pytest.mark.full
def test_the_export_keeps_them_and_leaves_the_int8_graphs_their_bytes(tmp_path):
    from fastfruit.training import export
    from fastfruit.training.networks import Head, Networks

    info, rng = Model.shipped("vegetables").info, np.random.default_rng(0)
    networks = Networks(info)
    for name, network, side in ((DETECTOR, networks.detector, 96), (MASK_NETWORK, networks.outliner, info.window_px)):
        export._write_graphs(network, [rng.integers(0, 256, (1, side, side, 4), np.uint8)], tmp_path, name, info)
        shapes = gpu_shapes(SHIPPED / f"vegetables/{name}.onnx")
        assert list(breaches(tmp_path / f"{name}.onnx", shapes, tmp_path)) == []
        assert "Cast" not in {node.op_type for node in onnx.load(tmp_path / f"{name}.int8.onnx").graph.node}
    export.export_head(Head(len(info.all_classes)), info, tmp_path)
    assert list(breaches(tmp_path / "detector.onnx", gpu_shapes(SHIPPED / "accurate/detector.onnx"), tmp_path)) == []
