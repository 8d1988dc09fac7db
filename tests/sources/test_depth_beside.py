"""Depth that is present is used, or a line says why not. It is never taken for a photo."""

import json

import cv2
import msgspec
import numpy as np
import pytest
from recordings import azure_recording, viewer_metadata
from support import detection, sphere

import fastfruit
from fastfruit import Camera, InputError
from fastfruit.measure.sizing import measure

CAMERA = Camera(64, 48, 60, 60, 31.5, 23.5)
COLOR = np.full((48, 64, 3), (40, 80, 160), np.uint8)


def depth_of(number):
    depth = np.full((48, 64), 1000 + number, np.uint16)
    depth[0, 0] = 0
    return depth


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content) if name.endswith(".npy") else cv2.imwrite(str(path), content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_video(path, count):
    path.parent.mkdir(exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (64, 48))
    for _ in range(count):
        writer.write(COLOR)
    writer.release()
    return path


def frames(path, **options):
    with fastfruit.open(path, **options) as source:
        found = list(source)
    assert source.skipped == []
    return found


def numbers(found):
    return [None if frame.depth is None else int(frame.depth[24, 32]) - 1000 for frame in found]


@pytest.mark.parametrize(
    ("color", "depth", "others"),
    [
        ("color_raw{}.png", "depth_to_color{}.png", ["depth_raw{}.png"]),
        ("rgb{}.jpg", "aligned_depth_to_color_000{}.png", []),
        ("tree{}.jpg", "tree{}_depth.png", ["tree{}_depth_vis.png", "tree{}_ir.png"]),
        ("frame_000{}.jpg", "depth_000{}.png", ["conf_000{}.png"]),
        ("ColorImage{}.png", "DepthImage{}.png", []),
        ("apple_{}.png", "DepthMap_{}.tif", []),
        ("{}_rgb.png", "{}_d.png", []),
        ("{}.jpg", "{}.png", []),
        ("{}.jpg", "{}.npy", []),
        ("color_to_depth_{}.png", "depth_{}.png", []),
        ("a_Color_17000000{}0000.12.png", "a_Depth_17000000{}0004.56.png", []),
        ("images/{}.jpg", "depths/{}.png", []),
        ("left/left000{}.png", "depth/depth000{}.png", []),
        ("color/{}.jpg", "depth_aligned/{}.png", ["depth/{}.png", "depth_vis/{}.png"]),
        ("{}.jpg", "depth/{}.png", []),
    ],
)
def test_any_plain_naming_is_paired(tmp_path, color, depth, others):
    files = {"camera.json": msgspec.json.encode(CAMERA)}
    for number in (1, 2):
        files |= {color.format(number): COLOR, depth.format(number): depth_of(number)}
        files |= {name.format(number): COLOR if "vis" in name else depth_of(500) for name in others}
    found = frames(write(tmp_path, files))
    assert numbers(found) == [1, 2]
    assert all(frame.depth_in_time and frame.color[0, 0, 2] > 150 for frame in found)
    assert numbers(frames(tmp_path / color.format(2))) == [2]


def test_depth_that_is_named_aligned_is_not_registered_again(tmp_path):
    lens = msgspec.to_builtins(CAMERA)
    camera = json.dumps(lens | {"depth_camera": lens, "color_from_depth": [0, 0, 0.1, 0, 0, 0, 1]})
    for name, expected in (("depth_to_color.png", 0), ("depth.png", 100)):
        files = {"camera.json": camera, "color.png": COLOR, name: depth_of(0)}
        assert numbers(frames(write(tmp_path / name[:-4], files))) == [expected]


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"1_depth.png": depth_of(1)}, "no camera.json"),
        ({"1.png": depth_of(1)}, "no camera.json"),
        ({"depth_7.png": depth_of(7)}, "depth_7.png: the depth is not used"),
        ({"depth/7.png": depth_of(7)}, "depth: the depth is not used"),
        ({"1_depth.exr": b"v/1"}, "1_depth.exr: depth in this format is not read"),
    ],
)
def test_unusable_depth_is_named_and_is_no_photo(tmp_path, caplog, files, line):
    assert [(frame.name, frame.depth) for frame in frames(write(tmp_path, files | {"1.jpg": COLOR}))] == [("1", None)]
    assert line in caplog.text


