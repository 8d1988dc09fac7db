import base64
import json

import cv2
import numpy as np
import pytest

from fastfruit import InputError
from fastfruit.formats.class_names import crop_in
from fastfruit.formats.labels import load_labels
from fastfruit.sources.labelled import LabelledFrames

POLYGON = [20, 10, 60, 10, 60, 40, 20, 40]


def write(folder, files, encoding="utf-8-sig"):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (folder / name).write_bytes(cv2.imencode(".jpg", np.zeros((50, 100, 3), np.uint8))[1].tobytes())
        else:
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            (folder / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    return folder


def coco(name="a.jpg", width=100, names=(), **label):
    return {
        "images": [{"id": 7, "file_name": name, "width": width, "height": 50}],
        "categories": [{"id": 1, "name": "unused"}, {"id": 3, "name": "Pear ", "keypoints": list(names)}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 30], **label}],
    }


def labelme(*shapes, width=100, **more):
    shapes = [
        {"label": label, "shape_type": kind, "points": np.reshape(p, (-1, 2)).tolist()} | more
        for label, kind, p in shapes
    ]
    return {"shapes": shapes, "imagePath": "..\\old\\a.jpg", "imageWidth": width, "imageHeight": 50}


def cvat(shapes):
    return f'<annotations><image id="0" name="a.jpg" width="100" height="50">{shapes}</image></annotations>'


def voc(shape, name="old.jpg"):
    size = "<size><width>100</width><height>50</height></size>"
    return f"<annotation><filename>{name}</filename>{size}<object><name>pear</name>{shape}</object></annotation>"


def studio(*values, **task):
    results = [{"id": "r", "value": value} for value in values]
    return [{"annotations": [{"result": results}], "data": {"image": "/data/upload/1/0a1b2c3d-a.jpg"}} | task]


def brush():
    """As Label Studio packs a mask's runs."""
    runs = [(4080, 0), *[(160, 255), (240, 0)] * 29, (160, 255), (4160, 0)]
    bits = f"{20_000:032b}00111" + "1111" * 4 + "".join(f"100{length - 1:016b}{value:08b}" for length, value in runs)
    return [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]


