"""Inputs whose answers are known."""

import json

import cv2
import msgspec
import numpy as np

from fastfruit import Camera, Frame, Result
from fastfruit.detections import OUTLINE_POINTS, Detections, Masks
from fastfruit.measure.sizing import measure

LAYOUTS = [np.s_[:, :], np.s_[::2, 1:], np.s_[:, ::3], np.s_[::-1, ::-1]]
CAMERA = Camera(640, 480, 600, 600, 319.5, 239.5)
WIDE_LENS = Camera(1280, 720, 660, 660, 631.0, 366.0, (-0.14, 0.06, 0.001, -0.0012, -0.008))


def sphere(center_m, diameter_mm, camera=CAMERA, background_m=0.0):
    """A sphere's exact depth, mask and outline."""
    center_m, radius_m = np.array(center_m, float), diameter_mm / 2000
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    rays = np.concatenate([camera.rays(pixels), np.ones((camera.height, camera.width, 1))], axis=-1)
    a, b = np.square(rays).sum(axis=-1), rays @ center_m
    discriminant = b**2 - a * (center_m @ center_m - radius_m**2)
    mask = discriminant > 0
    depth_m = np.where(mask, (b - np.sqrt(np.abs(discriminant))) / a, background_m).astype(np.float32)

    distance_m = np.linalg.norm(center_m)
    axis = center_m / distance_m
    right = np.cross([0, 1, 0], axis) / np.hypot(axis[0], axis[2])
    angles = np.linspace(0, 2 * np.pi, OUTLINE_POINTS, endpoint=False)[:, None]
    ring = np.cos(angles) * right + np.sin(angles) * np.cross(axis, right)
    return depth_m, mask, camera.project(axis + ring * np.tan(np.arcsin(radius_m / distance_m)))


def detection(mask, outline):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    masks = Masks.from_arrays([(x, y)], [mask[y : y + height, x : x + width]])
    return Detections(("apple",), np.zeros(1, int), np.ones(1), masks, outline[None].astype(np.float32))


def depth_frame(depth, camera=CAMERA):
    return Frame(np.zeros((*depth.shape, 3), np.uint8), depth, camera)


def write_set(folder, view, names=("a",), depth=True):
    """A set of one rendered view under several names, labelled with its exact truth."""
    frame = view.frame()
    (folder / "color").mkdir(parents=True)
    if depth:
        (folder / "depth").mkdir()
        (folder / "camera.json").write_bytes(msgspec.json.encode(view.camera))
    images, annotations = [], []
    for number, name in enumerate(names):
        (folder / f"color/{name}.png").write_bytes(cv2.imencode(".png", frame.color)[1].tobytes())
        if depth:
            (folder / f"depth/{name}.png").write_bytes(cv2.imencode(".png", frame.depth)[1].tobytes())
        images.append(
            {"id": number, "file_name": f"color/{name}.png", "width": view.camera.width, "height": view.camera.height}
        )
        for fruit in view.fruits:
            mask = (view.ids == fruit.id).astype(np.uint8)
            changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0))
            runs = {"size": mask.shape, "counts": np.diff([0, *changes, mask.size]).tolist()}
            label = {"image_id": number, "category_id": 1, "bbox": cv2.boundingRect(mask), "segmentation": runs}
            annotations += [label | {"diameter_mm": fruit.diameter_mm}] * (fruit.visible > 0.25)
    labels = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "apple"}]}
    (folder / "annotations.json").write_text(json.dumps(labels))
    return folder


def exact_result(frame, centers_m, diameter_mm=75, score=0.9):
    """The result that a perfect method would give for spheres, in the order given."""
    found = [sphere(center_m, diameter_mm, frame.camera)[1:] for center_m in centers_m]
    found = [detection(mask, outline) for mask, outline in found if mask.sum() > 200]
    masks = Masks.from_arrays([one.masks.boxes[0, :2] for one in found], [one.masks[0] for one in found])
    outlines = np.array([one.outlines[0] for one in found], np.float32).reshape(-1, OUTLINE_POINTS, 2)
    detections = Detections(("apple",), np.zeros(len(found), int), np.full(len(found), score), masks, outlines)
    return Result("test", "fused", frame.index, "", frame.stamp_ns, {}, detections, measure(frame, detections), {})


def spheres_frame(centers_m, diameter_mm=75, camera=CAMERA, background_m=2.0, **fields):
    depths_m = [sphere(center_m, diameter_mm, camera, np.inf)[0] for center_m in centers_m]
    depth_m = np.min([np.full((camera.height, camera.width), background_m, np.float32), *depths_m], axis=0)
    return Frame(np.zeros((*depth_m.shape, 3), np.uint8), depth_m, camera, **fields)


def write_drive(folder, view, lefts, width=320):
    """A set from a window that slides over a view."""
    frame, own = view.frame(), view.camera
    for kind, image in (("color", frame.color), ("depth", frame.depth)):
        (folder / kind).mkdir(parents=True)
        for index, left in enumerate(lefts):
            (folder / kind / f"{index}.png").write_bytes(
                cv2.imencode(".png", image[:, left : left + width])[1].tobytes()
            )
    (folder / "camera.json").write_bytes(
        msgspec.json.encode(Camera(width, own.height, own.fx, own.fy, width / 2, own.cy))
    )
    return folder
