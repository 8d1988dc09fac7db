"""The learned pipeline's peer, and the changing frames that both are timed on."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from rows import CACHE

from fastfruit import Camera, Frame


class Peer:
    """A one-class YOLO's bare forward pass, in its fastest form: OpenVINO, with INT8 from NNCF.

    Untrained weights time the same. The input is prepared outside the timed call.
    """

    def __init__(self, name: str, size: tuple[int, int], examples: list[Frame]) -> None:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
        os.environ.update(CI="true", NNCF_CI="1")  # neither sends usage statistics then
        import nncf
        import openvino
        from ultralytics import YOLO

        self._size, core = size, openvino.Core()
        if not (path := CACHE / f"{name}-{size[0]}x{size[1]}.xml").exists():
            model = YOLO(f"{name}.yaml")
            one_class = type(model.model)(f"{name}.yaml", nc=1, verbose=False)
            one_class.args, one_class.task, model.model = model.model.args, model.task, one_class
            _settle_norms(model.model, np.vstack([*map(self._blob, examples[:2])]))
            with tempfile.TemporaryDirectory() as scratch:
                graph = core.read_model(_export(model, size, Path(scratch)))
            blobs = nncf.Dataset(examples, self._blob)
            CACHE.mkdir(parents=True, exist_ok=True)
            openvino.save_model(nncf.quantize(graph, blobs, subset_size=len(examples)), path)
        settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
        self._request = core.compile_model(path, "CPU", settings).create_infer_request()

    def prepare(self, frame: Frame) -> Callable[[], object]:
        images = self._blob(frame)
        return lambda: self._request.infer([images], share_inputs=True, share_outputs=True)

    def _blob(self, frame: Frame) -> np.ndarray:
        return cv2.dnn.blobFromImage(frame.color, 1 / 255, self._size, swapRB=True)


def _settle_norms(network: object, images: np.ndarray) -> None:
    """Untrained, the activations would fade to nothing, and so would their INT8 ranges."""
    import torch

    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.from_numpy(images))
    network.eval()


def _export(model: object, size: tuple[int, int], folder: Path) -> str:
    """Ultralytics writes into the working directory."""
    before = Path.cwd()
    os.chdir(folder)
    try:
        return str(folder / model.export(format="onnx", imgsz=size[::-1]))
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
