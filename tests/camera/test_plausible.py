import json

import numpy as np
import pytest

from fastfruit import Camera, InputError
from fastfruit.camera.calibration import Calibration, load_calibration
from fastfruit.camera.plausible import wrong_mode

STALE = {"width": 1920, "height": 1080, "fx": 607.7, "fy": 607.5, "cx": 639.8, "cy": 363.6}


@pytest.mark.parametrize(
    ("size", "point", "mode"),
    [
        ((1920, 1080), (639.8, 363.6), "1280×720"),
        ((640, 480), (479.5, 239.5), "another size"),
        ((640, 480), (424, 243), "848×480"),
        ((848, 480), (322, 238), "640×480"),
        ((640, 360), (322, 238), "640×480"),
        ((848, 480), (478.5, 274), "960×540"),
        ((2208, 1242), (965, 545), "1920×1080"),
    ],
)
def test_intrinsics_of_another_mode_are_named(size, point, mode):
    assert f"seem to be for {mode};" in wrong_mode(Camera(*size, 600, 600, *point))


@pytest.mark.parametrize(
    ("size", "point"),
    [
        ((640, 480), (295, 252.2)),
        ((640, 480), (318.6, 255.3)),
        ((1080, 1920), (562.8, 955.8)),
        ((512, 424), (243, 208)),
        ((640, 576), (332.8, 348.8)),
        ((320, 288), (166.1, 174.2)),
    ],
)
def test_real_principal_points_pass(size, point):
    assert wrong_mode(Camera(*size, 600, 600, *point)) == ""


@pytest.mark.parametrize("of_depth", [False, True])
def test_a_file_of_another_mode_is_refused(tmp_path, of_depth):
    right = STALE | {"width": 1280, "height": 720}
    fields = right | {"depth_camera": STALE, "color_from_depth": [0, 0, 0, 0, 0, 0, 1]} if of_depth else STALE
    (tmp_path / "c.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=r'c\.json: the principal point.*"cropped": true'):
        load_calibration(tmp_path / "c.json")


def test_a_cropped_camera_passes_also_after_registration(tmp_path):
    depth = {"width": 64, "height": 48, "fx": 60, "fy": 60, "cx": 31.5, "cy": 23.5}
    fields = STALE | {"cropped": True, "depth_camera": depth, "color_from_depth": [0, 0, 0, 0, 0, 0, 1]}
    (tmp_path / "c.json").write_text(json.dumps(fields))
    for calibration in (load_calibration(tmp_path / "c.json"), Calibration.of(Camera(**STALE, cropped=True))):
        _, camera = calibration.align((1920, 1080), np.full((48, 64), 900, np.uint16))
        assert (camera.cx, wrong_mode(camera)) == (639.8, "")
