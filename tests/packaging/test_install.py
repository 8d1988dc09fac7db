import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import msgspec
import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
ON_ARM = ["onnxruntime"] * (platform.machine() == "aarch64")  # a plain install leaves it out there


def install_and_run_demo(requirement, folder):
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    subprocess.run([folder / "env/bin/pip", "install", "--quiet", requirement, *ON_ARM], check=True)
    out = subprocess.check_output([folder / "env/bin/fastfruit", "demo"], cwd=folder, text=True)
    assert "rendered truth" in out
    assert (folder / "fastfruit-demo/pictures/orchard.jpg").is_file()


@pytest.mark.full
def test_the_wheel_built_from_the_sdist_runs_the_demo(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"fastfruit"}
    assert {
        "fastfruit/py.typed",
        "fastfruit/crops/crops.toml",
        "fastfruit/models/accurate/backbone.onnx",
        "fastfruit/models/classifiers/gray-circles.json",
        "fastfruit/models/fruit/README.md",
        "fastfruit/models/fruit/weights.safetensors",
        "fastfruit/models/vegetables/README.md",
        "fastfruit/models/vegetables/weights.safetensors",
        "fastfruit/outputs/web/overlay.js",
        "fastfruit/outputs/web/view.html",
        "fastfruit/survey/pages/survey.html",
    } <= set(names)
    install_and_run_demo(wheel, tmp_path)


@pytest.mark.full
def test_an_install_from_git_runs_the_demo(tmp_path):
    install_and_run_demo(f"git+{ROOT.as_uri()}", tmp_path)


def make(*arguments, env=None):
    return subprocess.run([shutil.which("make"), "-C", ROOT, *arguments], capture_output=True, text=True, env=env)


def test_make_names_a_missing_compiler(tmp_path):
    outcome = make("demo", f"VENV={tmp_path / 'env'}", "CXX=no-such-compiler")
    assert outcome.returncode != 0
    assert "needs a C++17 compiler" in outcome.stdout


def test_make_takes_the_cpu_runtime_and_numpy_1_on_a_jetson(tmp_path):
    (tmp_path / "uname").write_text("#!/bin/sh\necho 5.15.148-tegra\n")
    (tmp_path / "uname").chmod(0o755)
    plan = make(
        "--dry-run", "demo", f"VENV={tmp_path / 'env'}", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    )
    assert "onnxruntime 'numpy<2'" in plan.stdout


@pytest.mark.parametrize(
    ("machine", "kernel", "installs"),
    [("aarch64", "5.15.148-tegra", False), ("aarch64", "6.8.0-generic", False), ("x86_64", "6.8.0-generic", True)],
    ids=["a Jetson", "its image, built elsewhere", "a PC"],
)
def test_a_plain_install_never_overwrites_a_jetsons_runtime(machine, kernel, installs):
    project = msgspec.toml.decode((ROOT / "pyproject.toml").read_bytes())["project"]
    (runtime,) = (Requirement(line) for line in project["dependencies"] if line.startswith("onnxruntime"))
    assert runtime.marker.evaluate({"platform_machine": machine, "platform_release": kernel}) == installs
