import json
import sys
from types import ModuleType, SimpleNamespace

import pytest
from fakes import FakeGpu

from fastfruit.diagnostics import board
from fastfruit.methods import METHODS

INA = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
ORIN = {
    "etc/nv_tegra_release": "# R36",
    "proc/device-tree/model": "NVIDIA Jetson Orin Nano\0",
    "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=1 NAME=7W >\n",
    "var/lib/nvpmodel/status": "pmode:0001",
    "sys/class/thermal/thermal_zone0/temp": "91000",
    "sys/class/thermal/thermal_zone1/temp": "",
    f"{INA}/in1_label": "VDD_IN",
    f"{INA}/in1_input": "5000",
    f"{INA}/curr1_input": "1500",
}


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    for name, text in ORIN.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(board, "ROOT", tmp_path)
    monkeypatch.setattr("fastfruit.diagnostics.doctor._realsense", lambda config: iter([]))


def test_doctor_gives_each_fault_of_a_board_its_remedy(cli, jetson):
    status, out, _ = cli("doctor")
    assert status == 1
    assert all(text in out for text in ("Orin Nano", "choose 15W", "throttling", "onnxruntime-gpu", "3 faults"))


def test_bench_times_every_method_and_compares(cli, jetson, tmp_path):
    status, out, _ = cli("bench", "--json", "--seconds", 0.4, "--resolution", "320x240")
    report = json.loads(out)
    assert (status, list(report["methods"]), report["temperature_c"]) == (0, list(METHODS), 91)
    fused = report["methods"]["fused"]
    assert fused["age_p99_ms"] >= fused["age_p50_ms"] >= fused["stages_ms"]["detect"] > 0
    assert fused["power_w"] == 7.5
    report["kernels"]["slic"]["p50_ms"] *= 1e6
    (tmp_path / "old.json").write_text(json.dumps(report))
    _, out, _ = cli("bench", "--method", "fused", "--seconds", 0.1, "--resolution", "320x240", "--compare", "old.json")
    assert "-100%" in next(line for line in out.splitlines() if line.startswith("slic"))


def faults(cli):
    status, out, _ = cli("doctor", "--json")
    assert status == 1
    return " ".join(finding["fault"] or "" for finding in json.loads(out)["findings"])


@pytest.mark.parametrize("name", ["onnxruntime_gpu", "onnxruntime-openvino"])
@pytest.mark.parametrize("loads", [True, False])
def test_doctor_notices_two_runtimes_also_where_neither_loads(cli, tmp_path, monkeypatch, name, loads):
    (folder := tmp_path / f"{name.replace('-', '_')}-1.20.0.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1.20.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    if not loads:
        monkeypatch.setitem(sys.modules, "onnxruntime", ModuleType("onnxruntime"))
    assert f"pip uninstall onnxruntime {name.replace('_', '-')}," in faults(cli)


def test_doctor_names_the_fault_of_a_gpu_that_is_passed_over(cli, tmp_path, monkeypatch):
    FakeGpu(monkeypatch, tmp_path).faults = {"tensorrt": "broken", "cuda": "absent"}
    assert "libnvinfer" in faults(cli)


@pytest.mark.parametrize(
    ("product", "remedy"),
    [("435i", "FORCE_RSUSB_BACKEND"), ("455", "FORCE_RSUSB_BACKEND"), ("515", "pyrealsense2<2.55"), ("405", "udev")],
)
def test_doctor_says_why_the_sdk_does_not_see_a_realsense(cli, tmp_path, monkeypatch, product, remedy):
    pytest.importorskip("pyrealsense2")
    (usb := tmp_path / "sys/bus/usb/devices/2-1").mkdir(parents=True)
    for name, text in {"idVendor": "8086", "product": f"Intel(R) RealSense(TM) {product}", "speed": "5000"}.items():
        (usb / name).write_text(text)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text("# R36")
    monkeypatch.setattr(board, "ROOT", tmp_path)
    monkeypatch.setattr("fastfruit.sources.realsense.new_context", lambda: SimpleNamespace(query_devices=list))
    assert remedy in faults(cli)
