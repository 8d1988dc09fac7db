"""The learned pipeline's peer, and the changing frames that both are timed on."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from fastfruit import Camera, Frame


def yolo_forward_pass(name: str) -> Callable[[Frame], Callable[[], object]]:
    """Untrained weights time the same. The input is prepared outside the timed call."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", ORT_DISABLE_TELEMETRY="1")
    import onnxruntime
    from ultralytics import YOLO

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        path = _export(YOLO(f"{name}.yaml"), Path(scratch))
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def prepare(frame: Frame) -> Callable[[], object]:
        images = cv2.dnn.blobFromImage(frame.color, 1 / 255, (640, 480), swapRB=True)
        return lambda: session.run(None, {"images": images})

    return prepare


def _export(model: object, folder: Path) -> str:
    """Ultralytics writes into the working directory."""
    before = Path.cwd()
    os.chdir(folder)
    try:
        return str(folder / model.export(format="onnx", imgsz=(480, 640)))
    finally:
        os.chdir(before)


def views(frame: Frame, size: tuple[int, int], rng: np.random.Generator) -> Iterator[Frame]:
    """The frame scaled until it just covers `size`, then cropped at changing places."""
    camera, (width, height) = frame.camera, size
    scale = 1.02 * max(width / camera.width, height / camera.height)
    color = cv2.resize(frame.color, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(frame.depth, color.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    cx, cy = (camera.cx + 0.5) * scale - 0.5, (camera.cy + 0.5) * scale - 0.5
    while True:
        x = int(np.clip(cx - width * rng.uniform(0.25, 0.75), 0, color.shape[1] - width))
        y = int(np.clip(cy - height * rng.uniform(0.25, 0.75), 0, color.shape[0] - height))
        window = np.s_[y : y + height, x : x + width]
        cropped = Camera(width, height, camera.fx * scale, camera.fy * scale, cx - x, cy - y, cropped=True)
        yield Frame(color[window].copy(), depth[window].copy(), cropped, source=frame.source)
