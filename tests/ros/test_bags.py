"""Bags that are split, compressed, unfinished or damaged."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader
from mcap.writer import Writer
from ros_bags import SMALL, TO_OPTICAL, link, read, rgbd, save, tf

import fastfruit
from fastfruit import Frame, InputError
from fastfruit.ros.bag_files import typestore
from fastfruit.ros.recorder import Recorder

STORAGES = ["MCAP", "SQLITE3"]


def numbers(path, **settings):
    """Those of the frames that are read, each checked against its stamp; and what was skipped."""
    frames, skipped = read(path, **settings)
    found = [int(frame.depth[0, 0]) - 1000 for frame in frames]
    assert found == [round((frame.stamp_ns / 1e9 - 100) * 30) for frame in frames]
    return found, " ".join(skipped)


def split(folder, count=3, **how):
    """Two frames to a part, and no metadata. The first frame's colour and depth lie in different parts."""
    folder.mkdir()
    messages = [("/tf_static", tf(link("base", "camera_color_optical_frame", TO_OPTICAL))), *rgbd(range(2 * count))]
    for part, (start, end) in enumerate(
        zip([0, *range(3, 6 * count - 3, 6)], [*range(3, 6 * count - 3, 6), None], strict=True)
    ):
        whole = save(folder.with_name(f"whole{part}"), messages[start:end], **how)
        (file,) = (file for file in whole.iterdir() if file.suffix != ".yaml")
        file.rename(folder / f"row_{part}{''.join(file.suffixes)}")
    return folder


def flip(path, offset, bit=4):
    data = bytearray(path.read_bytes())
    data[offset] ^= bit
    path.write_bytes(data)


def record(path, count=6):
    with closing(Recorder(path)) as recorder:
        for number in range(count):
            color, depth = (
                np.random.default_rng(number).integers(0, 256, (48, 64, 3), "u1"),
                np.full((48, 64), 1000, "u2"),
            )
            recorder.write(Frame(color, depth + number, SMALL, stamp_ns=round((100 + number / 30) * 1e9)))
    with path.open("rb") as file:
        return make_reader(file).get_summary().chunk_indexes


@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", STORAGES)
def test_a_split_bag_needs_no_metadata(tmp_path, storage, compression):
    folder = split(tmp_path / "row", 18, storage=storage, compression=compression)
    (folder / "._row_0.mcap").write_bytes(b"from a Mac")
    assert numbers(folder) == (list(range(36)), "")
    assert read(folder, base_frame="base")[0][-1].base_from_camera is not None


