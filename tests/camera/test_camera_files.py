import json

import cv2
import msgspec
import numpy as np
import pytest
from recordings import azure_calibration, viewer_metadata
from support import CAMERA, detection, sphere

import fastfruit
from fastfruit import Camera, InputError
from fastfruit.camera.calibration import load_calibration
from fastfruit.errors import warn_once
from fastfruit.measure.sizing import measure

LENS = Camera(640, 480, 600, 601, 320.5, 241, (0.1, -0.2, 1e-05, 0, 0))
PINHOLE = Camera(640, 480, 600, 601, 320.5, 241)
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
UNKNOWN = {"a.yaml": "", "a.json": '{"cameraData": []}', "a.npz": "PK\3\4\xff\xfe", "a.ini": "[oST]\nwidth"}
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [300, 300, 213, 118]
  distortion_model: radtan
  distortion_coeffs: [0, 0, 0, 0]
  resolution: [424, 240]
  rostopic: /camera/infra1/image_rect_raw
cam1:
  T_cn_cnm1: [[1, 0, 0, 0.05], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
  camera_model: pinhole
  intrinsics: [600, 601, 320.5, 241]
  distortion_model: radtan
  distortion_coeffs: [0.1, -0.2, 1.0e-05, 0, 0]
  resolution: [640, 480]
  rostopic: /camera/color/image_raw
"""
ZED = """[LEFT_CAM_2K]
fx=1067.9
fy=1068.1
cx=1107.5
cy=629.7
k1=-0.05
k2=0.03
[RIGHT_CAM_HD]
fx=530
[LEFT_CAM_HD]
fx=533.9
fy=534.0
cx=640.2
cy=362.8
k1=-0.05
k2=0.03
k3=-0.01
p1=0.0002
p2=-0.0003
[STEREO]
Baseline=119.9
"""


@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", ROS), ("a.YML", ECHO), ("a.json", REALSENSE), ("camchain.yaml", KALIBR)]
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_each_format_gives_the_same_camera(tmp_path, name, text, encoding, newline):
    (tmp_path / name).write_text(text, encoding, newline=newline)
    assert Camera.load(tmp_path / name) == LENS


def test_kalibr_gives_the_depth_camera_and_a_fisheye(tmp_path):
    (tmp_path / "a.yaml").write_text(KALIBR.replace("radtan", "equidistant").replace("05, 0, 0", "05, 0"))
    calibration = load_calibration(tmp_path / "a.yaml")
    assert (calibration.color.camera().fisheye, calibration.depth.camera().fx) == (True, 300)
    assert calibration.color_from_depth[:3, 3].tolist() == [0.05, 0, 0]


def test_a_zed_file_gives_the_left_eye_of_the_images_mode(tmp_path, caplog):
    warn_once.cache_clear()
    (tmp_path / "SN1.conf").write_text(ZED)
    calibration = load_calibration(tmp_path)
    raw = Camera(1280, 720, 533.9, 534.0, 640.2, 362.8, (-0.05, 0.03, 0.0002, -0.0003, -0.01))
    assert (calibration.align((1280, 720), None)[1], calibration.align((2208, 1242), None)[1].fx) == (raw, 1067.9)
    assert calibration.align((1280, 720), np.ones((720, 1280), np.uint16))[1].distortion == ()
    assert "rectified" in caplog.text
    with pytest.raises(InputError, match="for 2208×1242, 1280×720, and not 640×480"):
        calibration.align((640, 480), None)


def test_an_azure_kinect_file_gives_each_mode(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(azure_calibration(distortion=[1, 2, 3, 4, 5, 6, 0, 0, 7, 8])))
    color, depth = (calibration := load_calibration(tmp_path / "a.json")).color, calibration.depth
    assert color.camera((1280, 720)) == Camera(1280, 720, 600, 600, 639.5, 367, (1, 2, 8, 7, 3, 4, 5, 6))
    assert color.camera((2048, 1536)).matrix.tolist() == [[960, 0, 1023.5], [0, 960, 779.5], [0, 0, 1]]
    assert depth.camera((640, 576)).matrix.tolist() == [[512, 0, 319.5], [0, 512, 331.5], [0, 0, 1]]
    assert depth.camera((320, 288)).matrix.tolist() == [[256, 0, 159.5], [0, 256, 165.5], [0, 0, 1]]
    assert calibration.color_from_depth[:3, 3].tolist() == [-0.032, 0, 0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_Color_metadata.csv", viewer_metadata("Color", PINHOLE)),
        ("a_Color_metadata.csv", viewer_metadata("Color", PINHOLE).replace(",", ";").replace(".", ",")),
        ("camera_matrix.csv", "600.0, 0.0, 320.5\n0.0, 601.0, 241.0\n0.0, 0.0, 1.0"),
        ("intrinsic_color.txt", "6e2 0 320.5 0\n0 601 241 0\n0 0 1 0\n0 0 0 1\n"),
    ],
)
def test_tables_give_the_same_camera(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert load_calibration(tmp_path / name).color.camera((640, 480)) == PINHOLE


@pytest.mark.parametrize("name", ["a.yaml", "a.xml", "a.json"])
def test_what_opencv_writes_without_a_size_fits_only_its_own_images(tmp_path, name):
    storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    storage.write("cameraMatrix", LENS.matrix)
    storage.write("distCoeffs", np.array([LENS.distortion]))
    storage.release()
    lens = load_calibration(tmp_path / name).color
    assert lens.camera((640, 480)) == LENS
    with pytest.raises(InputError, match="does not suit 848×480"):
        lens.camera((848, 480))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", ROS.replace("plumb_bob", "double_sphere"), "double_sphere"),
        ("a.yaml", KALIBR.replace("pinhole", "omni"), "omni.*pinhole-radtan"),
        ("a.yaml", "a: [", "not a valid"),
        ("a.json", '{"baseline": "-50", "rectified.0.fx": "975"}', "no colour camera; save a snapshot"),
        ("a.csv", viewer_metadata("Depth", PINHOLE), "the depth stream"),
        ("a.txt", "600 0 0\n0 601 0\n320.5 241 1", "transposed"),
        *((name, text, "unknown; those that are read are: .*Kalibr.*ZED") for name, text in UNKNOWN.items()),
    ],
)
def test_an_unusable_file_is_named(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, "latin-1")
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        Camera.load(tmp_path / name)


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
