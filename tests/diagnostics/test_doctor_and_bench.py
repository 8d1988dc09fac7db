import json

import pytest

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
