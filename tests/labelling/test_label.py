import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import write_set

from fastfruit import Camera, Frame
from fastfruit.formats.labels import Annotation, Picture, load_labels
from fastfruit.formats.labels.runs import from_polygons
from fastfruit.formats.patch import Patch
from fastfruit.labelling.choosing import choose_frames
from fastfruit.labelling.merging import merged, polygons
from fastfruit.scenes import orchard


@pytest.fixture(scope="module")
def small():
    return orchard(3, distance_m=0.7, length_m=1.2).render(Camera(320, 240, 400, 400, 159.5, 119.5))


def test_photos_get_labels_that_match_the_truth_and_are_never_overwritten(cli, tmp_path, small):
    (tmp_path / "photos").mkdir()
    for name in ("Äpfel 1.png", "Äpfel 1.jpg"):
        (tmp_path / "photos" / name).write_bytes(cv2.imencode(name[-4:], small.color)[1].tobytes())
    assert cli("label", "photos", "--out", "set")[0] == 0
    labelled = load_labels(tmp_path / "set")
    labelled.check_pictures()
    assert (labelled.classes(), len({picture.file_name for picture in labelled.pictures})) == (("apple",), 2)
    masks = [label.mask(320, 240) > 0 for label in labelled.annotations[0]]
    for truth in (small.ids == fruit.id for fruit in small.fruits if fruit.visible > 0.9):
        assert max((mask & truth).sum() / (mask | truth).sum() for mask in masks) > 0.85
    status, _, errors = cli("label", "photos", "--out", "set")
    assert (status, "not an empty folder" in errors) == (2, True)


def test_a_labelled_set_keeps_its_labels_and_gains_the_missing_one(cli, tmp_path, small):
    path = write_set(tmp_path / "row", small) / "annotations.json"
    coco = json.loads(path.read_text())
    coco["annotations"].remove(
        missing := max(coco["annotations"], key=lambda label: label["bbox"][2] * label["bbox"][3])
    )
    path.write_text(json.dumps(coco))
    assert cli("label", "row", "--out", "set")[0] == 0
    labels = load_labels(tmp_path / "set").annotations[0]
    kept = [(list(label.bbox), label.diameter_mm) for label in labels if label.score is None]
    assert kept == [(label["bbox"], label["diameter_mm"]) for label in coco["annotations"]]
    assert any(np.allclose(label.bbox, missing["bbox"], atol=4) for label in labels if label.score)


def test_old_classes_keep_their_names_whatever_their_numbers(cli, tmp_path, small):
    for part in ("images", "labels"):
        (tmp_path / "yolo" / part).mkdir(parents=True)
    cv2.imwrite("yolo/images/a.png", small.color)
    (tmp_path / "yolo/labels/a.txt").write_text("1 0.02 0.02 0.03 0.03\n")
    (tmp_path / "yolo/data.yaml").write_text("names: {1: bud}\n")
    assert cli("label", "yolo", "--crop", "apple", "--out", "set")[0] == 0
    labelled = load_labels(tmp_path / "set")
    named = {(labelled.names[label.category_id], label.score is None) for label in labelled.annotations[0]}
    assert named == {("bud", True), ("apple", False)}


def test_a_cultivar_as_an_images_class_loses_no_image_and_a_bad_mask_stops_it_at_once(cli, tmp_path, small):
    path = write_set(tmp_path / "row", small) / "annotations.json"
    coco = json.loads(path.read_text())
    coco["images"][0]["class"] = "Fuji"
    path.write_text(json.dumps(coco))
    assert cli("label", "row", "--out", "set")[1].startswith("1 images")
    coco["annotations"][0]["segmentation"]["counts"] = [5, 999999]
    path.write_text(json.dumps(coco))
    assert (cli("label", "row", "--out", "bad")[0], (tmp_path / "bad").exists()) == (2, False)


def test_a_video_gives_only_its_distinct_frames(cli, tmp_path, small):
    writer = cv2.VideoWriter("row.avi", cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
    for color in [small.color] * 5 + [small.color[::-1, ::-1].copy()] * 5 + [small.color] * 5:
        writer.write(color)
    writer.release()
    assert cli("label", "row.avi", "--out", "set")[0] == 0
    assert len(load_labels(tmp_path / "set").pictures) == 2


def test_of_like_frames_the_least_certain_is_chosen(small):
    def seen(index, color, score):
        return Frame(color, index=index), SimpleNamespace(detections=SimpleNamespace(scores=np.array([score])))

    other = small.color[::-1].copy()
    results = [seen(0, small.color, 0.9), seen(1, small.color // 2, 0.5), seen(2, other, 0.8), seen(3, other, 0.99)]
    assert (choose_frames(results, 5), choose_frames(results, 1)) == ({1, 2}, {1})


@pytest.mark.parametrize(("boxes", "count"), [([(10, 10, 50, 50)], 1), ([(10, 10, 28, 50), (32, 10, 50, 50)], 2)])
def test_the_parts_of_a_divided_fruit_are_joined_but_two_fruit_are_not(boxes, count):
    picture = Picture(0, "a.jpg", 100, 100)
    parts = [
        Annotation.of_points(picture, 0, np.array([(x, 10), (x + 18, 10), (x + 18, 50), (x, 50)]), outlined=True)
        for x in (10, 32)
    ]
    fruits = [SimpleNamespace(label="apple", score=0.9, box=box) for box in boxes]
    labels = merged(picture, parts, fruits, {"apple": 0})
    assert len(labels) == count
    assert sum(label.mask(100, 100).sum() for label in labels) == 2 * 18 * 40


def test_a_polygon_covers_its_mask():
    mask = cv2.circle(np.zeros((31, 31), np.uint8), (15, 15), 15, 1, -1).view(bool)
    back = from_polygons(polygons(Patch(20, 7, mask)), 99, 99).within(20, 7, 51, 38)
    assert (back & mask).sum() / (back | mask).sum() > 0.96


@pytest.mark.full
def test_cvats_and_label_studios_own_importers_open_it(cli, tmp_path, small):
    cv2.imwrite("a.png", small.color)
    assert cli("label", "a.png", "--out", "set")[0] == 0
    count = len(load_labels(tmp_path / "set").annotations[0])
    here = Path(__file__).parent
    command = [here.parents[1] / ".venv-importers/bin/python", here / "importers.py", tmp_path / "set/annotations.json"]
    assert count > 0
    assert subprocess.check_output(command, text=True).splitlines()[-1] == f"{count} {count}"


@pytest.mark.full
def test_examples_teach_a_new_crop(cli, tmp_path, small):
    path = write_set(tmp_path / "examples", small, "ab") / "annotations.json"
    path.write_text(path.read_text().replace('"apple"', '"quince"'))
    cv2.imwrite("a.png", small.color)
    assert cli("label", "a.png", "--examples", "examples", "--minutes", 0.1, "--out", "set")[0] == 0
    assert load_labels(tmp_path / "set").classes() == ("quince",)