PNG_MASK = base64.b64encode(cv2.imencode(".png", np.ones((30, 40), np.uint8))[1]).decode()
RUNS = {"size": [50, 100], "counts": [1010, *[30, 20] * 39, 30, 2010]}
BNDBOX = "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60.0</xmax><ymax>40</ymax></bndbox>"
CVAT_BOX = '<box label="pear" xtl="20" ytl="10" xbr="60" ybr="40" frame="0"/>'
PERCENTS = {"x": 20, "y": 20, "width": 40, "height": 60}
YOLO = {"data.yaml": "names: [unused, pear]", "images/train/a.JPG": None}
SETS = {
    "outlined": [
        {"annotations.json": coco(segmentation=[POLYGON]), "images/a.jpg": None},
        {"train/_annotations.coco.json": coco(segmentation=[POLYGON]), "train/a.jpg": None},
        YOLO | {"labels/train/a.txt": "1 0.2 0.2 0.6 0.2 0.6 0.8 0.2 0.8\n\n"},
        {"a.json": labelme(("pear", "polygon", POLYGON)), "a.jpg": None},
        {"a.json": labelme(("pear", "mask", [20, 10, 59, 39]), mask=PNG_MASK), "a.jpg": None},
        {"annotations.json": coco(segmentation=RUNS, iscrowd=1, attributes={"occluded": False}), "a.jpg": None},
        {"annotations.xml": cvat('<polygon label="pear" points="20,10;60,10;60,40;20,40"/>'), "images/a.jpg": None},
        {"a.xml": cvat('<mask label="pear" rle="0, 1200" left="20" top="10" width="40" height="30"/>'), "a.jpg": None},
        {"a.xml": voc("<polygon>" + "<pt><x>%d</x><y>%d</y></pt>" * 4 % (*POLYGON,) + "</polygon>"), "a.jpg": None},
        {"p.json": studio({"points": [[20, 20], [60, 20], [60, 80], [20, 80]]}, {"labels": ["pear"]}), "a.jpg": None},
        {"p.json": studio({"rle": brush(), "brushlabels": ["pear"]}), "images/0a1b2c3d-a.jpg": None},
    ],
    "boxed": [
        {"a.json": labelme(("pear", "oriented_rectangle", [20, 25, 35, 10, 60, 25, 45, 40])), "a.jpg": None},
        {"annotations.json": coco(bbox=[25, 5, 30, 40], attributes={"rotation": 90}), "a.jpg": None},
        {"annotations/instances_row_3.json": coco(width=None), "images/row_3/a.jpg": None},
        {
            "annotations.xml": cvat('<box label="pear" xtl="25" ytl="5" xbr="55" ybr="45" rotation="90"/>'),
            "a.jpg": None,
        },
        {
            "a.xml": f'<annotations><track label="pear">{CVAT_BOX}</track></annotations>',
            "images/frame_000000.jpg": None,
        },
        {"Annotations/a.xml": voc(BNDBOX), "JPEGImages/a.jpg": None},
        {"b.xml": voc(BNDBOX, "a.jpg"), "a.jpg": None, "classes.txt": "pear"},
        {"p.JSON": studio(PERCENTS | {"rectanglelabels": ["pear"]}), "a.jpg": None},
        {
            "p.json": studio({"x": 60, "y": 20, "width": 30, "height": 80, "rotation": 90, "labels": ["pear"]}),
            "a.jpg": None,
        },
        {
            "p.json": [{"image": "s3://b/a.jpg", "annotation_id": 1, "l": [PERCENTS | {"labels": ["pear"]}]}],
            "a.jpg": None,
        },
        YOLO | {"labels/train/a.txt": "1 0.4 0.5 0.4 0.6 17", "Row 3.txt": "data/images/train/a.JPG"},
        YOLO | {"labels/train/a.txt": "1 0.2 0.5 0.35 0.2 0.6 0.5 0.45 0.8"},
        {"train/_darknet.labels": "unused\npear", "train/test.txt": "1 0.4 0.5 0.4 0.6", "train/test.jpg": None},
        {"annotations/instances_default.json": coco("C:\\x\\a.jpg"), "images/default/a.jpg": None},
        {"classes.txt": "unused\npear\n", "a.txt": "1 0.4 0.5 0.4 0.6", "a.jpg": None, "._a.jpg": ""},
        {"a.json": labelme(("Pear", "rectangle", [60, 40, 20, 10])), "a.jpg": None},
    ],
    "keypoints": [
        {
            "a.xml": cvat(f'{CVAT_BOX}<skeleton label="p"><points label="top" points="40,10"/></skeleton>'),
            "a.jpg": None,
        },
        {"annotations.json": coco(names=["Top", "eye"], keypoints=[40, 10, 2, 1, 1, 2]), "a.jpg": None},
        YOLO
        | {"data.yaml": "names: {1: pear}\nkpt_shape: [6, 3]"}
        | {"labels/train/a.txt": "1 0.4 0.5 0.4 0.6 0 0 0 0.4 0.2 2" + " 0" * 12},
        {"a.json": labelme(("top", "point", [40, 10]), ("pear", "rectangle", [20, 10, 60, 40])), "a.jpg": None},
    ],
}


@pytest.mark.parametrize(("kind", "files"), [(kind, files) for kind, sets in SETS.items() for files in sets])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_format_gives_the_same_label(tmp_path, kind, files, encoding):
    labelled = load_labels(write(tmp_path, files, encoding))
    (picture,) = labelled.pictures
    (label,) = labelled.annotations[picture.id]
    assert (labelled.classes(), LabelledFrames(labelled).read(picture).color.shape) == (("pear",), (50, 100, 3))
    assert (label.box, label.iscrowd) == (pytest.approx((20, 10, 60, 40)), 0)
    mask = label.mask(100, 50)
    assert mask.sum() == mask[10:40, 20:60].sum() == 1200 if kind == "outlined" else mask is None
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
        ({"annotations.json": coco(bbox=[300, 10, 40, 30]), "a.jpg": None}, "another image size"),
        (YOLO | {"labels/train/b.txt": "1 0.4 0.5 0.4 0.6"}, "b.txt: these labels have no image"),
        (YOLO | {"labels/train/a.txt": "\n1 40 25 40 30"}, "a.txt, line 2.*not pixels"),
        (YOLO | {"labels/train/a.txt": "2 0.4 0.5 0.4 0.6"}, "class 2"),
        ({"a.json": labelme(width=200), "a.jpg": None}, "a.json: the labels are for 200×50"),
        ({"a.json": labelme(("pear", "line", [1, 1, 9, 9])), "a.jpg": None}, r"no label is a box.*1 line shapes"),
        ({"a.xml": voc(BNDBOX.replace("20", "left")), "a.jpg": None}, "a.xml: not a valid Pascal VOC file"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]>' + voc(BNDBOX), "a.jpg": None}, "XML entities"),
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


