"""One ONNX graph on the CPU."""

import os
from pathlib import Path
from types import ModuleType

from fastfruit.arrays import Array
from fastfruit.errors import InputError


class Network:
    def __init__(self, path: Path, outputs: tuple[str, ...], threads: int) -> None:
        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Idle workers would otherwise spin, and burn a core between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no narrower base
            raise InputError(f"{path}: the model is missing or damaged; copy its folder again") from error
        if [node.name for node in self._session.get_inputs() + self._session.get_outputs()] != ["images", *outputs]:
            raise InputError(f"{path}: not a graph that `fastfruit train` wrote under this name; copy the model again")

    def __call__(self, images: Array) -> list[Array]:
        """`images` is N×H×W×4 uint8 BGRA."""
        outputs: list[Array] = self._session.run(None, {"images": images})
        return outputs


def _runtime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise InputError(
            "ONNX Runtime is not installed; add your board's build, or run: pip install onnxruntime"
        ) from None
    runtime: ModuleType = onnxruntime
    return runtime
