"""The real CPU runtime stands behind a fake GPU."""

import pytest

from fastfruit import InputError, Pipeline
from fastfruit.inference.providers import PROVIDERS, onnx_runtime


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    runtime, requests, faults = onnx_runtime(), [], {}
    real = runtime.InferenceSession

    class Session(real):
        def __init__(self, path, options, providers, **keywords):
            requests.append((path.name, *providers[0]))
            self.claimed = providers[0][0]
            super().__init__(path, options, providers=[PROVIDERS["cpu"]], **keywords)

        def get_providers(self):
            return [PROVIDERS["cpu"] if faults.get(self.claimed) == "absent" else self.claimed]

        def run(self, names, feed):
            outputs = super().run(names, feed)
            if faults.get(self.claimed) == "wrong":
                return [0.7 * output for output in outputs]
            return outputs if self.claimed == PROVIDERS["cpu"] else [o.astype("f2").astype("f4") for o in outputs]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(runtime, "InferenceSession", Session)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: list(PROVIDERS.values()))
    return requests, faults


@pytest.mark.parametrize("device", ["cuda", "tensorrt", "gpu"])
def test_a_gpu_that_the_runtime_lacks_is_refused(device):
    """The CPU is never used without a word."""
    with pytest.raises(InputError, match=r"has only .*CPUExecutionProvider"):
        Pipeline(device=device)


def test_tensorrt_gets_the_fp32_graph_one_profile_and_a_cache_for_each_graph(gpu, view, tmp_path):
    pipeline = Pipeline()
    engines = {name: options for name, provider, options in gpu[0] if provider == PROVIDERS["tensorrt"]}
    assert (pipeline.device, sorted(engines)) == ("tensorrt", ["detector.onnx", "outliner.onnx"])
    assert engines["outliner.onnx"]["trt_profile_max_shapes"] == "images:16x40x40x4"
    assert engines["detector.onnx"]["trt_fp16_enable"]
    assert len(list(tmp_path.glob("fastfruit/tensorrt/*"))) == 2
    assert pipeline.process(view.frame()).fruits


@pytest.mark.parametrize(("fault", "cause"), [("absent", "did not load"), ("wrong", "differ from the CPU")])
def test_a_bad_accelerator_is_passed_over_aloud_or_refused(gpu, caplog, fault, cause):
    gpu[1][PROVIDERS["tensorrt"]] = fault
    assert Pipeline().device == "cuda"
    assert cause in caplog.text
    with pytest.raises(InputError, match=cause):
        Pipeline(device="tensorrt")