@pytest.mark.parametrize(
    "files",
    [
        {"a.xml": cvat('<ellipse label="pear" cx="40" cy="25" rx="15" ry="20" rotation="90"/>')},
        {"p.json": studio({"x": 40, "y": 50, "radiusX": 20, "radiusY": 30, "ellipselabels": ["pear"]})},
    ],
)
def test_an_ellipse_is_an_outline(tmp_path, files):
    (label,) = load_labels(write(tmp_path, files | {"a.jpg": None})).annotations[0]
    assert label.box == pytest.approx((20, 10, 60, 40))
    assert label.mask(100, 50).sum() == pytest.approx(np.pi * 20 * 15, rel=0.02)


def test_what_is_left_out_is_counted_aloud(tmp_path, caplog):
    shapes = [
        ("pear", "rectangle", [20, 10, 60, 40]),
        ("eye", "point", [30, 30]),
        *[("twig", "linestrip", POLYGON)] * 2,
    ]
    assert load_labels(write(tmp_path, {"a.json": labelme(*shapes), "a.jpg": None, "b.jpg": None})).counts() == {
        "pear": 1
    }
    assert "left out: 2 linestrip shapes, 1 points named 'eye', 1 images without labels" in caplog.text


def test_a_true_crowd_stays_one(tmp_path):
    labels = coco(segmentation=RUNS, iscrowd=1)
    labels["annotations"] += coco(bbox=[70, 5, 9, 9])["annotations"]
    found = load_labels(write(tmp_path, {"annotations.json": labels, "a.jpg": None})).annotations[0]
    assert [label.iscrowd for label in found] == [1, 0]


@pytest.mark.parametrize(
    "files",
    [
        {"obj.names": "pear", "Validation.txt": "data/obj_Validation_data/b.jpg", "Train.txt": "data/a.jpg"}
        | {"obj_Train_data/a.jpg": None, "obj_Train_data/a.txt": ""}
        | {"obj_Validation_data/b.jpg": None, "obj_Validation_data/b.txt": ""},
        {"annotations/instances_Train.json": coco(), "annotations/instances_val2017.json": coco("b.jpg")}
        | {"annotations/captions_Train.json": "{}", "images/a.jpg": None, "images/b.jpg": None},
        {f"Annotations/{name}.xml": voc(BNDBOX) for name in "ab"}
        | {"JPEGImages/a.jpg": None, "JPEGImages/b.jpg": None, "ImageSets/Main/Test.txt": "b"}
        | {"ImageSets/Main/trainval.txt": "a\nb"},
        {"annotations.xml": '<annotations><image name="a.jpg"/><image name="b.jpg" subset="Test"/></annotations>'}
        | {"images/a.jpg": None, "images/Test/b.jpg": None},
    ],
)
def test_subsets_are_known_by_any_tools_names(tmp_path, files):
    labelled = load_labels(write(tmp_path, files))
    held = labelled.parts("val", "validation", "test").pictures
    assert (len(labelled.pictures), [picture.file_name[-5:] for picture in held]) == (2, ["b.jpg"])


@pytest.mark.parametrize(
    ("crop", "names", "others"),
    [
        ("apple", "apples, rotten_apple, apple-fuji 2, freshapples", "pineapple, apple_leaf, not apple, pear"),
        ("tomato", "cherry tomatoes, tomato (green)", "tomato stem"),
        ("orange", "ripe orange", "orange pepper, orange ball"),
        ("strawberry", "unripe strawberries", "straw"),
    ],
)
def test_a_class_with_the_crops_name_as_a_word_is_that_crop(crop, names, others):
    assert {crop_in(name, [crop]) for name in names.split(", ")} == {crop}
    assert {crop_in(name, [crop]) for name in others.split(", ")} == {None}
