import numpy as np
import pytest
from support import sphere

from fastfruit import Camera, Frame, InputError, Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.scenes import orchard

KINECT = Camera(512, 424, 365, 365, 255.5, 211.5)
GREEN = np.full((424, 512, 3), (60, 140, 90), np.uint8)


@pytest.fixture(scope="module")
def depth_peaks():
    return Pipeline(method="depth-peaks")


@pytest.mark.parametrize("centers_m", [[(0.5, 0.38, 0.9)], [(-0.03, 0, 0.8), (0.03, 0.01, 0.85)]])
def test_spheres_in_a_corner_or_overlapping_are_found_by_depth_alone(depth_peaks, centers_m):
    depth_m = np.min([sphere(center_m, 76, KINECT, background_m=1.5)[0] for center_m in centers_m], axis=0)
    fruits = sorted(depth_peaks.process(Frame(GREEN, depth_m, KINECT)).fruits, key=lambda fruit: fruit.box)
    np.testing.assert_allclose([fruit.center_m for fruit in fruits], centers_m, atol=0.008)
    np.testing.assert_allclose([fruit.diameter_mm for fruit in fruits], 76, atol=6)


def test_green_apples_among_leaves(depth_peaks):
    view = orchard(11, distance_m=0.8, length_m=1.3, redness=-0.3).render(KINECT)
    result = depth_peaks.process(view.frame(sensor="time-of-flight"))
    errors = compare_with_truth(view, result)
    assert np.mean([error.fruit is not None for error in errors if error.truth.visible > 0.7]) > 0.8
    assert len(result.fruits) - sum(error.fruit is not None for error in errors) <= 1


def test_a_bowl_a_flat_disc_and_a_blind_camera_give_no_fruit(depth_peaks):
    depth_m, mask, _ = sphere((0, 0, 0.8), 76, KINECT, background_m=0.8)
    for scene_m in (1.6 - depth_m, np.where(mask, 0.8, 1.5), np.full_like(depth_m, np.nan)):
        assert depth_peaks.process(Frame(GREEN, scene_m, KINECT)).fruits == []


def test_without_depth_it_names_the_methods_that_fit(depth_peaks):
    with pytest.raises(InputError, match=r"needs depth.*fused"):
        depth_peaks.process(Frame(GREEN))
