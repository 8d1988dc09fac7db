"""Set-up mistakes, on a rendered drive."""

from dataclasses import replace

import numpy as np
import pytest
from mistakes import MISTAKES, poses
from surveys import summary, table

import fastfruit
from fastfruit.camera.transforms import from_pose
from fastfruit.scenes import orchard
from fastfruit.sources.played import Repeated

FRAMES, STEP_M, PERIOD_NS = 20, 0.02, 33_333_333
MAP_FROM_SCENE = from_pose([1, 2, 1], [0.7, -0.1, 0.1, -0.7])


@pytest.fixture(scope="module")
def drive():
    scene, camera = orchard(3, distance_m=0.8, length_m=1.6), fastfruit.Camera(640, 480, 610, 610, 319.5, 239.5)
    poses = [np.eye(4) + np.eye(4, k=3) * STEP_M * (index - FRAMES / 2) for index in range(FRAMES)]
    return [
        replace(
            replace(scene, seed=i).render(camera, pose).frame(), index=i, stamp_ns=i * PERIOD_NS, base_from_camera=pose
        )
        for i, pose in enumerate(poses)
    ]


class Frames(Repeated):
    def __iter__(self):
        return iter(self._frames)


@pytest.fixture
def survey(cli, tmp_path, monkeypatch):
    """Of frames in memory. Gives the exit status, the printed text, the pass's figures and the fruit."""

    (tmp_path / "row.mcap").touch()

    def run(frames, *flags, out="s"):
        monkeypatch.setattr("fastfruit.survey.counting.open_source", lambda *_: Frames(frames, len(frames)))
        status, text, errors = cli("survey", "row.mcap", "--out", out, "--base-frame", "map", "--threads", 1, *flags)
        assert status < 2, errors
        return status, text, summary(tmp_path / out)["rows"][0], table(tmp_path / out)

    return run


_clean = []


@pytest.fixture
def clean(survey, drive):
    if not _clean:
        _clean.extend(survey(drive, out="clean"))
    return _clean


def test_a_sound_pass_is_not_marked(clean):
    status, text, figures, lines = clean
    assert (status, "unsure" in text, figures["faults"], figures["unsure"]) == (0, False, [], [])
    assert sum(bool(line["x_m"]) for line in lines) > 8


def test_the_rows_length_is_the_drive_and_one_images_width(clean):
    figures, range_m = clean[2], np.median([float(line["z_m"]) for line in clean[3] if line["z_m"]])
    assert figures["row_length_m"] == pytest.approx((FRAMES - 1) * STEP_M + range_m * 640 / 610, abs=0.05)
    assert figures["fallen"] is None


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_marked_and_gives_no_positions(survey, drive, clean, tmp_path, name):
    make, words = MISTAKES[name]
    status, text, figures, lines = survey(make(poses(lambda pose: MAP_FROM_SCENE @ pose)(drive)))
    assert (status, words in figures["faults"][0], words in text) == (1, True, True)
    assert figures["unsure"]
    assert f"{figures['counted']} (unsure)" in text
    assert "The count is unsure" in (tmp_path / "s/report.html").read_text()
    assert "--max-range" not in text
    assert not any(line["x_m"] for line in lines)
    assert name.startswith("poses") or not any(line["diameter_mm"] for line in lines)
    assert name == "camera frozen" or len(lines) == pytest.approx(len(clean[3]), abs=2)


def test_a_stored_pass_keeps_its_mark(survey, drive):
    first = survey(MISTAKES["depth mirrored"][0](drive[:6]))
    assert survey([]) == first


def test_a_wrong_depth_unit_is_named_where_each_frame_has_too_few_fruit(survey, drive, monkeypatch):
    monkeypatch.setattr("fastfruit.pipeline.check_sizes", lambda *_: {})
    status, text, _, _ = survey(MISTAKES["depth unit four times too large"][0](drive[:4]))
    assert (status, "depth_unit_m" in text, "--max-range" in text) == (1, True, False)


def test_plausible_sizes_can_be_given(survey, drive):
    tiny = [
        replace(frame, base_from_camera=np.eye(4))
        for frame in MISTAKES["depth unit four times too small"][0](drive[:4])
    ]
    status, _, figures, _ = survey(tiny, "--plausible-mm", "10,30")
    assert (status, figures["classes"]["apple"]["mean_mm"]) == (0, pytest.approx(74 / 4, abs=2))


def test_a_passing_fault_costs_only_its_own_frames(survey, drive, clean):
    status, _, figures, lines = survey([*drive[:14], *MISTAKES["depth mirrored"][0](drive[14:])])
    assert (status, bool(figures["unsure"]), len(lines)) == (1, True, pytest.approx(len(clean[3]), abs=1))
    places_m = np.array([[float(line[axis]) for axis in ("x_m", "y_m", "z_m")] for line in lines if line["x_m"]])
    true_m = np.array([fruit.center_m for fruit in orchard(3, distance_m=0.8, length_m=1.6).fruits])
    assert len(places_m) > 6
    assert np.linalg.norm(places_m[:, None] - true_m, axis=2).min(axis=1).max() < 0.035


def test_one_late_depth_image_is_no_failure(survey, drive):
    status, text, figures, _ = survey([*drive[:11], replace(drive[11], depth_lag_ns=10**8)])
    assert (status, figures["unsure"], "In 1 of 12 frames" in text) == (0, [], True)


def trajectory(path, start_s=0, y_m=0):
    lines = (f"{start_s + i * PERIOD_NS / 1e9:.9f} {STEP_M * (i - FRAMES / 2)} {y_m} 0 0 0 0 1" for i in range(FRAMES))
    path.write_text("\n".join(lines))
    return path


def test_poses_of_another_clock_are_named_and_give_no_positions(survey, drive, clean, tmp_path):
    status, text, _, lines = survey(drive, "--trajectory", trajectory(tmp_path / "poses.txt", start_s=1000))
    assert (status, "No frame has a pose" in text, "one clock" in text) == (1, True, True)
    assert ([line["x_m"] for line in lines], len(lines)) == ([""] * len(lines), pytest.approx(len(clean[3]), abs=1))


def test_a_wrist_cameras_offset_is_applied(survey, drive, clean, tmp_path):
    flags = "--trajectory", trajectory(tmp_path / "poses.txt", y_m=-0.2), "--flange-from-camera", "0,0.2,0,0,0,0,1"
    assert [line["y_m"] for line in survey(drive, *flags)[3]] == [line["y_m"] for line in clean[3]]


@pytest.mark.parametrize("back_ns", [PERIOD_NS + 1_000_000, 60 * 10**9])
def test_a_stamp_that_steps_back_counts_nothing_twice(survey, drive, clean, back_ns):
    stamps = [10**11 + frame.stamp_ns - back_ns * (frame.index >= 10) for frame in drive]
    status, text, _, lines = survey(
        [replace(frame, stamp_ns=stamp) for frame, stamp in zip(drive, stamps, strict=True)]
    )
    assert (status, len(lines), "anew" in text) == (0, len(clean[3]), False)
