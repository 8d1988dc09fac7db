from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from support import CAMERA, WIDE_LENS

from fastfruit import InputError
from fastfruit.calibration.board import Board
from fastfruit.calibration.hand_eye import solve_hand_eye
from fastfruit.calibration.motions import angle_deg, pose_of
from fastfruit.calibration.rendered import Rig, board_poses, photograph
from fastfruit.calibration.sighting import sight
from fastfruit.calibration.solver import Mount
from fastfruit.camera.transforms import from_pose, moved, quaternions_of

BOARD = Board()
both_mounts = pytest.mark.parametrize("mount", Mount)


def robot(mount, poses, seed=0, **noise):
    rng = np.random.default_rng(seed)
    rig = Rig.random(mount, rng)
    return rig, np.array([rig.reported(pose, rng, **noise) for pose in poses])


def seen(poses, printed=BOARD, camera=CAMERA):
    rng = np.random.default_rng(0)
    return [sight(photograph(printed, camera, pose, rng), BOARD) for pose in poses]


def assert_close(result, rig):
    assert np.linalg.norm((result.pose - rig.holder_from_camera)[:3, 3]) < 0.002
    assert angle_deg(result.pose, rig.holder_from_camera) < 0.3


@both_mounts
@pytest.mark.parametrize("seed", range(4))
def test_the_camera_is_found_within_2_mm_and_a_third_of_a_degree(shots, mount, seed):
    rig, flanges = robot(mount, shots.poses, seed)
    result = solve_hand_eye(mount, shots.sightings, flanges, BOARD)
    assert_close(result, rig)
    assert result.good.all()
    assert 0.6 < result.residual_mm < 2
    assert 0.5 < result.uncertainty_mm < 2.5
    assert (result.square_mm, result.depth_ratio) == pytest.approx((32, 1), rel=0.004)


@both_mounts
def test_half_turns_and_exact_poses_are_no_trouble(shots, mount):
    rig = Rig(mount, from_pose([0, 0, 0.1], [0, 0, 1, 0]), from_pose([0.2, 0, 0], [1, 0, 0, 0]))
    flanges = np.array([rig.reported(pose, np.random.default_rng(0), 0, 0) for pose in shots.poses])
    result = solve_hand_eye(mount, shots.sightings, flanges, BOARD)
    assert np.abs(result.pose - rig.holder_from_camera).max() < 0.0003
    assert result.residual_mm < 0.3


def test_a_lens_with_distortion():
    poses = board_poses(BOARD, np.random.default_rng(1), 15)
    rig, flanges = robot(Mount.WRIST, poses)
    assert_close(solve_hand_eye(Mount.WRIST, seen(poses, camera=WIDE_LENS), flanges, BOARD), rig)


def scaled(flanges, factor):
    flanges[:, :3, 3] *= factor
    return flanges


def w_first(flanges):
    return np.array(list(map(from_pose, flanges[:, :3, 3], np.roll(quaternions_of(flanges[:, :3, :3]), 1, axis=1))))


def conjugated(flanges):
    return np.array(list(map(from_pose, flanges[:, :3, 3], quaternions_of(flanges[:, :3, :3]) * [1, 1, 1, -1])))


@both_mounts
@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda flanges: scaled(flanges, 1000), "^the positions are in millimetres; give them in metres$"),
        (lambda flanges: scaled(flanges, 100), "^the positions are in centimetres"),
        (lambda flanges: scaled(flanges, 1 / 0.0254), "^the positions are in inches"),
        (np.linalg.inv, "^the poses are inverted"),
        (w_first, "^the quaternions have w first; give them as qx, qy, qz, qw$"),
        (conjugated, "^the rotations are the wrong way round"),
        (lambda flanges: scaled(w_first(flanges), 1000), "^the positions are in millimetres.*have w first"),
        (lambda flanges: np.roll(flanges, 1, axis=0), "each pose belongs to its view"),
        (lambda flanges: flanges[[0] * 20], "each pose belongs to its view"),
        (lambda flanges: scaled(flanges, 0), "each pose belongs to its view"),
    ],
)
def test_a_mistake_in_the_poses_is_named(shots, mount, mistake, cause):
    with pytest.raises(InputError, match=cause):
        solve_hand_eye(mount, shots.sightings, mistake(robot(mount, shots.poses)[1]), BOARD)


@both_mounts
def test_the_wrong_mounting_is_named(shots, mount):
    with pytest.raises(InputError, match=f"^the poses fit a {mount.value} camera; give --mount {mount.value}"):
        solve_hand_eye(mount.other, shots.sightings, robot(mount, shots.poses)[1], BOARD)


@both_mounts
@pytest.mark.parametrize(("bad", "motion"), [([7], [0, 0, 0, 0.012, 0, 0]), ([0, 3, 19], [0.3, 0, 1, 0.1, 0.2, 0])])
def test_bad_views_are_left_out(shots, mount, bad, motion):
    rig, flanges = robot(mount, shots.poses)
    flanges[bad] = flanges[bad] @ pose_of(np.array(motion, float))
    result = solve_hand_eye(mount, shots.sightings, flanges, BOARD)
    assert np.flatnonzero(~result.good).tolist() == bad
    assert_close(result, rig)


