import json
import struct
from contextlib import closing
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from ros_bags import header, image, info, link, packed, save, tf
from support import CAMERA, WIDE_LENS, detection, sphere, write_set

import fastfruit
from fastfruit import Camera, Frame, InputError
from fastfruit.measure.sizing import measure
from fastfruit.ros.recorder import Recorder

DEPTH_CAMERA = Camera(424, 240, 300, 300, 213, 118)
CENTER_M = np.array([0.15, -0.05, 0.6])


def fruits(outcome):
    return [json.loads(line)["fruits"] for line in outcome[1].splitlines()]


@pytest.mark.parametrize("flags", [(), ("--lossless",)])
def test_a_replay_is_identical_and_nothing_is_overwritten(cli, tmp_path, view, flags):
    row = write_set(tmp_path / "row", view, "ab")
    assert cli("record", row, "--out", "row.mcap", *flags)[0] == 0
    recorded = (tmp_path / "row.mcap").read_bytes()
    assert fruits(cli("run", "row.mcap", "--json")) == fruits(cli("run", row, "--json", "--track"))
    status, _, errors = cli("record", row, "--out", "row.mcap")
    assert (status, "never overwritten" in errors, (tmp_path / "row.mcap").read_bytes()) == (2, True, recorded)


def test_jpeg_is_smaller_and_nearly_the_same(cli, tmp_path, view):
    row = write_set(tmp_path / "row", view)
    assert [cli("record", row, "--out", f"{name}.mcap", f"--{name}")[0] for name in ("jpeg", "lossless")] == [0, 0]
    assert (tmp_path / "jpeg.mcap").stat().st_size < 0.6 * (tmp_path / "lossless.mcap").stat().st_size
    with fastfruit.open(tmp_path / "jpeg.mcap") as source:
        assert 0 < np.abs(next(iter(source)).color.astype(int) - view.frame().color).mean() < 3


@pytest.mark.parametrize(("seconds", "status"), [("inf", 0), ("1e300", 0), ("nan", 2)])
def test_any_length_of_recording(cli, tmp_path, view, seconds, status):
    done = cli("record", write_set(tmp_path / "row", view, "ab"), "--out", "a.mcap", "--seconds", seconds)
    assert (done[0], "--seconds" in done[2], "2 frames" in done[1]) == (status, bool(status), not status)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(64, 48, 30, 30, 31.5, 23.5, (0.1, 0.01, 0, 0), fisheye=True),
        Camera(64, 48, 60, 60, 18.25, 33.5, cropped=True),
    ],
)
def test_a_fisheye_or_a_cropped_camera_stays_one(tmp_path, camera):
    with closing(Recorder(tmp_path / "a.mcap")) as recorder:
        recorder.write(Frame(np.zeros((48, 64, 3), np.uint8), np.ones((48, 64), np.uint16), camera))
    with fastfruit.open(tmp_path / "a.mcap") as source:
        assert next(iter(source)).camera == camera


@pytest.mark.parametrize(
    ("unit_m", "kind", "encoding"), [(None, "u2", "16UC1"), (1e-4, "u2", "32FC1"), (1, "f4", "32FC1")]
)
def test_depth_is_exact_for_us_and_standard_for_another_reader(tmp_path, unit_m, kind, encoding):
    depth = np.random.default_rng(0).integers(0, 65535, (720, 1280)).astype(kind)
    camera = msgspec.structs.replace(WIDE_LENS, depth_unit_m=unit_m)
    frame = Frame(np.full((720, 1280, 3), (10, 90, 200), np.uint8), depth, camera, stamp_ns=1_700_000_000_123_456_789)
    with closing(Recorder(tmp_path / "a.mcap")) as recorder:
        recorder.write(frame)
    with fastfruit.open(tmp_path / "a.mcap") as source:
        (replayed,) = source
    assert (replayed.depth == depth).all()
    assert (replayed.stamp_ns, replayed.depth_unit_m) == (frame.stamp_ns, frame.depth_unit_m)
    assert replayed.camera.distortion == camera.distortion
    assert (replayed.color == frame.color).all()
    with (tmp_path / "a.mcap").open("rb") as file:
        decoded = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        stored = {channel.topic: message for _, channel, _, message in decoded}[
            "/camera/aligned_depth_to_color/image_raw"
        ]
    values = np.frombuffer(stored.data, "u2" if encoding == "16UC1" else "f4") / (1000 if encoding == "16UC1" else 1)
    assert stored.encoding == encoding
    np.testing.assert_allclose(values, depth.ravel() * frame.depth_unit_m, rtol=1e-6)


