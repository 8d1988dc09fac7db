import json

import cv2
import numpy as np
import pytest
from support import WIDE_LENS

from fastfruit import Camera, InputError

FIELDS = {"width": 640, "height": 480, "fx": 600, "fy": 600, "cx": 320, "cy": 240}


@pytest.mark.parametrize("distortion", [(), WIDE_LENS.distortion, (0.4, -2.6, 0.001, 0.0, 1.5, 0.3, -2.4, 1.4)])
def test_rays_and_projection_agree_with_opencv_into_the_corners(distortion):
    camera = Camera(1280, 720, 660, 655, 631, 366, distortion)
    pixels = np.array([[0, 0], [1279, 0], [1279, 719], [640, 360], [10, 700]], float)
    points = np.column_stack([camera.rays(pixels), np.ones(5)]) * 1.7
    expected, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.matrix, np.array(distortion or [0.0] * 4))
    np.testing.assert_allclose(expected[:, 0], pixels, atol=0.02)
    np.testing.assert_allclose(camera.project(points), pixels, atol=0.02)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(FIELDS, indent=1), encoding="utf-8-sig", newline="\r\n")
    assert Camera.load(tmp_path / "c.json") == Camera(**FIELDS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fx": 0}, "positive"),
        ({"cx": 640, "cy": 360}, "principal point"),
        ({"distortion": [0.1, 0.2]}, "4, 5 or 8"),
        ({"depth_unit_m": 1000}, "metres in one depth step"),
        ({"distorsion": [0, 0, 0, 0]}, "distorsion"),
        ({"fy": "wide"}, "fy"),
        ({"version": 2}, "version"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, change, cause):
    (tmp_path / "c.json").write_text(json.dumps(FIELDS | change))
    with pytest.raises(InputError, match=rf"c\.json.*{cause}"):
        Camera.load(tmp_path / "c.json")