@pytest.mark.parametrize("metadata", ["whole", "", "\0\0\0", "rosbag2_bagfile_information:\n  storage_identifier: ''"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_folder_its_metadata_and_its_file_each_open(tmp_path, compression, metadata):
    folder = save(tmp_path / "row #1?", rgbd(range(3)), storage="MCAP", compression=compression)
    if metadata != "whole":
        (folder / "metadata.yaml").write_text(metadata)
    assert [numbers(path) for path in (folder, *folder.iterdir())] == [([0, 1, 2], "")] * 3


@pytest.mark.parametrize("storage", STORAGES)
def test_a_part_that_is_missing_or_empty_is_named(tmp_path, storage):
    folder = split(tmp_path / "row", 5, storage=storage)
    next(folder.glob("row_2.*")).unlink()
    next(folder.glob("row_4.*")).write_bytes(b"")
    frames, skipped = read(folder)
    assert [round((frame.stamp_ns / 1e9 - 100) * 30) for frame in frames] == [0, 1, 4, 5]
    assert ["is missing" in skipped[0], "row_4" in skipped[1]] == [True, True]


def test_a_part_that_was_being_compressed_is_read_once(tmp_path):
    folder = split(tmp_path / "row")
    (folder / "row_2.db3.zstd").write_bytes(zstandard.compress((folder / "row_2.db3").read_bytes())[:99])
    assert numbers(folder) == (list(range(6)), "")


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a", {}),
        ("a", {"compression": "FILE"}),
        ("a.bag", {}),
        ("a.bag", {"compression": "LZ4", "chunk_bytes": 30_000}),
    ],
)
def test_a_file_that_is_cut_off_gives_its_whole_frames(tmp_path, name, how):
    path = save(tmp_path / name, rgbd(range(60)), **{"chunk_bytes": 30_000} | how)
    file = next(path.glob("*.db3*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    found, skipped = numbers(path)
    assert (found == list(range(len(found))), len(found) >= 30, "cut off" in skipped) == (True, True, True)


def test_messages_that_are_only_in_sqlites_journal_are_read_and_nothing_is_changed(tmp_path):
    first, later = (save(tmp_path / name, rgbd(range(n, n + 2))) / f"{name}.db3" for name, n in (("a", 0), ("b", 2)))
    with closing(sqlite3.connect(first, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("ATTACH ? AS later", (str(later),))
        database.execute("INSERT INTO messages SELECT id + 6, topic_id, timestamp + 6, data FROM later.messages")
        cut = shutil.copytree(first.parent, tmp_path / "cut")
    before = {file: file.read_bytes() for file in cut.iterdir()}
    assert numbers(cut) == ([0, 1, 2, 3], "")
    assert {file: file.read_bytes() for file in cut.iterdir()} == before


@pytest.mark.parametrize("storage", ["chunks", "SQLITE3"])
def test_topics_that_were_written_one_after_another_are_read_by_time(tmp_path, storage):
    messages, store = sorted(rgbd(range(80)), key=lambda item: item[0]), typestore(ros1=False)
    times = [message.header.stamp.sec * 10**9 + message.header.stamp.nanosec for _, message in messages]
    if storage == "SQLITE3":
        path = save(tmp_path / "a", messages, times=times)
    else:
        with (path := tmp_path / "a.mcap").open("wb") as file:
            (writer := Writer(file, chunk_size=50_000)).start()
            schemas = {topic: writer.register_schema(m.__msgtype__, "", b"") for topic, m in dict(messages).items()}
            channels = {topic: writer.register_channel(topic, "cdr", schema) for topic, schema in schemas.items()}
            for (topic, message), at in zip(messages, times, strict=True):
                writer.add_message(channels[topic], at, store.serialize_cdr(message, message.__msgtype__), at)
            writer.finish()
    assert numbers(path) == (list(range(80)), "")


@pytest.mark.parametrize("chunk", [0, 2, 5])
@pytest.mark.parametrize("offset", [0, 7, 26, 34, 41, 48, 3000])  # opcode, length, size, CRC, codec, length, data
def test_a_flipped_bit_in_an_mcap_costs_at_most_its_chunk(tmp_path, chunk, offset):
    chunks = record(path := tmp_path / "a.mcap")
    flip(path, chunks[chunk].chunk_start_offset + offset)
    found, skipped = numbers(path)
    assert (found, "damaged" in skipped) in [(list(range(6)), False), ([n for n in range(6) if n != chunk], True)]


def test_a_flipped_bit_in_the_index_costs_nothing(tmp_path):
    record(path := tmp_path / "a.mcap")
    whole = path.read_bytes()
    for offset in (whole.rindex(b"aligned_depth_to_color/image_raw") + 9, len(whole) - 25, len(whole) - 300, 2):
        path.write_bytes(whole)
        flip(path, offset)
        assert numbers(path) == (list(range(6)), "")


def test_chunks_after_a_damaged_one_are_read_without_an_index_too(tmp_path):
    chunks = record(path := tmp_path / "a.mcap")
    path.write_bytes(path.read_bytes()[: chunks[5].chunk_start_offset + 99])
    flip(path, chunks[1].chunk_start_offset + 3000)
    found, skipped = numbers(path)
    assert (found, "after 1 frames" in skipped, "cut off or damaged after 4" in skipped) == ([0, 2, 3, 4], True, True)


def test_a_damaged_chunk_of_a_ros_1_bag_costs_only_itself(tmp_path):
    path = save(tmp_path / "a.bag", rgbd(range(9)), compression="BZ2", chunk_bytes=10_000)
    flip(path, path.stat().st_size // 2)
    found, skipped = numbers(path)
    assert (len(found), found[-1], "damaged" in skipped) == (8, 8, True)


def test_a_split_ros_1_bag_whose_recorder_was_killed(tmp_path):
    (folder := tmp_path / "bags").mkdir()
    save(folder / "row_0.bag", rgbd(range(2)))
    data = save(tmp_path / "last.bag", rgbd(range(2, 5))).read_bytes()
    start = data.index(b"op=\5") - 8  # an open chunk has no length yet
    length_at = start + 4 + int.from_bytes(data[start : start + 4], "little")
    (folder / "row_1.bag.active").write_bytes(data[:length_at] + bytes(4) + data[length_at + 4 : -12_000])
    found, skipped = numbers(folder)
    assert (found, "cut off" in skipped) == ([0, 1, 2, 3], True)


@pytest.mark.parametrize("names", [("north", "south"), ("row_0", "row_1"), ("row_12", "row_13")])
def test_separate_recordings_in_a_folder_are_not_joined(tmp_path, names):
    for name in names:
        record(tmp_path / f"{name}.mcap", 1)
    with pytest.raises(InputError, match="several recordings"):
        read(tmp_path)


def test_a_folder_of_images_with_a_recording_in_it_stays_one(tmp_path):
    record(tmp_path / "row_0.mcap")
    (tmp_path / "a.ppm").write_bytes(b"P6 2 2 255\n" + bytes(12))
    with fastfruit.open(tmp_path) as source:
        assert [frame.color.shape for frame in source] == [(2, 2, 3)]
