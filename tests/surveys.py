"""Inputs for a survey, and readers of what it wrote."""

import csv
import json
import sys

import msgspec
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from fastfruit import Config
from fastfruit.survey.passes import plan
from fastfruit.survey.records import VERSION, CountedFruit, Pass, Quality

COMMAND = [sys.executable, "-m", "fastfruit", "survey"]


def table(out, name="fruits.csv"):
    with (out / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(out):
    return json.loads((out / "summary.json").read_text())


def finished(out):
    return len(list(out.glob("passes/[!.]*/pass.json")))


def store_row(out, name, fruits, **fields):
    """Stores a pass for a source of this name, as if it had been counted. `fruits` are (class, mm, metres along)."""
    if not (source := out.parent / f"{name}.mcap").exists():
        source.touch()
    (job,) = plan([source], Config(min_score=fields.pop("min_score", Config().min_score)), 2.5, out)
    counted = [
        CountedFruit(key, label, (along_m, 0, 1), along_m, size_mm, size_mm and 3.0, None, 9, 0.9, key, "")
        for key, (label, size_mm, along_m) in enumerate(fruits, 1)
    ]
    given = {"frames": 99, "tracked": True, "has_depth": True, "position_frame": "", "length_m": 9.0}
    given |= {"left_out": {}, "lost_frames": 0, "restarts": 0, "skipped": [], "pictures": [], "thumbnails": []}
    given |= {"stretch_m": (0, 10), "counted_by": VERSION, "quality": Quality(0, 0, 0, 0), "row": name}
    job.folder.mkdir(parents=True)
    (job.folder / "pass.json").write_bytes(msgspec.json.encode(Pass(fruits=counted, **given | fields)))
    return source.name


def apples(count, mean_mm=70, *, seed=0, label="apple", to_m=10):
    rng = np.random.default_rng(seed)
    sizes_mm, along_m = rng.normal(mean_mm, 0.09 * mean_mm, count), rng.uniform(0, to_m, count)
    return [(label, *own) for own in zip(sizes_mm.tolist(), along_m.tolist(), strict=True)]


def write_photo(path, color, taken=None, place=None):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = taken
    if place:
        parts = [(int(abs(deg)), int(abs(deg) * 60 % 60), round(abs(deg) * 3600 % 60, 4)) for deg in place]
        exif[IFD.GPSInfo] = {1: "NS"[place[0] < 0], 2: parts[0], 3: "EW"[place[1] < 0], 4: parts[1], 6: 212.5}
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(color[..., ::-1]).save(path, quality=95, exif=exif)
