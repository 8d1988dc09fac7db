import numpy as np
import pytest

from fastfruit._native import refine_motion
from fastfruit.camera.transforms import moved, rigid


@pytest.mark.parametrize("may_turn", [True, False])
def test_a_known_motion_is_recovered_among_strays(may_turn):
    rng = np.random.default_rng(0)
    truth = rigid([0.02, -0.01, 0.015, 0.005 * may_turn, -0.008 * may_turn, 0.01, 1], "motion")
    points_m = rng.uniform([-0.6, -0.4, 0.7], [0.6, 0.4, 2], (100, 3))
    after_m = moved(truth, points_m)
    rays = (after_m[:, :2] / after_m[:, 2:]).astype(np.float32)
    rays[:15] += rng.choice([-0.1, 0.1], (15, 2)).astype(np.float32)
    motion, errors_px = refine_motion(points_m, rays, 230, may_turn, guess := np.eye(4))
    np.testing.assert_allclose(motion, truth, atol=2e-4)
    assert (errors_px > 3).tolist() == [True] * 15 + [False] * 85
    assert (guess == np.eye(4)).all()
