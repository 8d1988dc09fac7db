"""Runs the ONNX files that Ultralytics exports: YOLO 8, 11 and 26 for detection, segmentation and pose, and RT-DETR."""

import ast
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import cv2
import msgspec
import numpy as np

from fastfruit._native import best_boxes
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.crops import KEYPOINTS
from fastfruit.detections import Masks
from fastfruit.detections.boxes import inside_image
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.inference.letterbox import Letterbox, fitting_scale, letterbox, scaled
from fastfruit.inference.network import Network
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.boxes import Boxes
from fastfruit.methods.learned.naming import Naming

# The defaults of Ultralytics' own predictor.
NMS_IOU, MAX_BOXES, PADDING_GREY, KEYPOINT_SEEN = 0.7, 300, 114, 0.5
_Side = Annotated[int, msgspec.Meta(gt=0, le=8192)]


class _Metadata(msgspec.Struct):
    task: Literal["detect", "segment", "pose"]
    names: dict[int, str | int]
    imgsz: tuple[_Side, _Side]
    head: str = ""
    stride: _Side = 32
    kpt_shape: tuple[int, Literal[2, 3]] = (0, 3)
    kpt_names: dict[int, list[str]] = {}


class _Found(NamedTuple):
    boxes: Array
    scores: Array
    class_ids: Array
    extras: Array  # each box's keypoints, or its weights of the prototypes
    prototypes: Array | None  # of masks: K×h×w, over the canvas
    letterbox: Letterbox


class Export:
    """The graph, and the layout of its outputs."""

    def __init__(self, path: Path, config: Config) -> None:
        self._path, self._min_score = path, config.min_score
        self._network = Network(path, [], "cpu", config.threads)
        self._notes = notes = _read_metadata(path, self._network.metadata)
        self.classes = tuple(str(name).strip().lower() for _, name in sorted(notes.names.items()))
        names, count = next(iter(notes.kpt_names.values()), []), notes.kpt_shape[0]
        unnamed = KEYPOINTS if count == len(KEYPOINTS) else tuple(map(str, range(count)))
        named = len(set(names)) == count and not "".join(names).isdigit()
        self.keypoint_names = tuple(name.strip().lower() for name in names) if named else unnamed

        node, *other_inputs = self._network.inputs
        if other_inputs or len(node.shape) != 4 or node.shape[1] != 3 or "float" not in node.type:
            raise InputError(f"{path}: its input is {node.shape}, not one colour image; export it again")
        self._dtype = np.float16 if "16" in node.type else np.float32
        self._batch = node.shape[0] if isinstance(node.shape[0], int) else 1
        # On a GPU, every new shape would cost a new engine.
        self._any_size = not isinstance(node.shape[2], int)
        accelerated = Network(path, [(self._batch, 3, *notes.imgsz)], config.device, config.threads)
        self._network, self.device = accelerated, accelerated.device
        self._any_size &= self.device == "cpu"
        self._is_detr = "RTDETR" in notes.head if notes.head else self._gives_fractions()
        self(np.zeros((*notes.imgsz, 3), np.uint8))  # an unknown layout shows now, and not in the first frame

    def _gives_fractions(self) -> bool:
        """Older exports do not name their head. Only RT-DETR's has a box within the unit square in every row."""
        table = self._network(np.zeros((self._batch, 3, *self._notes.imgsz), self._dtype))[0][0]
        return self._notes.task == "detect" and table.ndim == 2 and 0 < table[:, :4].min() <= table[:, :4].max() <= 1

    def __call__(self, color: Array) -> _Found:
        size, notes = (color.shape[1], color.shape[0]), self._notes
        room = notes.imgsz[1], notes.imgsz[0]
        scale = fitting_scale(size, room)
        if self._any_size and not self._is_detr:
            width, height = scaled(size, scale)
            room = width + (room[0] - width) % notes.stride, height + (room[1] - height) % notes.stride
        fitted = room if self._is_detr else scaled(size, scale)  # RT-DETR learns from stretched images
        box = letterbox(color, fitted, room, centred=True, grey=PADDING_GREY)
        images = cv2.dnn.blobFromImages([box.canvas] * self._batch, 1 / 255, swapRB=True)
        outputs = self._network(images.astype(self._dtype, copy=False))
        boxes, scores, class_ids, extras = self._decode(outputs)
        kept = np.isfinite(boxes).all(axis=1)
        boxes = inside_image((boxes[kept] - np.tile(box.corner, 2)) / np.tile(box.gains, 2), size)
        prototypes = outputs[1][0] if notes.task == "segment" and len(outputs) > 1 else None
        return _Found(boxes, scores[kept], class_ids[kept], extras[kept], prototypes, box)

    def _decode(self, outputs: list[Array]) -> tuple[Array, Array, Array, Array]:
        """Boxes, scores, classes and the columns after them, best first."""
        notes, table = self._notes, outputs[0][0].astype(np.float32, copy=False)
        masks = outputs[1].shape[1] if notes.task == "segment" and len(outputs) > 1 else 0
        extra, count = masks + notes.kpt_shape[0] * notes.kpt_shape[1], len(self.classes)
        is_list = table.ndim == 2 and table.shape[1] == 6 + extra and self._lists_detections(table)
        if self._is_detr and table.ndim == 2 and (is_list or table.shape[1] == 4 + count):
            table, is_list = _from_detr(table, notes.imgsz, has_classes=is_list), True
        if is_list:
            table = table[(table[:, 4] > self._min_score) & (table[:, 5] >= 0) & (table[:, 5] < count)]
            table = table[np.argsort(-table[:, 4], kind="stable")[:MAX_BOXES]]
            return table[:, :4], table[:, 4], table[:, 5].astype(int), table[:, 6:]
        if table.ndim != 2 or len(table) != 4 + count + extra:
            raise InputError(
                f"{self._path}: an output of shape {list(outputs[0].shape)} is no known layout for {notes.task} with "
                f"{count} classes; export it again with Ultralytics"
            )
        table = table[:, table[4 : 4 + count].max(axis=0) > self._min_score].T
        scores, class_ids = table[:, 4 : 4 + count].max(axis=1), table[:, 4 : 4 + count].argmax(axis=1)
        boxes = np.hstack([table[:, :2] - table[:, 2:4] / 2, table[:, :2] + table[:, 2:4] / 2])
        apart = boxes + (2 * max(notes.imgsz) * class_ids[:, None]).astype(np.float32)  # one class suppresses no other
        rows = best_boxes(apart, scores, NMS_IOU, MAX_BOXES)
        return boxes[rows], scores[rows], class_ids[rows], table[rows, 4 + count :]

    @staticmethod
    def _lists_detections(table: Array) -> bool:
        """A head without NMS, or with NMS built in, gives one row for each detection, with its class as a number."""
        return bool((table[:, 5] == table[:, 5].round()).all() and (table[:, 4] <= 1).all())