@pytest.mark.parametrize("name", ["depth_1.png", "depth/1.png"])
def test_depth_by_itself_is_refused(tmp_path, name):
    write(tmp_path, {name: depth_of(1)})
    for path in (tmp_path / name, (tmp_path / name).parent):
        with pytest.raises(InputError, match="depth image"):
            frames(path)


def test_photos_and_thermal_pictures_are_no_depth(tmp_path, caplog):
    files = {"depth of field.jpg": COLOR, "1.jpg": COLOR, "1.tif": np.full((48, 64), 29_500, np.uint16)}
    assert [frame.temperatures_c is None for frame in frames(write(tmp_path, files))] == [True, False, True]
    assert caplog.text == ""


@pytest.mark.parametrize("name", ["depth/{:06d}.png", "row_depth/depth_{}.npy", "depth/row/{}.png"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_video_takes_the_depth_folder_beside_it(tmp_path, name, first):
    files = {name.format(first + number): depth_of(number) for number in range(12)}
    video = write_video(write(tmp_path, files | {"camera.json": msgspec.json.encode(CAMERA)}) / "row.mp4", 12)
    assert numbers(frames(video)) == numbers(frames(tmp_path)) == [*range(12)]

    (tmp_path / name.format(first + 4)).unlink()
    with fastfruit.open(video) as source:
        assert numbers(source) == [0, 1, 2, 3, *range(5, 12)]
    assert "row-000004: it has no depth" in source.skipped[0]


@pytest.mark.parametrize(
    ("count", "shape", "camera", "line"),
    [(6, 48, CAMERA, "6 depth images for 12 frames"), (12, 24, CAMERA, "64×24"), (12, 48, None, "needs intrinsics")],
)
def test_a_video_says_why_its_depth_is_not_used(tmp_path, caplog, count, shape, camera, line):
    write(tmp_path, {f"depth/{number}.png": depth_of(number)[:shape] for number in range(count)})
    assert numbers(frames(write_video(tmp_path / "row.mp4", 12), camera=camera)) == [None] * 12
    assert line in caplog.text


def test_a_lidar_scan_gives_depth_poses_and_each_frames_intrinsics(tmp_path):
    confidence = np.full((12, 16), 2, np.uint8)
    confidence[:, -1] = 0
    rows = [f"{100 + n / 60:.6f}, {n:06d}, {n / 10}, 0, 0, 1, 0, 0, 0, {60 + n}, 60, 31.5, 23.5, , " for n in range(2)]
    titles = "timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x, distortion_center_y"
    files = {"odometry.csv": "\n".join([titles, *rows, "100.04, 000002" + ", nan" * 7])}
    for number in range(3):
        files |= {f"depth/{number:06d}.png": depth_of(number)[::4, ::4], f"confidence/{number:06d}.png": confidence}
    write_video(write(tmp_path, files | {"camera_matrix.csv": "59, 0, 31.5\n0, 59, 23.5\n0, 0, 1"}) / "rgb.mp4", 3)
    _, second, third = found = frames(tmp_path)
    assert (numbers(found), [frame.camera.fx for frame in found]) == ([0, 1, 2], [60, 61, 59])
    assert (second.stamp_ns, second.depth[9, -5:].tolist()) == (100_016_667_000, [1001, 0, 0, 0, 0])
    assert second.base_from_camera[:3].tolist() == [[1, 0, 0, 0.1], [0, -1, 0, 0], [0, 0, -1, 0]]
    assert (third.base_from_camera, third.no_pose) == (None, "odometry.csv has no pose for this frame")


@pytest.mark.parametrize("depth_fx", [60, 40])
def test_a_viewer_snapshot_uses_its_raw_depth_only_where_it_knows_the_pose(tmp_path, caplog, depth_fx):
    lens = msgspec.structs.replace(CAMERA, fx=depth_fx)
    files = {"a_Color.png": COLOR, "a_Color.raw": COLOR.tobytes(), "a_Depth.png": COLOR}
    files |= {"a_Color_metadata.csv": viewer_metadata("Color", CAMERA), "a_Depth.raw": depth_of(5).tobytes()}
    (frame,) = frames(write(tmp_path, files | {"a_Depth_metadata.csv": viewer_metadata("Depth", lens)}))
    assert (frame.camera, numbers([frame])) == (CAMERA, [5 if depth_fx == 60 else None])
    assert (".raw depth is not used" in caplog.text) == (depth_fx != 60)
    both = {"depth_camera": msgspec.to_builtins(lens), "color_from_depth": [0, 0, 0, 0, 0, 0, 1]}
    write(tmp_path, {"camera.json": json.dumps(msgspec.to_builtins(CAMERA) | both)})
    assert numbers(frames(tmp_path)) == [5]


GREY = np.full((720, 1280, 3), 128, np.uint8)
AZURE_COLORS = {
    b"MJPG": cv2.imencode(".jpg", GREY)[1].tobytes(),
    b"NV12": b"\x80" * (1280 * 1080),
    b"YUY2": b"\x80" * (1280 * 1440),
    b"BGRA": b"\x80" * (1280 * 2880),
}


def azure_tracks(code=b"MJPG"):
    return {"COLOR": (1280, 720, code), "DEPTH": (320, 288, b"b16g"), "IR": (320, 288, b"b16g")}


def flat(number):
    return np.full((288, 320), 1000 + number, ">u2").tobytes()


@pytest.mark.parametrize("code", AZURE_COLORS)
def test_an_azure_kinect_recording_places_a_ball(tmp_path, code):
    center_m, color = np.array([0.1, 0.05, 0.6]), Camera(1280, 720, 600, 600, 639.5, 367)
    depth_m = sphere(center_m + np.array([0.032, 0, 0]), 80, Camera(320, 288, 256, 256, 159.5, 165.5))[0]
    depth = (1000 * depth_m).round().astype(">u2").tobytes()
    captures = [(None, flat(0), flat(0)), (AZURE_COLORS[code], depth, flat(0)), (AZURE_COLORS[code], None, None)]
    first, second = frames(write(tmp_path, {"a.mkv": azure_recording(azure_tracks(code), captures)}) / "a.mkv")
    assert (first.stamp_ns, first.depth_lag_ns, second.depth_in_time) == (200_000_000, 100_000, False)
    assert np.abs(first.color - GREY.astype(int)).max() < 4
    assert measure(first, detection(*sphere(center_m, 80, color)[1:])).centers_m[0] == pytest.approx(center_m, abs=2e-3)


def test_a_damaged_azure_kinect_recording_gives_its_whole_frames(tmp_path):
    data = bytearray(azure_recording(azure_tracks(), [(AZURE_COLORS[b"MJPG"], flat(n), None) for n in range(5)]))
    second = data.index(b"\x1f\x43\xb6\x75", 100_000)
    data[second : second + 500] = bytes(500)
    with fastfruit.open(write(tmp_path, {"a.mkv": bytes(data[:-190_000])}) / "a.mkv") as source:
        assert [(frame.stamp_ns // 200_000_000, frame.depth[360, 640] - 1000) for frame in source] == [
            (number, number) for number in (0, 2, 3)
        ]
    assert "the recording is damaged" in source.skipped[0]


def test_an_azure_kinect_recording_without_its_calibration_or_its_colour_says_so(tmp_path, caplog):
    bare = azure_recording(azure_tracks(), [(AZURE_COLORS[b"MJPG"], flat(0), None)], calibration=False)
    blind = azure_recording({"DEPTH": (320, 288, b"b16g"), "IR": (320, 288, b"b16g")}, [(flat(0), flat(0))])
    write(tmp_path, {"bare.mkv": bare, "blind.mkv": blind})
    assert numbers(frames(tmp_path / "bare.mkv")) == [None]
    assert "its depth track is not used" in caplog.text
    with pytest.raises(InputError, match="no colour"):
        frames(tmp_path / "blind.mkv")
