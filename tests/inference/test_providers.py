"""The real CPU runtime stands behind a fake GPU."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np
import onnx
import pytest
from fakes import FakeGpu
from hypothesis import given
from hypothesis import strategies as st

from fastfruit import Frame, InputError, Pipeline
from fastfruit.inference.model import SHIPPED
from fastfruit.inference.network import Network
from fastfruit.inference.sheets import GAP_PX, lay_out
from fastfruit.methods.learned import views

SHAPES = [(8, 40, 40, 4), (2, 40, 40, 4)]
CROPS = np.random.default_rng(0).integers(0, 256, SHAPES[0], np.uint8)


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    return FakeGpu(monkeypatch, tmp_path)


@pytest.fixture(scope="module")
def on_gpu(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        return FakeGpu(monkeypatch, tmp_path_factory.mktemp("cache")), Pipeline(device="tensorrt")


def small_network(device="auto", folder=SHIPPED / "apple"):
    return Network(folder / "outliner.onnx", SHAPES, device, 1, folder / "outliner.int8.onnx")


@pytest.mark.parametrize("device", ["cuda", "tensorrt", "gpu"])
def test_a_gpu_that_the_runtime_lacks_is_refused(device):
    """The CPU is never used without a word."""
    with pytest.raises(InputError, match=r"has only .*CPUExecutionProvider"):
        Pipeline(device=device)


def test_a_runtime_in_pieces_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", ModuleType("onnxruntime"))
    with pytest.raises(InputError, match=r"does not load.*uninstall every build"):
        Pipeline()


def test_tensorrt_builds_one_engine_for_each_fp32_graph_whose_profile_holds_every_shape(on_gpu):
    sessions = [session for session in on_gpu[0].sessions if session.device == "tensorrt"]
    engines = {(session.graph.name, str(session.settings)) for session in sessions}
    assert sorted(name for name, _ in engines) == ["detector.onnx", "outliner.onnx"]
    assert len({session.settings["trt_engine_cache_path"] for session in sessions}) == 2
    for session in sessions:
        low, high = (session.settings[f"trt_profile_{end}_shapes"].removeprefix("images:") for end in ("min", "max"))
        assert (np.diff([np.int_(low.split("x")), session.shapes[0], np.int_(high.split("x"))], axis=0) >= 0).all()
        assert session.settings["trt_fp16_enable"]


def test_each_shape_has_its_own_session_with_bound_inputs_and_outputs(gpu):
    network, expected = small_network("cuda"), small_network("cpu")
    for count in (8, 2, 8, 2):
        assert network(CROPS[:count])[1].shape == expected(CROPS[:count])[1].shape
    sessions = [session for session in gpu.sessions if session.device == "cuda"]
    assert [(session.shapes, session.bound) for session in sessions] == [([shape] * 3, 3) for shape in SHAPES]


def test_threads_that_share_a_session_keep_their_own_answers(gpu):
    network, reference = small_network("cuda"), Network(SHIPPED / "apple/outliner.onnx", [], "cpu", 1)
    batches, together = [CROPS // n for n in range(1, 17)], threading.Barrier(2, timeout=10)
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda batch: (together.wait(), network(batch))[1], batches))
    for batch, answer in zip(batches, answers, strict=True):
        np.testing.assert_array_equal(answer[1], reference(batch)[1])


@pytest.mark.parametrize("size", [(640, 480), (848, 480), (1280, 720), (1920, 1080)])
def test_a_cameras_frame_takes_one_detector_call_and_one_batch_of_crops(on_gpu, view, size):
    color = np.tile(view.color[::2, ::2], (5, 6, 1))[: size[1], : size[0]].copy()
    frame = Frame(color, stamp_ns=1)  # without depth, it needs its overview, and at 1080p a tile
    gpu, pipeline = on_gpu
    sheet, crops = sorted(gpu.calls(lambda: pipeline.process(frame)))
    assert (sheet[0], crops[1:]) == (1, (40, 40, 4))
    assert crops[0] > 16


@pytest.mark.parametrize("scale", [1, 3.5], ids=["one view", "tiles and an overview"])
def test_a_gpu_finds_the_same_fruit_as_the_cpu(on_gpu, view, scale):
    color = cv2.resize(view.color, None, fx=scale, fy=scale)
    found, expected = (
        np.array([(*fruit.box, fruit.score) for fruit in pipeline.process(Frame(color)).fruits])
        for pipeline in (on_gpu[1], Pipeline(precision="fp32", device="cpu"))
    )
    for own, others in ((found, expected), (expected, found)):
        sure = own[own[:, 4] > 0.7, None, :4]
        assert len(sure) >= 5
        assert np.abs(sure - others[:, :4]).max(axis=2).min(axis=1).max() <= 2 * scale


@given(st.integers(1, 6000), st.integers(1, 6000), st.sampled_from([views.FAST, views.FAST_LONG]))
def test_views_lie_apart_on_their_sheets_and_a_cameras_share_one(width, height, inputs):
    whole, *overviews = (view.size for view in views.whole_views((width, height), inputs))
    assert len(lay_out((whole, inputs.tile, *overviews))) == 1
    sizes = [whole, *(tile.size for tile in views.tiles((width, height), inputs)), *overviews]
    for room, corners in lay_out(tuple(sizes)):
        cover = np.zeros(np.add(room, GAP_PX) // 32, int)
        for corner in corners:
            (left, top), (right, bottom) = np.divide(corner, 32), np.add(corner, sizes.pop(0)) / 32 + GAP_PX / 32
            assert left % 1 == top % 1 == 0 and right <= cover.shape[0] and bottom <= cover.shape[1]
            cover[int(left) : int(right), int(top) : int(bottom)] += 1
        assert cover.max() == 1
    assert not sizes


@pytest.mark.parametrize(
    ("device", "cost_ms", "fastest"),
    [
        ("auto", (1, 2, 9), "tensorrt"),
        ("auto", (3, 2, 9), "cuda"),
        ("auto", (3, 2, 1), "cpu"),
        ("gpu", (3, 2, 1), "cuda"),
        ("tensorrt", (3, 2, 1), "tensorrt"),
    ],
)
def test_the_fastest_device_that_is_allowed_is_taken(gpu, caplog, device, cost_ms, fastest):
    gpu.cost_ms = dict(zip(gpu.cost_ms, cost_ms, strict=True))
    assert small_network(device).device == fastest
    assert ("tensorrt: 3.0 ms against" in caplog.text) == (fastest != "tensorrt")


@pytest.mark.parametrize("obeys", [True, False], ids=["from 1.23", "before 1.23"])
@pytest.mark.parametrize(
    ("fault", "cause"), [("absent", "did not load"), ("broken", "libnvinfer"), ("wrong", "differ from the CPU")]
)
def test_a_bad_accelerator_is_passed_over_aloud_or_refused(gpu, caplog, capfd, obeys, fault, cause):
    gpu.faults["tensorrt"], gpu.obeys_enable_fallback = fault, obeys
    assert small_network().device == "cuda"
    assert cause in caplog.text
    with pytest.raises(InputError, match=cause):
        small_network("tensorrt")
    assert capfd.readouterr().out == ""


def test_a_gpu_that_is_lost_in_mid_run_is_not_replaced_in_silence(gpu, capfd):
    gpu.obeys_enable_fallback = False
    network = small_network("cuda")
    opened, gpu.faults["cuda"] = len(gpu.sessions), "lost"
    with pytest.raises(Exception, match="CUDA failure"):
        network(CROPS)
    assert (len(gpu.sessions), capfd.readouterr().out) == (opened, "")


def test_a_failing_provider_prints_nothing_into_json(gpu, cli, view):
    gpu.faults, gpu.obeys_enable_fallback = {"tensorrt": "broken", "cuda": "broken"}, False
    cv2.imwrite("photo.png", view.color)
    status, out, errors = cli("run", "photo.png", "--json")
    assert (status, "runs on cpu" in errors) == (0, True)
    assert json.loads(out)["fruits"]


def test_a_model_of_version_1_reaches_tensorrt_with_its_cast_first(gpu):
    assert small_network(folder=Path(__file__).parents[1] / "stored/v1/model").device == "tensorrt"
    graph = next(session.graph for session in gpu.sessions if session.device == "tensorrt")
    assert [node.op_type for node in onnx.load_from_string(graph).graph.node[:2]] == ["Cast", "Transpose"]