def _from_detr(table: Array, imgsz: tuple[int, int], *, has_classes: bool) -> Array:
    """Rows are a centre and a size as fractions; then a score and a class, or formerly each class's score."""
    centers, sizes = np.split(table[:, :4] * np.tile(imgsz[::-1], 2).astype(np.float32), 2, axis=1)
    rest = table[:, 4:] if has_classes else np.column_stack([table[:, 4:].max(axis=1), table[:, 4:].argmax(axis=1)])
    return np.hstack([centers - sizes / 2, centers + sizes / 2, rest]).astype(np.float32)


class Yolo:
    """The detector."""

    def __init__(self, export: Export, naming: Naming) -> None:
        self._export, self._from_classes, self.device = export, naming.from_classes, export.device
        grasp = {"grasp": "peduncle"} if "peduncle" in export.keypoint_names else {}
        self.crops = {label: msgspec.structs.replace(crop, **grasp) for label, crop in naming.crops.items()}

    def __call__(self, frame: Frame, pyramid: Pyramid) -> Boxes:
        found, names = self._export(frame.color), self._export.keypoint_names
        odds = self._from_classes[found.class_ids]
        kept = odds.any(axis=1)
        corners, extras = found.boxes[kept], found.extras[kept]
        boxes = Boxes(self.crops, corners, found.scores[kept], odds[kept])
        if found.prototypes is not None:
            return replace(boxes, masks=_masks(corners, extras, found.prototypes, found.letterbox))
        if not names:
            return boxes
        points = extras.reshape(len(corners), len(names), extras.shape[1] // len(names))
        seen = (points[..., 2:] >= KEYPOINT_SEEN).all(axis=2, keepdims=True)
        pixels = (points[..., :2] - found.letterbox.corner) / found.letterbox.gains - 0.5
        return replace(boxes, keypoint_names=names, keypoints=np.where(seen, pixels, np.nan))


def _masks(boxes: Array, weights: Array, prototypes: Array, box: Letterbox) -> Masks:
    """Each is a weighted sum of the prototypes, enlarged to the image's pixels inside its box."""
    cell_px = box.canvas.shape[1] / prototypes.shape[2]
    steps, corners, masks = np.divide(box.gains, cell_px), [], []
    for (x0, y0, x1, y1), own in zip(np.floor(boxes + 0.5).astype(int).tolist(), weights, strict=True):
        first = np.add((x0, y0), 0.5) * steps + np.divide(box.corner, cell_px) - 0.5
        left, top = first.clip(0, np.subtract(prototypes.shape[:0:-1], 1)).astype(int)
        right, bottom = (first + steps * (x1 - x0, y1 - y0) + 2).astype(int)
        logits = np.tensordot(own, prototypes[:, top:bottom, left:right], 1).astype(np.float32)
        from_box, flags = (
            np.column_stack([np.diag(steps), first - (left, top)]),
            cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        masks.append(cv2.warpAffine(logits, from_box, (x1 - x0, y1 - y0), None, flags, cv2.BORDER_REPLICATE) > 0)
        corners.append((x0, y0))
    return Masks.from_arrays(corners, masks)


def _read_metadata(path: Path, notes: dict[str, str]) -> _Metadata:
    def literal(text: str) -> Any:
        try:
            return ast.literal_eval(text[:200_000])
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return text

    try:
        return msgspec.convert(
            {key: literal(notes[key]) for key in _Metadata.__struct_fields__ if key in notes}, _Metadata
        )
    except msgspec.ValidationError as error:
        raise InputError(
            f"{path}: not a detection, segmentation or pose export of Ultralytics YOLO ({error}); "
            "for another detector, give its boxes to Pipeline.measure"
        ) from None
