import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastfruit import _native


def run_with(target, *arguments):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | {"FASTFRUIT_SIMD": target}, capture_output=True, text=True
    )


@pytest.mark.parametrize("target", _native.simd_targets())
def test_every_target_passes_the_kernel_tests(target):
    assert f"({target})" in run_with(target, "-m", "fastfruit", "--version").stdout
    tests = run_with(target, "-m", "pytest", "-q", Path(__file__).parent / "kernels")
    assert tests.returncode == 0, tests.stdout


def test_an_unknown_target_is_refused():
    refusal = run_with("mmx", "-m", "fastfruit", "demo")
    assert refusal.returncode == 2
    assert "FASTFRUIT_SIMD=mmx" in refusal.stderr
