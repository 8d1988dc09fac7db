import subprocess
import sys

import numpy as np
from support import CAMERA

from fastfruit import Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.inference.model import SHIPPED
from fastfruit.scenes import Scene, apple, greenhouse
from fastfruit.scenes.balls import ball


def test_it_finds_and_sizes_clear_fruit(view):
    errors = compare_with_truth(view, Pipeline(quality="accurate").process(view.frame()))
    assert np.mean([abs(error.diameter_mm) for error in errors if error.truth.visible > 0.9]) < 3


def test_it_names_vegetables_and_leaves_their_keypoints_to_the_mask_network():
    view = greenhouse(1, distance_m=0.75, tilt_deg=15).render(CAMERA)
    errors = compare_with_truth(view, Pipeline(quality="accurate", method="keypoints").process(view.frame()))
    assert [error.fruit and bool(error.fruit.keypoints["center"]) for error in errors] == [True] * 4


def test_a_ball_is_no_fruit():
    rng = np.random.default_rng(5)
    balls = [ball(rng, np.array([x, 0.1, 0.7]), 65) for x in (-0.24, -0.08, 0.08, 0.24)]
    view = Scene([*balls, apple(rng, (0, -0.1, 0.7), 70, redness=0)]).render(CAMERA)
    assert [fruit.box[3] < 240 for fruit in Pipeline(quality="accurate").process(view.frame()).fruits] == [True]


def test_it_is_under_30_mb_and_needs_no_pytorch():
    assert sum(path.stat().st_size for path in (SHIPPED / "accurate").iterdir()) <= 30_000_000
    code = "import sys, fastfruit; fastfruit.Pipeline(quality='accurate'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
