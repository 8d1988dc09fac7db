"""ONNX Runtime's sessions: one for any shape on the CPU, and one for each shape on a GPU."""

import io
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.inference.providers import PROVIDERS, Providers, onnx_runtime

_STANDARD_OUTPUT = threading.Lock()


def open_session(graph: Path | bytes, providers: Providers, threads: int) -> Any:
    """On the first of the providers, or not at all."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle workers would otherwise spin, and burn a core between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Before version 1.23 the argument is ignored: a failure is printed, and the next provider is taken.
    with _STANDARD_OUTPUT, redirect_stdout(io.StringIO()) as printed:
        session = runtime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    session.disable_fallback()
    if (used := session.get_providers()[0]) != providers[0][0]:
        failure = printed.getvalue().replace("*", "").partition(" when using ")[0].rpartition("EP Error")[2]
        raise RuntimeError(failure or f"its libraries did not load, which left {used}")
    return session


class CpuSession:
    def __init__(self, path: Path, threads: int) -> None:
        try:
            self._session = open_session(path, [(PROVIDERS["cpu"], {})], threads)
        except Exception as error:  # the runtime's errors share no narrower base
            raise InputError(f"{path}: the model is missing or damaged; copy it again") from error
        self.inputs = self._session.get_inputs()
        self.output_names = [node.name for node in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, *inputs: Array) -> list[Array]:
        feed = {node.name: values for node, values in zip(self.inputs, inputs, strict=True)}
        outputs: list[Array] = self._session.run(None, feed)
        return outputs


class BoundSession:
    """For one shape, since CUDA plans every convolution again when the shape changes.

    Its outputs have the shapes and types of `examples`.
    """

    def __init__(self, session: Any, examples: list[Array]) -> None:
        self._session, self._binding, self._lock = session, session.io_binding(), threading.Lock()
        self._input_name = session.get_inputs()[0].name
        self._outputs = {n.name: (a.shape, a.dtype) for n, a in zip(session.get_outputs(), examples, strict=True)}

    def __call__(self, images: Array) -> list[Array]:
        # The GPU writes straight into these. They are new, since another thread may still read the last frame's.
        outputs = {name: np.empty(*layout) for name, layout in self._outputs.items()}
        with self._lock:
            self._binding.bind_cpu_input(self._input_name, np.ascontiguousarray(images))
            for name, array in outputs.items():
                self._binding.bind_output(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
            self._binding.synchronize_inputs()
            self._session.run_with_iobinding(self._binding)
        return list(outputs.values())
