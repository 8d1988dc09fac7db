"""Names the machine that a figure comes from."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from fastfruit import kernels


def describe_machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores, "
        f"{kernels.simd_target()} kernels, ONNX Runtime {metadata.version('onnxruntime')}, "
        f"Python {platform.python_version()}"
    )