def test_a_board_that_slipped_half_way_is_refused(shots):
    flanges = robot(Mount.WRIST, shots.poses)[1]
    flanges[10:, 0, 3] += 0.02
    with pytest.raises(InputError, match="slipped"):
        solve_hand_eye(Mount.WRIST, shots.sightings, flanges, BOARD)


def test_a_poor_arm_needs_a_higher_limit(shots):
    flanges = robot(Mount.WRIST, shots.poses, noise_mm=3, noise_deg=0.5)[1]
    with pytest.raises(InputError, match="--max-error-mm"):
        solve_hand_eye(Mount.WRIST, shots.sightings, flanges, BOARD)
    assert solve_hand_eye(Mount.WRIST, shots.sightings, flanges, BOARD, max_error_mm=15).residual_mm > 5


@pytest.mark.parametrize(
    ("rotations_deg", "cause"),
    [((0, 0, 0), "about 0°"), ((4, 4, 4), "about 3°"), ((1, 1, 60), "one axis only"), ((35, 0, 0), "one axis only")],
)
def test_poses_that_are_too_alike_are_refused(rotations_deg, cause):
    poses = board_poses(BOARD, np.random.default_rng(0), 10, rotations_deg)
    sightings = seen(poses)
    for mount in Mount:
        with pytest.raises(InputError, match=f"too alike.*{cause}"):
            solve_hand_eye(mount, sightings, robot(mount, poses)[1], BOARD)


@pytest.mark.parametrize("square_mm", [30.7, 45])
def test_a_print_of_another_size_is_noticed(shots, square_mm):
    poses = scaled(np.array(shots.poses), square_mm / 32)  # the same images, of another board
    with pytest.raises(InputError, match="give --square-mm") as refusal:
        solve_hand_eye(Mount.WRIST, shots.sightings, robot(Mount.WRIST, poses)[1], BOARD)
    assert float(str(refusal.value).partition("about")[2].split()[0]) == pytest.approx(square_mm, rel=0.004)


def test_a_print_that_is_slightly_off_does_no_harm(shots):
    rig, flanges = robot(Mount.WRIST, scaled(np.array(shots.poses), 0.993))
    assert_close(solve_hand_eye(Mount.WRIST, shots.sightings, flanges, BOARD), rig)


def test_views_that_cannot_tell_the_boards_size_need_it_measured():
    poses = board_poses(BOARD, np.random.default_rng(0), 20)
    for pose in poses:
        pose[:3, 3] = [0, 0, 0.45] - pose[:3, :2] @ BOARD.size_m / 2  # an orbit around its middle
    sightings, (rig, flanges) = seen(poses), robot(Mount.WRIST, poses)
    with pytest.raises(InputError, match="--square-mm"):
        solve_hand_eye(Mount.WRIST, sightings, flanges, BOARD)
    assert_close(solve_hand_eye(Mount.WRIST, sightings, flanges, BOARD, measured=True), rig)


def through(frames, focal_px=CAMERA.fx, distortion=()):
    camera = msgspec.structs.replace(CAMERA, fx=focal_px, fy=focal_px, distortion=distortion)
    return [sight(replace(frame, camera=camera), BOARD) for frame in frames]


def test_a_focal_length_that_is_slightly_off_does_no_harm_and_a_wrong_one_is_refused(shots):
    rig, flanges = robot(Mount.WRIST, shots.poses)
    result = solve_hand_eye(Mount.WRIST, through(shots.frames, 609), flanges, BOARD)
    assert_close(result, rig)
    assert result.depth_ratio == pytest.approx(1, abs=0.004)
    with pytest.raises(InputError, match="shorter focal length"):
        solve_hand_eye(Mount.WRIST, through(shots.frames, 650), flanges, BOARD)


def test_a_slight_distortion_that_is_left_out_does_no_harm_and_a_strong_one_is_refused(shots):
    rig, flanges = robot(Mount.WRIST, shots.poses)
    assert_close(solve_hand_eye(Mount.WRIST, through(shots.frames, distortion=(0.1, -0.1, 0, 0)), flanges, BOARD), rig)
    with pytest.raises(InputError, match="a distortion that they do not have"):
        solve_hand_eye(Mount.WRIST, through(shots.frames, distortion=(0.3, 0, 0, 0)), flanges, BOARD)


@both_mounts
def test_a_print_that_is_bent_by_2_mm_and_half_a_percent_too_short_does_no_harm(shots, mount):
    corners_m = shots.sightings[0].corners_m
    real_m = corners_m * [1, 0.995, 1] + np.outer(np.square(corners_m[:, 0] / 0.112 - 1), [0, 0, 0.002])
    found = [(corners_m, CAMERA.project(moved(pose, real_m))) for pose in shots.poses]
    boards = [SimpleNamespace(size_m=BOARD.size_m, find=lambda _, corners=corners: corners) for corners in found]
    rig, flanges = robot(mount, shots.poses)
    assert_close(solve_hand_eye(mount, list(map(sight, shots.frames, boards)), flanges, BOARD), rig)
