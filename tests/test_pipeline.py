"""The shipped model, on rendered scenes."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from support import CAMERA

from fastfruit import Camera, Frame, Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.scenes import Scene, apple, orchard


@pytest.mark.parametrize(("method", "within_mm"), [("fused", 3), ("rough-edge", 7)])
def test_clear_fruit_is_found_placed_and_sized(view, method, within_mm):
    errors = [
        e for e in compare_with_truth(view, Pipeline(method=method).process(view.frame())) if e.truth.visible > 0.9
    ]
    assert len(errors) >= 3
    assert all(error.center_mm is not None for error in errors)
    assert np.mean([abs(error.diameter_mm) for error in errors]) < within_mm
    assert max(error.center_mm for error in errors) < 4 * within_mm


@pytest.mark.parametrize("redness", [-0.3, 0.3, 1.0])
@pytest.mark.parametrize(
    ("size", "share"), [((4000, 3000), 1 / 50), ((640, 480), 1 / 50), ((1280, 720), 0.2), ((700, 700), 0.93)]
)
def test_any_colour_at_any_size(pipeline, redness, size, share):
    side = round(max(size) * share / 0.93)
    camera = Camera(side, side, 3 * side, 3 * side, (side - 1) / 2, (side - 1) / 2)
    sprite = Scene([apple(np.random.default_rng(2), (0, 0, 3 * 0.075 / 0.93), 75, redness=redness, tilt=0.1)]).render(
        camera
    )
    color = np.full((size[1], size[0], 3), (60, 80, 70), np.uint8)
    x, y = (size[0] - side) // 3, (size[1] - side) // 2
    region = color[y : y + side, x : x + side]
    region[:] = sprite.bgra[..., :3] + region * (1 - sprite.bgra[..., 3:] / 255)
    (fruit,) = pipeline.process(Frame(color)).fruits
    found, truth = np.zeros((2, size[1], size[0]), bool)
    found[fruit.box[1] : fruit.box[3], fruit.box[0] : fruit.box[2]] = fruit.mask
    truth[y : y + side, x : x + side] = sprite.ids == 1
    assert (found & truth).sum() / (found | truth).sum() > (0.9 if side > 30 else 0.75)


@pytest.mark.parametrize("method", ["fused", "rough-edge"])
def test_a_row_without_fruit_gives_few_targets(method):
    """A round leaf can still pass for a green apple, as the model's card says; this keeps that from growing."""
    pipeline, frames = (
        Pipeline(method=method),
        [orchard(seed, fruit_per_m2=0).render(CAMERA).frame() for seed in range(4)],
    )
    assert sum(not fruit.unmeasured for frame in frames for fruit in pipeline.process(frame).fruits) <= 6


@pytest.mark.parametrize("blind", [False, True])
def test_without_depth_fruit_is_outlined_and_says_why_it_has_no_size(pipeline, view, blind):
    frame = Frame(view.color, np.zeros((480, 640), np.uint16), view.camera) if blind else Frame(view.color)
    result = pipeline.process(frame)
    assert len(result.fruits) == len(pipeline.process(view.frame()).fruits) > 0
    for fruit in json.loads(json.dumps(result.to_dict(), allow_nan=False))["fruits"]:
        assert (fruit["center_m"], fruit["diameter_mm"], fruit["diameter_sd_mm"]) == (None, None, None)
        assert fruit["unmeasured"]


def test_a_fruit_is_read_only_and_its_outline_holds_its_mask(pipeline, view):
    for fruit in pipeline.process(view.frame()).fruits:
        x0, y0, x1, y1 = fruit.box
        assert fruit.mask.shape == (y1 - y0, x1 - x0)
        whole = cv2.fillPoly(
            np.zeros(fruit.mask.shape, np.uint8), [np.rint(fruit.outline - (x0, y0)).astype(np.int32)], 1
        )
        assert whole[fruit.mask].mean() > 0.95
        with pytest.raises(AttributeError):
            fruit.track_id = 1
        with pytest.raises(ValueError, match="read-only"):
            fruit.outline[0] = 0


def test_threads_share_a_pipeline_and_strided_arrays_read_the_same(pipeline, view):
    frame = view.frame()
    strided = Frame(frame.color[..., ::-1].copy()[..., ::-1], np.asfortranarray(frame.depth), frame.camera)
    with ThreadPoolExecutor(4) as pool:
        results = [result.to_dict()["fruits"] for result in pool.map(pipeline.process, [frame, strided] * 4)]
    assert results[0]
    assert all(result == results[0] for result in results)


def test_int8_agrees_with_the_fp32_reference(pipeline, view):
    both = [compare_with_truth(view, p.process(view.frame())) for p in (pipeline, Pipeline(precision="fp32"))]
    gaps_mm = [abs(a.diameter_mm - b.diameter_mm) for a, b in zip(*both, strict=True) if a.truth.visible > 0.7]
    assert np.mean(gaps_mm) < 0.8


def test_the_main_job_starts_without_the_heavy_packages():
    code = "import sys, fastfruit.cli; fastfruit.Pipeline(); print({'numba', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
