import json
import shutil
from dataclasses import replace
from datetime import date

import cv2
import numpy as np
import pytest
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import IFD, Base
from support import write_drive
from surveys import summary, table, write_photo

import fastfruit
from fastfruit.formats.exif import Taken, read_taken
from fastfruit.measure.sizing import Measurements
from fastfruit.outputs.csv_rows import CsvRows
from fastfruit.runtime import Runtime

NAMES = ["=tree 1.jpg", "IMG_2.JPG", "IMG_2.jpeg", "Süd_20260714.jpg"]


@pytest.fixture
def photos(view, tmp_path):
    color, folder = view.color, tmp_path / "phone"
    write_photo(folder / NAMES[0], color, "2026:07:12 09:30:05", (-39.6, 176.85))
    write_photo(folder / NAMES[1], color[::-1], "2026:07:12 09:31:00", (-39.6001, 176.8502))
    write_photo(folder / NAMES[2], np.full_like(color, 90), "2026:07:13 10:00:00", (-39.6002, 176.8501))
    write_photo(folder / NAMES[3], color[:, ::-1])
    return folder


def test_each_photo_has_its_name_date_place_and_count(cli, photos, tmp_path, page):
    (photos / "torn.jpg").write_bytes(b"half")
    cli("survey", photos, "--out", "s")
    lines, fruits = table(tmp_path / "s", "photos.csv"), table(tmp_path / "s")
    assert [line["file"] for line in lines] == ["'=tree 1.jpg", *NAMES[1:], "torn.jpg"]
    assert [line["date"] for line in lines] == ["2026-07-12", "2026-07-12", "2026-07-13", "2026-07-14", ""]
    first = [lines[0][key] for key in ("time", "latitude", "longitude", "altitude_m")]
    assert first == ["09:30:05", "-39.6000000", "176.8500000", "212.5"]
    counts = [sum(fruit["file"] == line["file"] for fruit in fruits) for line in lines[:4]]
    assert [line["count"] for line in lines] == [*map(str, counts), ""]
    assert (counts[0] > 5, counts[2], sum(counts)) == (True, 0, len(fruits))

    features = json.loads((tmp_path / "s/photos.geojson").read_text())["features"]
    assert features[1]["geometry"] == {"type": "Point", "coordinates": [176.8502, -39.6001]}
    assert [(f["properties"]["file"], f["properties"]["count"]) for f in features] == [
        *zip(NAMES[:3], counts, strict=False)
    ]
    page.goto((tmp_path / "s/report.html").as_uri())
    (x0, y0), (x1, y1), _ = page.evaluate(
        "[...document.querySelectorAll('#map circle')].map(c => [c.cx.baseVal.value, c.cy.baseVal.value])"
    )
    assert (x1 - x0) / (y1 - y0) == pytest.approx(2 * np.cos(np.radians(39.6)), rel=0.01)  # east is right, north up
    assert "from 12 July 2026 to 14 July 2026" in page.inner_text("body")


def test_files_of_photos_go_when_the_photos_do(cli, photos, row, tmp_path):
    cli("survey", photos, "--out", "s")
    cli("survey", row, "--out", "s")
    assert not (tmp_path / "s/photos.geojson").exists()


def test_sizes_without_depth_reach_every_output(cli, photos, tmp_path, monkeypatch):
    def by_pixels(frame, detections):
        sizes_mm, none = 2.6 * np.sqrt(detections.whole_areas / np.pi), Measurements.none(len(detections), "")
        return replace(none, diameters_mm=sizes_mm, diameter_sds_mm=sizes_mm / 10, unmeasured=[None] * len(detections))

    monkeypatch.setattr("fastfruit.pipeline.measure", by_pixels)
    flags = "--weight", "0.0005,3", "--tree-spacing-m", 1, "--row-spacing-m", 4, "--trees-per-photo", 2
    status, text, _ = cli("survey", photos, "--out", "s", *flags)
    fruits, lines, (figures,) = (table(tmp_path / "s", name) for name in ("fruits.csv", "photos.csv", "rows.csv"))
    assert (status, "neither sized" in text, figures["sized"]) == (0, False, str(len(fruits)))
    own_mm = [float(fruit["diameter_mm"]) for fruit in fruits if fruit["file"] == NAMES[1]]
    assert float(lines[1]["mean_mm"]) == pytest.approx(np.mean(own_mm), abs=0.051)
    assert float(figures["per_tree"]) == pytest.approx(len(fruits) / 8, abs=0.051)
    assert float(figures["t_per_ha"]) == pytest.approx(10 * float(figures["kg"]) / 32, abs=0.1)
    assert json.loads((tmp_path / "s/photos.geojson").read_text())["features"][1]["properties"]["mean_mm"] > 50
    days = json.loads(cli("growth", "s", "--json")[1])["classes"]["apple"]["dates"]
    assert ([day["date"] for day in days], sum(day["sized"] for day in days)) == (
        ["2026-07-12", "2026-07-14"],
        len(fruits),
    )


