import itertools
import math
import threading
import time

import pytest
from fakes import BLANK, FakeDevice, SlowPipeline

from fastfruit import InputError, Runtime
from fastfruit.sources.live import LiveSource
from fastfruit.sources.played import Played, Repeated


@pytest.fixture(autouse=True)
def no_warm_up(monkeypatch):
    monkeypatch.setattr("fastfruit.runtime.warm_up", lambda pipeline: None)


def results_of(source, pipeline, **job):
    runtime = Runtime()
    runtime.add(source, pipeline, **job)
    return [result for _, result in runtime]


class Collector:
    def __init__(self, before=lambda: None):
        self.before, self.results, self.closed = before, [], False

    def write(self, frame, result):
        self.before()
        self.results.append(result)

    def close(self):
        self.closed = True


def test_a_file_loses_nothing_to_a_slow_detector_or_reader():
    runtime, slow = Runtime(), Collector(lambda: time.sleep(0.004))
    runtime.add(Repeated([BLANK], 40), SlowPipeline(lambda frame: time.sleep(0.002)))
    runtime.run([slow])
    assert [(result.frame, result.dropped) for result in slow.results] == [(n, 0) for n in range(40)]
    assert slow.closed


def test_a_files_frames_share_the_threads_and_stay_in_order():
    both, order = threading.Barrier(2, timeout=10), []

    class Postprocessor:
        def update(self, frame, result):
            order.append(frame.index)
            return result

    runtime = Runtime(threads=2)
    earlier_is_slower = SlowPipeline(lambda frame: (both.wait(), time.sleep(0.01 * (1 - frame.index % 2))), threads=1)
    runtime.add(Repeated([BLANK], 12), earlier_is_slower, Postprocessor())
    assert [result.frame for _, result in runtime] == order == list(range(12))


def test_a_slow_detector_gets_the_newest_frame_and_the_rest_are_counted():
    """A slow pipeline must not let latency build up."""
    device, newest = FakeDevice(), []
    with LiveSource("camera", lambda: device) as source:
        runtime = Runtime()
        runtime.add(source, SlowPipeline(lambda frame: (newest.append(device.number), time.sleep(0.2))))
        pairs = list(itertools.islice(runtime, 6))
    first, last = pairs[0][1], pairs[-1][1]
    assert last.dropped - first.dropped == last.frame - first.frame - 5 > 20
    assert all(number - frame.index <= 8 for (frame, _), number in zip(pairs, newest, strict=False))
    assert all(result.stamp_ns == frame.stamp_ns and result.age_ms >= 200 for frame, result in pairs)


def test_a_reader_that_stops_stalls_neither_capture_nor_the_other_outputs():
    release, runtime = threading.Event(), Runtime()
    stuck = Collector(release.wait)
    prompt = Collector(lambda: len(prompt.results) == 30 and (runtime.stop(), release.set()))
    with LiveSource("camera", FakeDevice) as source:
        runtime.add(source, SlowPipeline())
        runtime.run([stuck, prompt])
    assert len(prompt.results) > 30
    assert len(stuck.results) <= 3
    assert stuck.results[-1].frame == prompt.results[-1].frame
    assert stuck.results[-1].dropped >= 28


def test_a_played_file_keeps_its_own_pace_and_drops_like_a_camera():
    start = time.monotonic()
    results = results_of(Played(Repeated([BLANK], 50), fps=100), SlowPipeline(lambda frame: time.sleep(0.05)))
    assert time.monotonic() - start > 0.49
    assert results[-1].dropped == results[-1].frame - results[0].frame + 1 - len(results) > 25


def test_a_rate_leaves_frames_out_without_counting_them_as_dropped():
    results = results_of(Repeated([BLANK], 30), SlowPipeline(), rate_hz=10)
    assert [(result.frame, result.dropped) for result in results] == [(n, 0) for n in range(0, 30, 3)]


def test_jobs_stay_within_the_threads_and_the_higher_priority_gets_more():
    running, peak, counts = [], [], {"low": 0, "high": 0}

    def work(name):
        running.append(name)
        peak.append(len(running))
        counts[name] += 1
        time.sleep(0.03)
        running.remove(name)

    runtime = Runtime(threads=2)
    with LiveSource("camera", lambda: FakeDevice(fps=200)) as source:
        for priority, name in enumerate(counts):
            runtime.add(source, SlowPipeline(lambda frame, name=name: work(name), threads=2), priority=priority)
        for _ in runtime:
            if counts["low"] == 2:  # it is never starved
                break
    assert max(peak) == 1
    assert counts["high"] > 3 * counts["low"]


def test_one_failing_frame_is_named_and_the_loop_goes_on():
    source = Repeated([BLANK], 5)
    results = results_of(source, SlowPipeline(lambda frame: 1 / (frame.index - 2)))
    assert [result.frame for result in results] == [0, 1, 3, 4]
    assert "ZeroDivisionError" in source.skipped[0]


def test_a_run_of_failures_stops_with_the_cause():
    with pytest.raises(InputError, match=r"ZeroDivisionError.*in a row"):
        results_of(Repeated([BLANK], 10_000), SlowPipeline(lambda frame: 1 / (frame.index < 3)))


def test_a_failing_output_ends_the_run_and_closes_the_others():
    runtime, other = Runtime(), Collector()
    runtime.add(Repeated([BLANK], 10_000), SlowPipeline())
    with pytest.raises(ZeroDivisionError):
        runtime.run([Collector(lambda: 1 / 0), other])
    assert other.closed


@pytest.mark.parametrize(("rate_hz", "count"), [(1e-300, 1), (5e-324, 1), (1e300, 5), (math.inf, 5)])
def test_an_extreme_rate_gives_the_first_frame_or_all(rate_hz, count):
    assert len(results_of(Repeated([BLANK], 5), SlowPipeline(), rate_hz=rate_hz)) == count


@pytest.mark.parametrize("rate_hz", [math.nan, -math.inf, 0])
def test_a_rate_that_is_no_positive_number_is_refused(rate_hz):
    with pytest.raises(InputError, match="above 0 Hz"):
        Runtime().add(Repeated([BLANK], 5), SlowPipeline(), rate_hz=rate_hz)


def test_a_gpu_takes_a_cameras_next_frame_while_the_cpu_works_on_the_last():
    started, overlapped = threading.Semaphore(0), []

    class Postprocessor:
        def update(self, frame, result):
            if not overlapped:
                started.acquire()  # this frame's own start
            overlapped.append(len(overlapped) > 5 or started.acquire(timeout=2))
            return result

    pipeline, runtime = SlowPipeline(lambda frame: started.release(), threads=2), Runtime(threads=2)
    pipeline.method.device = "cuda"
    with LiveSource("camera", FakeDevice) as source:
        runtime.add(source, pipeline, Postprocessor())
        numbers = [result.frame for _, result in itertools.islice(runtime, 5)]
    assert all(overlapped[:5])
    assert numbers == sorted(set(numbers))
