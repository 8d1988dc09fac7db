"""One ONNX graph, on the best device that gives the right answers."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError, warn
from fastfruit.inference.providers import PROVIDERS, Shape, devices_to_try, onnx_runtime, provider_list

TOLERANCE = 0.05  # of an output's spread; FP16 errs by a tenth of this


class Network:
    """`shapes` are the inputs that it will get, the commonest first. `cpu_path` is a variant for the CPU alone."""

    def __init__(
        self, path: Path, shapes: list[Shape], device: str, threads: int, cpu_path: Path | None = None
    ) -> None:
        self._threads, self._shapes = threads, shapes
        faults = []
        for self.device in devices_to_try(device):
            try:
                self._session = self._on_cpu(cpu_path or path) if self.device == "cpu" else self._accelerated(path)
                break
            except _Unusable as fault:
                faults.append(f"{self.device}: {fault}")
        else:
            raise InputError(f"--device {device} cannot be used ({'; '.join(faults)}); run: fastfruit doctor")
        if faults:
            warn(f"{path.name} runs on {self.device}, since {'; '.join(faults)}")
        self.inputs = self._session.get_inputs()
        self.output_names = [node.name for node in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, *inputs: Array) -> list[Array]:
        feed = {node.name: values for node, values in zip(self.inputs, inputs, strict=True)}
        outputs: list[Array] = self._session.run(None, feed)
        return outputs

    def _open(self, path: Path, providers: list[tuple[str, dict[str, Any]]]) -> Any:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        # Idle workers would otherwise spin, and burn a core between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Its fallback would print to standard output, and go on with another provider.
        return runtime.InferenceSession(path, options, providers=providers, enable_fallback=False)

    def _on_cpu(self, path: Path) -> Any:
        try:
            return self._open(path, [(PROVIDERS["cpu"], {})])
        except Exception as error:  # the runtime's errors share no narrower base
            raise InputError(f"{path}: the model is missing or damaged; copy it again") from error

    def _accelerated(self, path: Path) -> Any:
        """Running every shape also builds TensorRT's engine, or loads it from the cache."""
        reference = self._on_cpu(path)
        node = reference.get_inputs()[0]
        try:
            session = self._open(path, provider_list(self.device, path, node.name, self._shapes))
            if (used := session.get_providers()[0]) != PROVIDERS[self.device]:
                raise _Unusable(f"its libraries did not load, which left {used}")
            for shape in self._shapes:
                feed = {node.name: _test_picture(shape, node.type)}
                if not all(map(_agree, reference.run(None, feed), session.run(None, feed))):
                    raise _Unusable("its answers differ from the CPU's")
        except Exception as error:
            raise _Unusable(" ".join(str(error).split())[:300]) from error
        return session


class _Unusable(Exception):
    pass


def _test_picture(shape: Shape, kind: str) -> Array:
    """Blobs of colour: N×H×W×C bytes, or N×C×H×W floats from 0 to 1."""
    is_bytes = "uint8" in kind
    count, height, width, channels = shape if is_bytes else (shape[0], *shape[2:], shape[1])
    coarse = np.random.default_rng(0).integers(0, 256, (count, 2 + height // 16, 2 + width // 16, channels), np.uint8)
    pictures = np.stack([cv2.resize(blobs, (width, height), interpolation=cv2.INTER_CUBIC) for blobs in coarse])
    return pictures if is_bytes else (pictures.transpose(0, 3, 1, 2) / 255).astype("f2" if "16" in kind else "f4")


def _agree(expected: Array, found: Array) -> bool:
    if found.shape != expected.shape or not np.isfinite(found).all():
        return False
    expected, found = expected.astype(np.float32), found.astype(np.float32)
    if expected.ndim == 3 and expected.shape[1] > expected.shape[2] >= 6:
        # A YOLO's list of detections, in which near ties change places: only its scores can be compared.
        expected, found = np.sort(expected[..., 4]), np.sort(found[..., 4])
    over = (0, 2) if expected.ndim == 3 else None  # in a YOLO's table, each row has its own scale
    return bool((np.abs(found - expected).mean(axis=over) <= TOLERANCE * expected.std(axis=over) + 0.01).all())
