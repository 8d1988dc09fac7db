import cv2
import numpy as np
import pytest

import fastfruit


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "row.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 48))
    for number in range(40):
        writer.write(np.random.default_rng(number).integers(5 * number, 5 * number + 30, (48, 64, 3), np.uint8))
    writer.release()
    return tmp_path / "row.avi"


def test_frames_keep_their_pixels_and_stamps_after_the_source_closes(video):
    with fastfruit.open(video) as source:
        frames = list(source)
    assert source.skipped == []
    assert [frame.stamp_ns for frame in frames] == [40_000_000 * number for number in range(40)]
    np.testing.assert_allclose([frame.color.mean() for frame in frames], 5 * np.arange(40) + 14.5, atol=3)


def test_a_cut_video_gives_what_it_has_and_says_so(video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with fastfruit.open(video) as source:
        assert 10 < len(list(source)) < 30
    assert "truncated" in source.skipped[0]