@pytest.mark.parametrize("drive", [False, True])
def test_a_folders_name_does_not_change_its_count(cli, view, tmp_path, drive):
    if drive:
        shutil.rmtree(write_drive(tmp_path / "set", view, range(0, 321, 40)) / "depth")
        (tmp_path / "set/camera.json").unlink()
    else:
        (tmp_path / "set/color").mkdir(parents=True)
        for number, color in enumerate([view.color, view.color[::-1, :500], view.color[:400, ::-1]]):
            cv2.imwrite(str(tmp_path / f"set/color/{number}.png"), color)
    shutil.copytree(tmp_path / "set/color", tmp_path / "copy")
    _, text, _ = cli("survey", "set/color", "copy", "--out", "s", "--threads", 1)
    named, copy = summary(tmp_path / "s")["rows"]
    assert (named["counted"], named["tracked"], copy["tracked"], "anew" in text) == (
        copy["counted"],
        drive,
        drive,
        False,
    )


def test_real_photos_count_alike_under_any_name(cli, data, tmp_path):
    for folder in ("set/color", "copy"):
        (tmp_path / folder).mkdir(parents=True)
        for path in sorted((data / "eval/apples-close/color").iterdir())[:10]:
            shutil.copy(path, tmp_path / folder)
    cli("survey", "set/color", "copy", "--out", "s", "--threads", 1)
    named, copy = summary(tmp_path / "s")["rows"]
    assert (named["counted"], named["warnings"]) == (copy["counted"], copy["warnings"])


@pytest.mark.parametrize(
    ("moment", "gps"),
    [
        ("0000:00:00 00:00:00", {1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)}),
        ("    :  :     :  :  ", {1: "N", 2: (TiffImagePlugin.IFDRational(0, 0),) * 3, 3: "E", 4: (9, 0, 0)}),
        ("2026:13:45 10:00:00", {1: "N", 2: (46, 0, 0), 3: "E", 4: (9, 0, 0), 9: "V"}),
        ("", {2: (46, 0, 0), 4: (9, 0, 0)}),
    ],
)
def test_a_camera_without_a_clock_or_a_fix_gives_nothing(tmp_path, moment, gps):
    exif = Image.Exif()
    exif[Base.DateTime], exif[IFD.GPSInfo] = moment, gps
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert read_taken(tmp_path / "a.jpg") == Taken()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".heic"])
def test_each_format_gives_its_date_and_place(tmp_path, suffix):
    if suffix == ".heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    write_photo(
        path := tmp_path / f"2020-01-01{suffix}",
        np.zeros((16, 16, 3), np.uint8),
        "2026:07:12 09:30:05",
        (46.5, -120.25),
    )
    assert read_taken(path) == (date(2026, 7, 12), "09:30:05", 46.5, -120.25, 212.5)


def test_a_run_writes_a_line_for_each_fruit_and_each_photo(photos, row, pipeline, tmp_path):
    with fastfruit.open(photos) as phone, fastfruit.open(row / "color/0.png") as with_depth:
        runtime = Runtime(2)
        for source in (phone, with_depth):
            runtime.add(source, pipeline)
        runtime.run([CsvRows(tmp_path / "out", [phone, with_depth])])
    fruits, lines = table(tmp_path / "out"), {line["file"]: line for line in table(tmp_path / "out", "photos.csv")}
    assert {*lines} == {"'=tree 1.jpg", *NAMES[1:], "0.png"}
    assert (lines[NAMES[2]]["count"], lines[NAMES[2]]["date"], lines[NAMES[2]]["latitude"]) == (
        "0",
        "2026-07-13",
        "-39.6002000",
    )
    assert sum(int(line["count"]) for line in lines.values()) == len(fruits)
    sized = [fruit for fruit in fruits if fruit["diameter_mm"]]
    assert float(lines["0.png"]["mean_mm"]) == pytest.approx(
        np.mean([float(f["diameter_mm"]) for f in sized]), abs=0.051
    )
    assert all(0.7 < float(fruit["z_m"]) < 1.3 for fruit in sized)
