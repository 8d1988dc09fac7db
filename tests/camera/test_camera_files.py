import json

import cv2
import msgspec
import numpy as np
import pytest
from support import CAMERA, detection, sphere

import fastfruit
from fastfruit import Camera, InputError
from fastfruit.camera.calibration import load_calibration
from fastfruit.measure.sizing import measure

LENS = Camera(640, 480, 600, 601, 320.5, 241, (0.1, -0.2, 1e-05, 0, 0))
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [600, 0, 320.5, 0, 601, 241, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, -0.2, 1e-05, 0, 0]}
"""
ECHO = (
    "height: 480\nwidth: 640\nd: [0.1, -0.2, 1.0e-05, 0, 0]\nk: [600, 0, 320.5, 0, 601, 241, 0, 0, 1]\n---\nheight: 4"
)
REALSENSE = (
    '{"width": 640, "height": 480, "fx": 600, "fy": 601, "ppx": 320.5, "ppy": 241,\n'
    '"model": "Inverse Brown Conrady", "coeffs": [0.1, -0.2, 1e-05, 0, 0]}'
)


@pytest.mark.parametrize(("name", "text"), [("a.yaml", ROS), ("a.YML", ECHO), ("a.json", REALSENSE)])
@pytest.mark.parametrize("from_windows", [False, True])
def test_each_format_gives_the_same_camera(tmp_path, name, text, from_windows):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig") if from_windows else text.encode())
    assert Camera.load(tmp_path / name) == LENS


def test_what_opencv_writes_without_a_size_fits_only_its_own_images(tmp_path):
    storage = cv2.FileStorage(str(tmp_path / "a.yaml"), cv2.FILE_STORAGE_WRITE)
    storage.write("cameraMatrix", LENS.matrix)
    storage.write("distCoeffs", np.array([LENS.distortion]))
    storage.release()
    lens = load_calibration(tmp_path / "a.yaml").color
    assert lens.camera((640, 480)) == LENS
    with pytest.raises(InputError, match="does not suit 848×480"):
        lens.camera((848, 480))


@pytest.mark.parametrize(
    ("text", "cause"), [(ROS.replace("plumb_bob", "equidistant"), "equidistant"), ("a: [", "not a valid"), ("", "null")]
)
def test_an_unusable_file_is_named(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=f"a.yaml.*{cause}"):
        Camera.load(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("color", "depth"),
    [
        ("color/1.png", "depth/1.png"),
        ("RGB/rgb_1.PNG", "Depth/depth_1.png"),
        ("color_12.png", "depth_12.png"),
        ("color/1.png", "depth/1.npy"),
        ("rgb/1305031102.175304.png", "depth/1305031102.160407.png"),
    ],
)
def test_a_set_with_a_depth_camera_is_registered(tmp_path, color, depth):
    source, center_m = Camera(424, 240, 300, 300, 213, 118), np.array([0.1, 0, 0.6])
    depth_m = sphere(center_m - [0.05, 0, 0], 80, source, np.nan)[0]
    for name, image in {color: np.zeros((480, 640, 3), "u1"), depth: np.nan_to_num(1e4 * depth_m).astype("u2")}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, depth_m) if name.endswith("npy") else cv2.imwrite(str(tmp_path / name), image)
    extra = {"depth_camera": msgspec.to_builtins(source), "color_from_depth": [0.05, 0, 0, 0, 0, 0, 1]}
    unit = {"depth_unit_m": None if depth.endswith("npy") else 1e-4}
    (tmp_path / "camera.json").write_text(json.dumps(msgspec.to_builtins(CAMERA) | extra | unit))
    (frame,) = fastfruit.open(tmp_path)
    assert measure(frame, detection(*sphere(center_m, 80)[1:])).centers_m[0] == pytest.approx(center_m, abs=0.0015)


def test_real_calibration_files(data):
    folder = data / "formats/calibration"
    assert Camera.load(folder / "open3d_intrinsic.json").cx == pytest.approx(642.29, abs=0.01)
    assert Camera.load(folder / "realsense_intrinsics.json").depth_unit_m == pytest.approx(0.001)
    assert Camera.load(folder / "ros_camera_info.yaml").distortion[0] == -1.04482
    assert [frame.depth.shape for frame in fastfruit.open(data / "formats/unaligned")] == [(540, 960)] * 2
    kinect = load_calibration(folder / "kinect2")
    depth, camera = kinect.align((1920, 1080), np.full((424, 512), 1000, np.uint16))
    assert (camera.fx, depth[540, 960]) == pytest.approx((1059.9, 987.5), abs=1.5)
