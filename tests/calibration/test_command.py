import json
import shlex
import shutil
from contextlib import closing
from dataclasses import replace
from functools import cache

import cv2
import msgspec
import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags import rosbag2
from support import CAMERA

from fastfruit import Config, RobotFrame
from fastfruit.calibration.board import Board
from fastfruit.calibration.motions import angle_deg
from fastfruit.calibration.rendered import Rig, photograph
from fastfruit.calibration.settings import pose_numbers
from fastfruit.calibration.solver import Mount
from fastfruit.camera.transforms import between, inverted, rigid
from fastfruit.ros.bag_files import typestore
from fastfruit.ros.recorder import OPTICAL_FRAME, Recorder
from fastfruit.sources import Source

RIGS = {mount.value: Rig.random(mount, np.random.default_rng(1)) for mount in Mount}
WRIST = ("photos", "--poses", "poses.txt", "--mount", "wrist")
START_NS = 1_700_000_000 * 10**9


def flanges(poses, mount="wrist"):
    rng = np.random.default_rng(2)
    return [RIGS[mount].reported(pose, rng) for pose in poses]


def write_poses(path, poses, keys=None):
    lines = [
        " ".join(map(str, [key, *pose_numbers(pose)])) for key, pose in zip(keys or range(99), poses, strict=False)
    ]
    path.write_text("\n".join(lines))


def assert_close(numbers, truth):
    pose = rigid(numbers, "the result")
    assert np.linalg.norm((pose - truth)[:3, 3]) < 0.002
    assert angle_deg(pose, truth) < 0.3


def assert_saved(mount="wrist", path="calibration.toml"):
    assert_close(getattr(Config.load(path), Mount(mount).setting), RIGS[mount].holder_from_camera)


