import json

import cv2
import numpy as np
import pytest

from fastfruit import InputError
from fastfruit.formats.labels import load_labels
from fastfruit.sources.labelled import LabelledFrames

POLYGON = [20, 10, 60, 10, 60, 40, 20, 40]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (folder / name).write_bytes(cv2.imencode(".jpg", np.zeros((50, 100, 3), np.uint8))[1].tobytes())
        else:
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            (folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return folder


def coco(name="a.jpg", width=100, names=(), **label):
    return {
        "images": [{"id": 7, "file_name": name, "width": width, "height": 50}],
        "categories": [{"id": 1, "name": "unused"}, {"id": 3, "name": "Pear ", "keypoints": list(names)}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 30], **label}],
    }


def labelme(*shapes, width=100):
    shapes = [
        {"label": label, "shape_type": kind, "points": np.reshape(p, (-1, 2)).tolist()} for label, kind, p in shapes
    ]
    return {"shapes": shapes, "imagePath": "..\\old\\a.jpg", "imageWidth": width, "imageHeight": 50}


YOLO = {"data.yaml": "names: [unused, pear]", "images/train/a.JPG": None}
SETS = {
    "outlined": [
        {"annotations.json": coco(segmentation=[POLYGON]), "images/a.jpg": None},
        {"train/_annotations.coco.json": coco(segmentation=[POLYGON]), "train/a.jpg": None},
        YOLO | {"labels/train/a.txt": "1 0.2 0.2 0.6 0.2 0.6 0.8 0.2 0.8\n\n"},
        {"a.json": labelme(("pear", "polygon", POLYGON)), "a.jpg": None},
    ],
    "boxed": [
        {"annotations/instances_default.json": coco("C:\\x\\a.jpg"), "images/default/a.jpg": None},
        {"classes.txt": "unused\npear\n", "a.txt": "1 0.4 0.5 0.4 0.6", "a.jpg": None, "._a.jpg": ""},
        {"a.json": labelme(("Pear", "rectangle", [60, 40, 20, 10])), "a.jpg": None},
    ],
    "keypoints": [
        {"annotations.json": coco(names=["Top", "eye"], keypoints=[40, 10, 2, 1, 1, 2]), "a.jpg": None},
        YOLO
        | {"data.yaml": "names: {1: pear}\nkpt_shape: [6, 3]"}
        | {"labels/train/a.txt": "1 0.4 0.5 0.4 0.6 0 0 0 0.4 0.2 2" + " 0" * 12},
        {"a.json": labelme(("top", "point", [40, 10]), ("pear", "rectangle", [20, 10, 60, 40])), "a.jpg": None},
    ],
}


@pytest.mark.parametrize(("kind", "files"), [(kind, files) for kind, sets in SETS.items() for files in sets])
def test_every_format_gives_the_same_label(tmp_path, kind, files):
    labelled = load_labels(write(tmp_path, files))
    (picture,) = labelled.pictures
    (label,) = labelled.annotations[picture.id]
    assert (labelled.classes(), LabelledFrames(labelled).read(picture).color.shape) == (("pear",), (50, 100, 3))
    assert label.box == pytest.approx((20, 10, 60, 40))
    mask = label.mask(100, 50)
    assert mask.sum() == 1200 if kind == "outlined" else mask is None
    assert label.keypoints == ([0, 0, 0, 40, 10, 2] + [0] * 12 if kind == "keypoints" else None)


def test_an_overhanging_box_and_a_picture_without_fruit_are_ordinary(tmp_path):
    labelled = load_labels(
        write(
            tmp_path,
            YOLO | {"labels/train/a.txt": "1 0.97 0.5 0.1 0.2", "images/train/b.jpg": None, "images/test/c.jpg": None},
        )
    )
    assert [len(labelled.annotations[picture.id]) for picture in labelled.pictures] == [1, 0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"annotations.json": coco()}, "annotations.json.*a.jpg, which is not there"),
        ({"annotations.json": coco(width=200), "a.jpg": None}, "a.jpg: the labels are for 200×50"),
        ({"annotations.json": coco(bbox=[300, 10, 40, 30]), "a.jpg": None}, "another picture size"),
        (YOLO | {"labels/train/b.txt": "1 0.4 0.5 0.4 0.6"}, "b.txt: these labels have no picture"),
        (YOLO | {"labels/train/a.txt": "\n1 40 25 40 30"}, "a.txt, line 2.*not pixels"),
        (YOLO | {"labels/train/a.txt": "2 0.4 0.5 0.4 0.6"}, "class 2"),
        ({"a.json": labelme(width=200), "a.jpg": None}, "a.json: the labels are for 200×50"),
        ({"a.jpg": None}, "no labels were found"),
    ],
)
def test_a_fault_names_its_file(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        load_labels(write(tmp_path, files)).check_pictures()


def test_a_photos_tiles_stay_on_one_side_of_the_split(tmp_path):
    labels = coco() | {"images": [{**coco(f"{n}.jpg")["images"][0], "id": n, "group": n // 3} for n in range(60)]}
    rest, held = load_labels(
        write(tmp_path, {"annotations.json": labels} | {f"{n}.jpg": None for n in range(60)})
    ).split(0.1)
    assert (len(held.pictures), {p.group for p in rest.pictures} & {p.group for p in held.pictures}) == (6, set())
