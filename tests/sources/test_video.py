import os
import re
import shutil
import subprocess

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


def ffmpeg(folder, line):
    if not shutil.which("ffmpeg"):
        pytest.skip("FFmpeg is not installed")
    return subprocess.run(["ffmpeg", "-v", "error", "-y", *line.split()], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """120 frames of H.264 with a key frame in every 30, and a longer sound."""
    folder = tmp_path_factory.mktemp("clips")
    ffmpeg(folder, "-f lavfi -i testsrc2=s=128x96:r=30:d=4 -c:v libx264 -preset veryfast -g 30 -crf 15 in.mp4")
    ffmpeg(folder, "-f lavfi -i sine=d=7:r=16000 sound.m4a")
    return folder


def read(path):
    with fastfruit.open(path) as source:
        return [frame.stamp_ns for frame in source], source.skipped


@pytest.mark.parametrize(
    ("line", "count"),
    [
        *((f"-i in.mp4 -c copy a.{kind}", 120) for kind in ("mkv", "ts", "m2ts", "avi", "mov")),
        *((f"-i in.mp4 -i sound.m4a -c copy a.{kind}", 120) for kind in ("mp4", "mkv", "ts")),
        *((f"-i in.mp4 -i sound.m4a a.{kind}", 120) for kind in ("mpg", "wmv")),
        ("-i in.mp4 -i sound.m4a -c copy -movflags frag_keyframe+empty_moov a.mp4", 120),
        ("-ss 1.5 -i in.mp4 -c copy a.mp4", 75),
        ("-i in.mp4 -ss 0.5 -c copy -copyinkf a.mkv", 90),
        ("-i in.mp4 -c copy -output_ts_offset 60 a.mkv", 120),
        ("-i in.mp4 -c copy -live 1 a.mkv", 120),
        *((rf"-i in.mp4 -vf select=not(between(n\,40\,79)) -vsync vfr a.{kind}", 80) for kind in ("mkv", "ts", "mp4")),
    ],
)
def test_a_whole_video_is_never_called_damaged(clips, line, count):
    ffmpeg(clips, line)
    stamps_ns, skipped = read(clips / line.split()[-1])
    assert (len(stamps_ns), skipped) == (count, [])
    assert stamps_ns == sorted(set(stamps_ns))


def test_transport_streams_may_be_joined_and_cut_anywhere(clips):
    ffmpeg(clips, "-i in.mp4 -c copy a.ts")
    data = (clips / "a.ts").read_bytes()
    for whole, fewest in ((data + data, 240), (data[1000:-1000], 85), (data + bytes(5000), 120)):
        (clips / "b.ts").write_bytes(whole)
        stamps_ns, skipped = read(clips / "b.ts")
        assert (len(stamps_ns) >= fewest, skipped) == (True, [])


@pytest.mark.parametrize("damage", ["zeroed", "overwritten", "lost"])
@pytest.mark.parametrize("kind", ["mkv", "ts", "m2ts", "mp4", "avi", "mpg", "wmv"])
def test_a_damaged_middle_is_reported_and_the_rest_is_read(clips, kind, damage):
    ffmpeg(clips, f"-i in.mp4 {'' if kind in ('mpg', 'wmv') else '-c copy -movflags faststart'} a.{kind}")
    data = bytearray((clips / f"a.{kind}").read_bytes())
    start, length = len(data) // 9024 * 9024 // 2, 9024 * (len(data) // 45_000)  # whole packets of both sizes
    data[start : start + length] = {"zeroed": bytes, "overwritten": np.random.default_rng(0).bytes}.get(
        damage, lambda _: b""
    )(length)
    (clips / f"b.{kind}").write_bytes(data)
    stamps_ns, (reason,) = read(clips / f"b.{kind}")
    assert (35 if damage == "lost" else 65) < len(stamps_ns) < 120
    assert re.search(f"the video is (damaged|truncated).*{len(stamps_ns)} frames were read", reason)


@pytest.mark.parametrize("kind", ["mkv", "mp4"])
def test_a_lost_end_is_reported(clips, kind):
    ffmpeg(clips, f"-i in.mp4 -c copy -movflags faststart a.{kind}")
    data = (clips / f"a.{kind}").read_bytes()
    for end, word in ((b"", "truncated"), (bytes(len(data) // 4), "damaged")):
        (clips / f"b.{kind}").write_bytes(data[: -(len(data) // 4)] + end)
        assert word in read(clips / f"b.{kind}")[1][0]


def test_a_name_that_is_not_utf8_opens(video):
    folder = video.parent / os.fsdecode(b"\xc4pfel")
    folder.mkdir()
    with fastfruit.open(video.rename(folder / os.fsdecode(b"r\xe9colte.avi"))) as source:
        assert [frame.name for frame in source][-1] == "r\N{REPLACEMENT CHARACTER}colte-000039"


def test_depth_in_a_video_is_named_and_never_taken_for_colour(clips, tmp_path, caplog):
    shutil.copy(clips / "in.mp4", tmp_path)
    ffmpeg(tmp_path, "-i in.mp4 -t 0.2 -pix_fmt gray16le -c:v ffv1 depth.mkv")
    ffmpeg(tmp_path, "-i in.mp4 -i depth.mkv -map 0 -map 1 -c copy -metadata:s:1 title=DEPTH both.mkv")
    assert [len(read(tmp_path / name)[0]) for name in ("in.mp4", "both.mkv")] == [120, 120]
    assert "depth.mkv is in no format" in caplog.text
    assert "its depth track is not used" in caplog.text
    with pytest.raises(fastfruit.InputError, match="a video of depth"):
        read(tmp_path / "depth.mkv")