@pytest.fixture(scope="module")
def photo_set(shots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for kind in ("color", "depth"):
        (folder / kind).mkdir()
        for number, frame in enumerate(shots.frames):
            cv2.imwrite(str(folder / kind / f"{number}.png"), getattr(frame, kind))
    (folder / "camera.json").write_bytes(msgspec.json.encode(CAMERA))
    return folder


@pytest.fixture
def photos(photo_set, shots, tmp_path):
    write_poses(tmp_path / "poses.txt", flanges(shots.poses))
    return shutil.copytree(photo_set, tmp_path / "photos")


def test_photos_give_a_wrist_cameras_settings(calibrate, photos):
    status, out, errors = calibrate(*WRIST)
    assert (status, errors) == (0, "")
    assert "mm over 20 views" in out
    assert float(out.partition("Depth scale")[2].split()[0]) == pytest.approx(1, abs=0.004)
    assert_saved()


def test_a_fixed_cameras_settings_place_a_frame(calibrate, photos, shots, tmp_path, pipeline):
    write_poses(tmp_path / "poses.txt", flanges(shots.poses, "fixed"))
    arguments = "photos", "--poses", "poses.txt", "--mount", "fixed", "--json", "--out", "new/arm.toml"
    assert "--base-frame" in calibrate(*arguments)[2]
    status, out, _ = calibrate(*arguments, "--base-frame", 'the "base"')
    config, frame = Config.load("new/arm.toml"), shots.frames[0]
    assert (status, config.base_frame, list(config.base_from_camera)) == (
        0,
        'the "base"',
        json.loads(out)["base_from_camera"],
    )
    assert_close(
        RobotFrame(config).update(frame, pipeline.process(frame)).base_from_camera, RIGS["fixed"].holder_from_camera
    )


def test_an_existing_file_changes_only_on_request_and_keeps_the_rest(calibrate, photos, tmp_path):
    mine = '# Our cell\nbase_frame = "base"  # not base_link\nflange_from_camera = [0, 0, 0, 0, 0, 0, 1]\nthreads = 3\n'
    (real := tmp_path / "real.toml").write_text(mine)
    real.chmod(0o600)
    (tmp_path / "calibration.toml").symlink_to(real)
    status, _, errors = calibrate(*WRIST)
    assert (status, "--update" in errors, real.read_text()) == (2, True, mine)
    status, _, errors = calibrate(*WRIST[:-1], "fixed", "--update")
    assert (status, "flange_from_camera is not for a fixed" in errors, real.read_text()) == (2, True, mine)
    status, _, errors = calibrate(*WRIST, "--update", "--base-frame", "base_link")
    assert (status, "is for the frame base," in errors, real.read_text()) == (2, True, mine)

    status, out, _ = calibrate(*WRIST, "--update")
    assert (status, "Replaced     [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]" in out) == (0, True)
    assert [line for line in mine.splitlines() if line not in real.read_text()] == [mine.splitlines()[2]]
    assert real.stat().st_mode & 0o777 == 0o600
    assert_saved(path=real)


def test_a_photo_without_the_board_and_a_wrong_pose_are_named(calibrate, photos, shots, tmp_path):
    cv2.imwrite(str(photos / "color/2.png"), np.zeros((480, 640), np.uint8))
    (photos / "color/5.png").write_bytes(b"damaged")
    poses = flanges(shots.poses)
    poses[11] = poses[10]
    write_poses(tmp_path / "poses.txt", poses)
    status, out, errors = calibrate(*WRIST)
    assert (status, "over 17 views" in out) == (1, True)
    assert all(part in errors for part in ("skipped 2: no 7x5", "5.png", "left out 11:"))
    assert_saved()


@pytest.mark.parametrize(("unit_m", "fault"), [(0.00104, "% too far"), (0.00025, "75.0% too near")])
def test_a_wrong_depth_scale_is_named_with_its_remedy(calibrate, photos, unit_m, fault):
    (photos / "camera.json").write_bytes(msgspec.json.encode(msgspec.structs.replace(CAMERA, depth_unit_m=unit_m)))
    status, _, errors = calibrate(*WRIST)
    assert (status, fault in errors) == (1, True)
    assert unit_m * float(errors.partition("depth_unit_m by ")[2].split(",")[0]) == pytest.approx(0.001, rel=0.004)
    assert_saved()


def test_photos_without_depth_calibrate_too(calibrate, photos):
    shutil.rmtree(photos / "depth")
    status, out, _ = calibrate(*WRIST)
    assert (status, "not checked" in out) == (0, True)
    (photos / "camera.json").unlink()
    assert "give --camera FILE" in calibrate(*WRIST, "--update")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "--print-board"),
        (WRIST[:3], "give --mount wrist"),
        (("photos", "--mount", "wrist"), "--poses FILE"),
        (("photos", "--mount", "wrist", "--flange-frame", "tool0", "--base-frame", "base"), "has no tf"),
        ((*WRIST[:-1], "fixed", "--base-frame", "base"), "give --mount wrist"),
        ((*WRIST, "--dictionary", "6x6_250"), "In 20 of 20 frames, no 7x5 6x6_250 ChArUco board"),
        ((*WRIST, "--square-mm", 40), "squares are about 32.0 mm, and not 40"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(calibrate, photos, tmp_path, arguments, cause):
    status, _, errors = calibrate(*arguments)
    assert (status, cause in errors, errors.count("\n")) == (2, True, 1), errors
    assert not (tmp_path / "calibration.toml").exists()


def test_lines_that_name_their_photos_may_be_in_any_order(calibrate, photos, shots, tmp_path):
    names = [f"color/{number}.png" for number in range(20)]
    write_poses(tmp_path / "poses.txt", flanges(shots.poses)[:0:-1], names[:0:-1])
    status, _, errors = calibrate(*WRIST)
    assert (status, errors) == (1, "fastfruit: skipped 0: the file has no pose for this photo\n")
    assert_saved()


def test_photos_named_by_their_time_take_a_trajectory(calibrate, photos, shots, tmp_path):
    shutil.rmtree(photos / "depth")
    for number in range(20):
        (photos / f"color/{number}.png").rename(photos / f"color/{1_700_000_000 + number}.05.png")
    times = [1_700_000_000 + number + part for number in range(20) for part in (0, 0.1, 0.2)]
    write_poses(tmp_path / "poses.txt", np.repeat(flanges(shots.poses), 3, axis=0), times)
    assert calibrate(*WRIST)[0] == 0
    assert_saved()


def test_a_missing_line_and_repeated_photos_are_refused(calibrate, photos, shots, tmp_path):
    write_poses(tmp_path / "poses.txt", flanges(shots.poses)[1:])
    assert "19 poses, and photos has 20 photos" in calibrate(*WRIST)[2]
    write_poses(tmp_path / "poses.txt", flanges(shots.poses))
    for number in range(5, 20):
        shutil.copy(photos / "color/0.png", photos / f"color/{number}.png")
    assert "there are 5: the poses are too alike" in calibrate(*WRIST)[2]


@pytest.fixture(scope="module")
def tour(shots):
    """Frames at 10 Hz and their board's poses: 15 stops, with a frame of motion before each."""
    rng, frames, poses = np.random.default_rng(3), [], []
    for number in range(15):
        moving = between(shots.poses[number], shots.poses[number + 1], 0.3)
        frames += [photograph(Board(), CAMERA, moving, rng), *[replace(shots.frames[number], depth=None)] * 7]
        poses += [moving, *[shots.poses[number]] * 7]
    return [replace(frame, stamp_ns=START_NS + index * 10**8) for index, frame in enumerate(frames)], poses


@pytest.fixture(scope="module")
def recording(tour, tmp_path_factory):
    with closing(Recorder(path := tmp_path_factory.mktemp("tour") / "tour.mcap")) as recorder:
        for frame in tour[0]:
            recorder.write(frame)
    return path


def write_trajectory(path, poses, start_s):
    write_poses(path, flanges(poses), [f"{start_s + number / 10:.3f}" for number in range(len(poses))])


def test_a_recording_is_used_where_the_arm_stands_still_even_if_the_poses_lag(calibrate, tour, recording, tmp_path):
    write_trajectory(tmp_path / "arm.txt", tour[1], START_NS / 1e9 + 0.15)
    status, out, _ = calibrate(recording, "--trajectory", "arm.txt", "--mount", "wrist", "--json")
    assert status == 0
    assert [view["name"] for view in json.loads(out)["views"]] == [f"tour-{n:06d}" for n in range(4, 120, 8)]
    assert_saved()


def test_a_video_with_a_camera_file(calibrate, tour, photo_set, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "tour.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480))
    for frame in tour[0]:
        for _ in range(3):
            video.write(frame.color)
    video.release()
    write_trajectory(tmp_path / "arm.txt", tour[1], 0)
    assert (
        calibrate("tour.avi", "--camera", photo_set / "camera.json", "--poses", "arm.txt", "--mount", "wrist")[0] == 0
    )
    assert_saved()


def test_poses_by_another_clock_are_refused(calibrate, tour, recording, tmp_path):
    write_trajectory(tmp_path / "arm.txt", tour[1], 0)
    status, _, errors = calibrate(recording, "--poses", "arm.txt", "--mount", "wrist")
    assert (status, "15 of 15 views have no pose" in errors, "same clock" in errors) == (2, True, True)


def test_a_recording_without_tf_is_refused(calibrate, recording):
    status, _, errors = calibrate(recording, "--mount", "wrist", "--base-frame", "base", "--flange-frame", "tool0")
    assert (status, "record /tf and /tf_static" in errors) == (2, True)


def test_a_recording_of_single_shots_counts_as_photos(calibrate, photos, shots, tmp_path):
    with closing(Recorder(tmp_path / "shots.mcap")) as recorder:
        for number, frame in enumerate(shots.frames):
            recorder.write(replace(frame, stamp_ns=number * 10**9))
    assert calibrate("shots.mcap", *WRIST[1:])[0] == 0
    assert_saved()


class Replay(Source):
    """A camera that loses no frame, and whose robot has written its poses only by the end."""

    live = True

    def __init__(self, frames, at_the_end=lambda: None):
        super().__init__("realsense", None)
        self._frames, self._at_the_end = frames, at_the_end

    def __iter__(self):
        yield from self._frames
        self._at_the_end()


def test_a_live_camera_counts_its_views(calibrate, tour, tmp_path, monkeypatch):
    (tmp_path / "arm.txt").touch()
    camera = Replay(tour[0], lambda: write_trajectory(tmp_path / "arm.txt", tour[1], START_NS / 1e9))
    monkeypatch.setattr("fastfruit.sources._open_camera", lambda *_: camera)
    status, _, errors = calibrate("realsense", "--poses", "arm.txt", "--mount", "wrist")
    assert (status, "view 15 is taken" in errors) == (0, True)
    assert_saved()


def test_an_arm_that_never_stops_is_refused(calibrate, tour, monkeypatch):
    monkeypatch.setattr("fastfruit.sources._open_camera", lambda *_: Replay(tour[0][::8]))
    status, _, errors = calibrate("realsense", "--poses", "arm.txt", "--mount", "wrist")
    assert (status, "stop the arm for a second" in errors.splitlines()[-1]) == (2, True)


def tf_message(stamp_ns, *links):
    types = {name.replace("/msg/", "/"): kind for name, kind in typestore().types.items()}
    stamp, transforms = types["builtin_interfaces/Time"](*divmod(stamp_ns, 10**9)), []
    for parent, child, pose in links:
        numbers = pose_numbers(pose)
        transform = types["geometry_msgs/Transform"](
            types["geometry_msgs/Vector3"](*numbers[:3]), types["geometry_msgs/Quaternion"](*numbers[3:])
        )
        transforms.append(
            types["geometry_msgs/TransformStamped"](types["std_msgs/Header"](stamp, parent), child, transform)
        )
    return typestore().serialize_cdr(types["tf2_msgs/TFMessage"](transforms), "tf2_msgs/msg/TFMessage")


@pytest.mark.parametrize(("mount", "holder"), [("wrist", "tool0"), ("fixed", "base")])
def test_a_bags_tf_gives_the_poses_and_the_link_to_publish(calibrate, tour, recording, tmp_path, mount, holder):
    wrist_from_tool, link_from_optical = (
        rigid([0, 0, 0.1, 0.6, 0, 0, 0.8], ""),
        rigid([0, 0.015, 0, -0.5, 0.5, -0.5, 0.5], ""),
    )
    with rosbag2.Writer(tmp_path / "bag", version=8) as bag, recording.open("rb") as file:
        topic = cache(lambda name, kind="tf2_msgs/msg/TFMessage": bag.add_connection(name, kind, typestore=typestore()))
        static = tf_message(0, ("wrist", "tool0", wrist_from_tool), ("camera_link", OPTICAL_FRAME, link_from_optical))
        bag.write(topic("/tf_static"), START_NS, static)
        for schema, channel, message in make_reader(file).iter_messages():
            bag.write(topic(channel.topic, schema.name), message.log_time, message.data)
        for frame, pose in zip(tour[0], flanges(tour[1], mount), strict=True):
            link = "base", "wrist", pose @ inverted(wrist_from_tool)
            bag.write(topic("/tf"), frame.stamp_ns, tf_message(frame.stamp_ns, link))

    arguments = "bag", "--mount", mount, "--base-frame", "base", "--flange-frame"
    status, out, _ = calibrate(*arguments, "tool0")
    assert status == 0
    assert_saved(mount)
    words = shlex.split(out.splitlines()[-1])
    assert words[4:8] == ["--frame-id", holder, "--child-frame-id", "camera_link"]
    assert_close(rigid(words[9::2], "the link") @ link_from_optical, RIGS[mount].holder_from_camera)
    if mount == "wrist":
        assert "tf has no frame flange; it has base, camera_color" in calibrate(*arguments, "flange", "--update")[2]
