import cv2
import numpy as np
import pytest
from support import CAMERA, WIDE_LENS

from fastfruit.scenes import Scene, apple, orchard
from fastfruit.scenes.stereo import BASELINE_M, stereo_depth_m


def test_a_seed_gives_one_picture():
    first, again, other = (orchard(seed, length_m=0.6).render(CAMERA).frame() for seed in (5, 5, 6))
    assert (first.color == again.color).all()
    assert (first.depth == again.depth).all()
    assert (first.color != other.color).mean() > 0.3


def test_the_diameter_is_what_a_caliper_reads():
    for seed in range(5):
        points = apple(np.random.default_rng(seed), (0, 0, 1), 70, tilt=0).body.points_m
        widths = [
            np.ptp(points[:, 0] * np.cos(angle) + points[:, 2] * np.sin(angle)) for angle in np.arange(0, np.pi, 0.05)
        ]
        assert 1000 * np.mean(widths) == pytest.approx(70, abs=0.1)


def test_depth_lands_on_the_fruit_from_any_pose_through_a_distorting_lens():
    fruit = apple(np.random.default_rng(1), (0.9, 0.2, 0.7), 80)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array([0.1, 0.3, 0.4]))[0], (0.05, -0.1, -0.1)
    view = Scene([fruit]).render(WIDE_LENS, pose)
    rows, columns = np.nonzero(view.ids == 1)
    rays = np.column_stack([WIDE_LENS.rays(np.column_stack([columns, rows])), np.ones(len(rows))])
    points_m = (rays * view.depth_m[rows, columns, None]) @ pose[:3, :3].T + pose[:3, 3]
    assert np.linalg.norm(points_m[::9, None] - fruit.body.points_m, axis=2).min(axis=1).max() < 0.0045
    np.testing.assert_allclose(pose[:3, :3] @ view.fruits[0].center_m + pose[:3, 3], fruit.center_m, atol=1e-6)


def test_whole_masks_hold_the_visible_ones(view):
    assert min(fruit.visible for fruit in view.fruits) < 0.8 < max(fruit.visible for fruit in view.fruits)
    for fruit in view.fruits:
        rows, columns = np.nonzero(view.ids == fruit.id)
        assert fruit.whole_mask[rows - fruit.whole_box[1], columns - fruit.whole_box[0]].mean() > 0.999
        assert fruit.visible == pytest.approx(len(rows) / fruit.whole_mask.sum(), abs=0.001)


def test_stereo_depth_has_correlated_noise_smeared_rims_and_holes():
    exact_m = np.full((300, 400), 2, np.float32)
    exact_m[:, 300:] = 1
    depth_m = stereo_depth_m(exact_m, 600, np.random.default_rng(0))
    flat = np.where(depth_m > 0, depth_m, np.nan)[:, :250]
    noise_px = 600 * BASELINE_M * (1 / flat - 1 / 2)
    assert np.nanstd(noise_px) == pytest.approx(0.1, rel=0.15)
    assert np.nanmean(noise_px[1:] * noise_px[:-1]) > 0.9 * np.nanvar(noise_px)
    assert (depth_m[:, 288:298] == 0).all()
    assert np.median(depth_m[:, 300]) > 1.05
    assert 0.005 < np.isnan(flat).mean() < 0.05