def test_temperatures_and_poses_are_recorded(tmp_path):
    celsius = np.linspace(10, 30, 48, dtype=np.float32).reshape(6, 8)
    frame = Frame(np.zeros((6, 8, 3), np.uint8), temperatures_c=celsius, base_from_camera=[1, 2, 3, 0, 0.6, 0, 0.8])
    with closing(Recorder(tmp_path / "a.mcap", base_frame="odom")) as recorder:
        recorder.write(frame)
        recorder.write(replace(frame, index=1))
    with fastfruit.open(tmp_path / "a.mcap", base_frame="odom") as source:
        _, replayed = source
    assert (replayed.temperatures_c == celsius).all()
    assert replayed.base_from_camera == pytest.approx(frame.base_from_camera)


def write_bag(path, *, depth_form="16UC1", depth_delay_s=0.004, with_tf=True):
    """As realsense-ros publishes by default: depth in its own frame, and tf_static."""
    depth_m = sphere(CENTER_M - [0.05, 0, 0], 80, DEPTH_CAMERA, 1.5)[0]
    messages = [("/tf_static", tf(link("link", "color", x=-0.05), link("link", "depth")))] * with_tf
    for seconds in (0, 1 / 30, 2 / 30):
        color, depth = header(seconds, "color"), header(seconds + depth_delay_s, "depth")
        if depth_form == "compressed":
            png = cv2.imencode(".png", np.rint(10100 / depth_m - 1009).astype(np.uint16))[1].tobytes()
            depth_image = packed(depth, "32FC1; compressedDepth png", struct.pack("<iff", 0, 10100, -1009) + png)
        else:
            depth_image = image(
                depth, depth_m if depth_form == "32FC1" else (1000 * depth_m + 0.5).astype("u2"), depth_form
            )
        messages += [
            ("/camera/camera/color/image_raw", image(color, np.full((480, 640, 3), (200, 0, 0), np.uint8), "rgb8")),
            ("/camera/camera/color/camera_info", info(color, CAMERA)),
            ("/camera/camera/depth/image_rect_raw" + "/compressedDepth" * (depth_form == "compressed"), depth_image),
            ("/camera/camera/depth/camera_info", info(depth, DEPTH_CAMERA)),
        ]
    return save(path, messages)


@pytest.mark.parametrize(("name", "depth_form"), [("a.bag", "16UC1"), ("b", "32FC1"), ("b", "compressed")])
def test_an_ordinary_bag_is_paired_and_registered(tmp_path, name, depth_form):
    with fastfruit.open(write_bag(tmp_path / name, depth_form=depth_form)) as source:
        frames = list(source)
    assert [(frame.depth_lag_ns, frame.color[0, 0, 2]) for frame in frames] == [(4_000_000, 200)] * 3
    found = measure(frames[1], detection(*sphere(CENTER_M, 80)[1:]))
    assert found.centers_m[0] == pytest.approx(CENTER_M, abs=0.0015)


@pytest.mark.parametrize(("fault", "cause"), [({"with_tf": False}, "tf_static"), ({"depth_delay_s": 7}, "never pair")])
def test_depth_that_cannot_be_used_is_named(tmp_path, fault, cause):
    with fastfruit.open(write_bag(tmp_path / "b", **fault)) as source, pytest.raises(InputError, match=cause):
        list(source)


def test_depth_from_another_moment_places_nothing(tmp_path):
    with fastfruit.open(write_bag(tmp_path / "b", depth_delay_s=0.3)) as source:
        found = measure(next(iter(source)), detection(*sphere(CENTER_M, 80)[1:]))
    assert found.unmeasured == ["the depth is from another moment"]


@pytest.mark.parametrize("name", ["a.mcap", "a.bag", "a.db3"])
def test_a_file_that_is_no_recording(cli, tmp_path, name):
    (tmp_path / name).write_bytes(b"<html>")
    status, _, errors = cli("run", name)
    assert (status, len(errors.splitlines()), "damaged" in errors) == (2, 1, True)


def test_a_replay_keeps_each_frames_own_depth(tmp_path):
    color, depths = np.zeros((480, 640, 3), np.uint8), [np.full((480, 640), 500 + n, np.uint16) for n in range(4)]
    with closing(Recorder(tmp_path / "a.mcap")) as recorder:
        for index, depth in enumerate(depths):
            recorder.write(Frame(color, None if index == 2 else depth, CAMERA, index=index, depth_lag_ns=20_000_000))
    unaligned = {"depth_camera": msgspec.to_builtins(CAMERA), "color_from_depth": [0.3, 0, 0.1, 0, 0, 0, 1]}
    (tmp_path / "camera.json").write_text(json.dumps(msgspec.to_builtins(CAMERA) | unaligned))
    with fastfruit.open(tmp_path / "a.mcap", camera=tmp_path / "camera.json") as source:  # it is registered already
        assert [None if frame.depth is None else frame.depth.min() for frame in source] == [500, 501, None, 503]
