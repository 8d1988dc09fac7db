"""Runs the ONNX files that Ultralytics YOLO exports: detection, segmentation and pose, of versions 8, 11 and 26."""

import ast
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError
from fastfruit.inference.network import Network
from fastfruit.methods.learned.given_boxes import GivenBoxes, inside_picture

# The defaults of Ultralytics' own predictor.
NMS_IOU, MAX_BOXES, PADDING_GREY, KEYPOINT_SEEN = 0.7, 300, 114, 0.5
_Side = Annotated[int, msgspec.Meta(gt=0, le=8192)]


class _Metadata(msgspec.Struct):
    task: Literal["detect", "segment", "pose"]
    names: dict[int, str | int]
    imgsz: tuple[_Side, _Side]
    stride: _Side = 32
    kpt_shape: tuple[int, Literal[2, 3]] = (0, 3)
    kpt_names: dict[int, list[str]] = {}


class Yolo:
    def __init__(self, path: Path, config: Config) -> None:
        self._path, self._min_score = path, config.min_score
        self._network = Network(path, [], "cpu", config.threads)
        self._notes = notes = _read_metadata(path, self._network.metadata)
        self.classes = tuple(str(name).strip().lower() for _, name in sorted(notes.names.items()))
        names, count = next(iter(notes.kpt_names.values()), []), notes.kpt_shape[0]
        unnamed = KEYPOINTS if count == len(KEYPOINTS) else tuple(map(str, range(count)))
        named = len(set(names)) == count and not "".join(names).isdigit()
        self._keypoint_names = tuple(name.strip().lower() for name in names) if named else unnamed
        self._wanted = np.array([not config.classes or name in config.classes for name in self.classes])

        node, *other_inputs = self._network.inputs
        if other_inputs or len(node.shape) != 4 or node.shape[1] != 3 or "float" not in node.type:
            raise InputError(f"{path}: its input is {node.shape}, not one colour picture; export it again")
        self._dtype = np.float16 if "16" in node.type else np.float32
        self._batch = node.shape[0] if isinstance(node.shape[0], int) else 1
        # On a GPU, every new shape would cost a new engine.
        self._any_size = not isinstance(node.shape[2], int)
        accelerated = Network(path, [(self._batch, 3, *notes.imgsz)], config.device, config.threads)
        self._network, self.device = accelerated, accelerated.device
        self._any_size &= self.device == "cpu"
        self(np.zeros((*notes.imgsz, 3), np.uint8))  # an unknown layout shows now, and not in the first frame

    def __call__(self, color: Array) -> GivenBoxes:
        size = color.shape[1], color.shape[0]
        images, corner, gains = self._letterbox(color)
        boxes, scores, class_ids, extras = self._decode(self._network(images))
        kept = self._wanted[class_ids] & np.isfinite(boxes).all(axis=1)
        boxes = inside_picture((boxes[kept] - np.tile(corner, 2)) / np.tile(gains, 2), size)
        found = GivenBoxes(self.classes, boxes, scores[kept], class_ids[kept])
        if self._notes.task != "pose":
            return found
        points = extras[kept].reshape(len(boxes), *self._notes.kpt_shape)
        seen = (points[..., 2:] >= KEYPOINT_SEEN).all(axis=2, keepdims=True)
        pixels = np.where(seen, (points[..., :2] - corner) / gains - 0.5, np.nan)
        return found._replace(keypoint_names=self._keypoint_names, keypoints=pixels)

    def _letterbox(self, color: Array) -> tuple[Array, Array, Array]:
        """The picture scaled and centred on grey; its corner there; and its scale along each axis."""
        size, room = np.array(color.shape[1::-1]), np.array(self._notes.imgsz[::-1])
        scaled = np.maximum(np.rint(size * (room / size).min()).astype(int), 1)
        padding = (room - scaled) % self._notes.stride if self._any_size else room - scaled
        (left, top), (right, bottom) = (padding // 2).tolist(), (padding - padding // 2).tolist()
        picture = cv2.resize(color, scaled.tolist())
        picture = cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
        images = cv2.dnn.blobFromImages([picture] * self._batch, 1 / 255, swapRB=True)
        return images.astype(self._dtype, copy=False), padding // 2, scaled / size

    def _decode(self, outputs: list[Array]) -> tuple[Array, Array, Array, Array]:
        """Boxes, scores, classes and the columns after them, best first."""
        notes, table = self._notes, outputs[0][0].astype(np.float32, copy=False)
        masks = outputs[1].shape[1] if notes.task == "segment" and len(outputs) > 1 else 0
        extra, count = masks + notes.kpt_shape[0] * notes.kpt_shape[1], len(self.classes)
        if table.ndim == 2 and table.shape[1] == 6 + extra and self._lists_detections(table):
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
        corners, sides = table[:, :2] - table[:, 2:4] / 2, table[:, 2:4]
        rectangles = np.hstack([corners, sides]).tolist()
        kept = cv2.dnn.NMSBoxesBatched(rectangles, scores.tolist(), class_ids.tolist(), 0, NMS_IOU)
        rows = np.array(kept, np.intp).ravel()[:MAX_BOXES]
        return np.hstack([corners, corners + sides])[rows], scores[rows], class_ids[rows], table[rows, 4 + count :]

    @staticmethod
    def _lists_detections(table: Array) -> bool:
        """A head without NMS, or with NMS built in, gives one row for each detection, with its class as a number."""
        return bool((table[:, 5] == table[:, 5].round()).all() and (table[:, 4] <= 1).all())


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
