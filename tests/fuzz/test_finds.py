"""What the fuzzer found, as changes to its samples; and input past the stated limits."""

import resource
import subprocess
import sys
from pathlib import Path

import parsers
import pytest
from parsers import SAMPLES, camera, coco, labelme, ros_image, settings, trajectory, yolo

from fastfruit import InputError
from fastfruit.formats.labels import load_labels

LONG_NAME = b"x" * 300


@pytest.mark.parametrize("parse", SAMPLES)
def test_the_fuzzers_samples_are_valid(parse, tmp_path):
    for sample in SAMPLES[parse]:
        parse(sample, tmp_path)
    with pytest.raises(InputError):
        parse(b"\xff\n\n", tmp_path)


@pytest.mark.parametrize(
    ("parse", "number", "old", "new", "cause"),
    [
        (trajectory, 0, b"1.5", b"1e999999", "line 3: the time"),
        (trajectory, 0, b"0.6", b"1e308", "line 4"),
        (yolo, 1, b"0.5 0.5 2", b"1e308 0.5 2", "fractions of the image"),
        (ros_image, 1, b"\4\4\20", b"\4\3\20", "come in pairs"),
        (camera, 1, b'"fx": 30', b'"fx": 1e308', "in pixels"),
        (coco, 0, b"a.png", LONG_NAME, "not there"),
        (coco, 0, b"2, 2, 11", b"2, 2, 1e9", "malformed"),
        (coco, 0, b'"width": 32', b'"width": 3200000000', "100 megapixels"),
    ],
    ids=lambda value: None if callable(value) else str(value)[:20],
)
def test_a_find_is_refused_with_its_cause(parse, number, old, new, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        parse(SAMPLES[parse][number].replace(old, new), tmp_path)


def test_a_labelme_path_that_is_too_long_falls_back_on_the_picture_beside_it(tmp_path):
    labelme(SAMPLES[labelme][0].replace(b"a.png", LONG_NAME), tmp_path)
    assert load_labels(tmp_path).pictures[0].file_name == "a.png"


def test_a_yolo_path_that_holds_no_set_is_not_searched(tmp_path):
    (folder := tmp_path / "set").mkdir()
    (tmp_path / "unrelated.txt").write_text("no labels")
    for name, data in {
        "data.yaml": b"names: [apple]\npath: ..",
        "a.txt": b"0 .5 .5 .2 .2",
        "a.png": parsers.PNG,
    }.items():
        (folder / name).write_bytes(data)
    assert [picture.file_name for picture in load_labels(folder).pictures] == ["a.png"]


def merges(count):
    return b"a0: &a0 {x: 1}\n" + b"".join(
        b"a%d: &a%d {<<: [*a%d, *a%d]}\n" % (n + 1, n + 1, n, n) for n in range(count)
    )


PAST_THE_LIMITS = [
    (camera, b'{"a":' + b"[" * 400_000, "nested too deeply"),
    (camera, b"a: " + b"[" * 400_000, "nested too deeply"),
    (settings, b"a = " + b"[" * 400_000, "nested too deeply"),
    (coco, b'{"a":' + b"[" * 400_000, "nested too deeply"),
    (camera, merges(45), "merge"),
    (camera, b"a: &a [1]\nk: [" + b"*a, " * 200_000 + b"]", "100 aliases"),
    (camera, b" " * 1_000_001, "over 1 MB"),
    (yolo, b"names: [apple]\n\n" + b"0 .5 .5 .2 .2\n" * 5001, "over 5000 labels"),
]


@pytest.mark.parametrize(("parse", "data", "cause"), PAST_THE_LIMITS, ids=lambda value: str(value)[:20])
def test_input_past_a_limit_is_refused_under_a_memory_cap(parse, data, cause, tmp_path):
    in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + 100_000_000, limits[1]))
    try:
        with pytest.raises(InputError, match=cause):
            parse(data, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


@pytest.mark.full
@pytest.mark.parametrize("parse", SAMPLES)
def test_a_short_fuzz_finds_nothing(parse, tmp_path):
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), parse.__name__, "5"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
