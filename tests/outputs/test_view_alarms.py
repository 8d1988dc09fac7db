"""The live view never shows an old or a wrong thing as live. In a real browser."""

import re
import signal
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from serving import FRAME, ROBOT, Camera, Method, eventually, launched, running

from fastfruit import InputError

SINCE = r"\d+:\d\d:\d\d.* \(\d+ s ago\)"


def live(page, url=None):
    if url:
        page.goto(url)
    page.locator("body:not(.stale) main").wait_for()


def alarm(page, pattern, *, stale):
    """Waits for it. It must be in sight at the end of the page too."""
    line = page.locator("#alarms p", has_text=re.compile(pattern))
    line.wait_for()
    assert page.evaluate("document.body.classList.contains('stale')") == stale
    top = "() => { scrollTo(0, 1e5); return document.getElementById('alarms').getBoundingClientRect().top; }"
    assert page.evaluate(top) == 0
    return line


def calm(page):
    page.locator("#alarms p").first.wait_for(state="detached")


@contextmanager
def slow_link(url):
    """A proxy whose connections share one `rate`, in bits a second, which may be changed."""
    turn = threading.Lock()

    def carry(source, sink, is_slow):
        with suppress(OSError):
            while data := source.recv(1500):
                if is_slow:
                    with turn:
                        time.sleep(8 * len(data) / link.rate)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server:
                threading.Thread(target=carry, args=(self.request, server, False), daemon=True).start()
                carry(server, self.request, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as link:
        link.daemon_threads, link.rate, link.url = True, 500_000, f"http://127.0.0.1:{link.server_address[1]}/"
        threading.Thread(target=link.serve_forever, daemon=True).start()
        try:
            yield link
        finally:
            link.shutdown()


def test_a_restart_on_the_same_port_shows_the_new_names(page):
    with running(Camera("old"), methods=[Method(), Method("depth-peaks")], view=":0") as run:
        live(page, run.view + "?source=old&method=depth-peaks")
        assert page.inner_text("h1") == "old (depth-peaks)"
    alarm(page, "The run ended", stale=True)

    with running(Camera("new"), methods=[Method("gray-patch"), Method("depth-peaks")], view=urlsplit(run.view).netloc):
        live(page)
        assert page.inner_text("h1") == page.title() == "new (depth-peaks)"
        assert page.locator("nav a").all_inner_texts() == ["new (gray-patch)", "new (depth-peaks)"]


def test_a_slow_link_gives_a_moving_image_or_a_warning(page):
    leaves = cv2.resize(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8), (640, 480))
    with (
        running(Camera(frame=replace(FRAME, color=leaves), fps=10), view=":0", track=False) as run,
        slow_link(run.view) as link,
    ):
        live(page, link.url)
        images = set()
        eventually(lambda: images.add(page.get_attribute("#color", "src")) or len(images) > 4)
        assert page.evaluate("document.getElementById('color').naturalWidth") <= 480
        link.rate = 40_000
        alarm(page, f"The link is too slow. This frame is from {SINCE}", stale=True)
        assert re.fullmatch(r"[\d.]+ s", page.inner_text("#age"))
        link.rate = 1e9
        live(page)


def test_lost_depth_a_fault_and_a_missing_pose_are_alarms(page, pipeline):
    def with_depth(fraction):
        return replace(FRAME, depth=FRAME.depth * (np.arange(640) < 640 * fraction).astype(np.float32))

    camera, method = Camera(frame=with_depth(0.75)), Method()
    with running(camera, methods=[method], view=":0", gripper_radius_mm=20) as run:
        live(page, run.view)
        assert page.inner_text("#alarms") == ""
        camera.frame = with_depth(0.14)
        alarm(page, r"Depth was lost; check for sun .*14% of the pixels", stale=False)
        camera.frame = with_depth(0.75)
        calm(page)
        camera.frame = replace(camera.frame, depth_lag_ns=80_000_000)
        method.result = pipeline.process(camera.frame)
        alarm(page, "The depth was taken 80 ms after the colour; run both", stale=False)
    with running(view=":0", **ROBOT) as run:
        live(page, run.view)
        alarm(page, "No pose: the frame has no pose", stale=False)
        assert "No target. For 3 of 3 fruit: no pose" in page.inner_text("#best")


def test_one_of_two_jobs_fails_hangs_or_stops(page):
    def fail(frame):
        raise InputError("its model is torn")

    left, right, method, release = Camera("left", fps=8), Camera("right", fps=8), Method(), threading.Event()
    with running(left, right, methods=[method], view=":0") as run:
        live(page, run.view)
        silent = rf"right \(fused\) has given no result since {SINCE}: "
        method.before = lambda frame: frame.source == "right" and fail(frame)
        alarm(page, silent + "its frames fail: .*its model is torn", stale=False)
        assert page.locator("nav .alarmed").all_inner_texts() == ["right (fused)"]
        method.before = lambda frame: None
        calm(page)
        method.before = lambda frame: frame.source == "right" and release.wait(30)
        alarm(page, silent + "it hangs", stale=False)
        right.frame = None
        release.set()
        alarm(page, silent + "its source gives no frames", stale=False)
        page.get_by_role("link", name="right (fused)").click()
        alarm(page, silent, stale=True)
        right.done.set()
        alarm(page, rf"right \(fused\) ended at {SINCE}", stale=True)


def test_a_job_that_never_gives_a_result_is_an_alarm(page, monkeypatch):
    monkeypatch.setattr("fastfruit.outputs.web.board.FIRST_RESULT_S", 0.1)
    with running(Camera(), Camera("dead", frame=None), view=":0") as run:
        live(page, run.view)
        alarm(page, r"dead \(fused\) has given no result since", stale=False)


def test_a_slow_rate_is_no_alarm(page):
    watch = """() => new MutationObserver(() => window.said.push(alarms.textContent))
        .observe(alarms, { childList: true }, window.said = [])"""
    with running(Camera(fps=0.2), view=":0", fps=0.2) as run:
        live(page, run.view)
        page.evaluate(watch)
        eventually(lambda: run.board.jobs[0].newest.sequence == 2)
        assert (page.evaluate("said"), page.inner_text("#alarms")) == ([], "")


def test_a_run_that_fails_says_why(page):
    with pytest.raises(InputError), running(view=":0") as run:
        live(page, run.view)
        raise InputError("the driver keeps hanging; replug it")
    assert alarm(page, f"The run failed at {SINCE}: the driver keeps", stale=True).get_attribute("class") == ""


def write_pictures(folder, count, width):
    folder.mkdir(parents=True)
    for number in range(count):
        cv2.imwrite(str(folder / f"frame{number}.png"), np.zeros((48, width, 3), np.uint8))


QUICKLY = "--realtime", "--fps", 5, "--method", "gray-patch", "--view", "--view-address", ":0"


def test_sources_of_one_name_are_two_jobs_with_a_url_each_and_a_run_hangs_and_is_stopped(page, tmp_path):
    write_pictures(tmp_path / "left/rec", 300, 64)
    write_pictures(tmp_path / "right/rec", 300, 96)
    page.set_viewport_size({"width": 375, "height": 200})
    with launched("left/rec", "right/rec", *QUICKLY, cwd=tmp_path) as process:
        live(page, process.urls[0])
        assert page.locator("nav a").all_inner_texts() == ["left/rec (gray-patch)", "right/rec (gray-patch)"]
        for name, width in ("right/rec", 96), ("left/rec", 64):
            page.get_by_role("link", name=name).click()
            page.reload()
            live(page)
            images = {}
            image = "[document.getElementById('color')].map(image => [image.src, image.naturalWidth])"
            eventually(lambda: images.update(page.evaluate(image)) or len(images) > 3)  # noqa: B023
            assert (page.inner_text("h1"), set(images.values())) == (f"{name} (gray-patch)", {width})
        process.send_signal(signal.SIGSTOP)
        alarm(page, f"has not answered since {SINCE}. It hangs", stale=True)
        assert page.evaluate("scrollY") > 0
        process.send_signal(signal.SIGCONT)
        live(page)
        process.terminate()
        process.wait()
        assert alarm(page, f"The run was stopped at {SINCE}", stale=True).get_attribute("class") == "calm"


def test_an_end_does_not_read_like_a_crash(page, tmp_path):
    write_pictures(tmp_path / "rec", 15, 64)
    with launched("rec", *QUICKLY, cwd=tmp_path) as process:
        live(page, process.urls[0])
        assert process.wait() == 0
    with page.expect_event("requestfailed"):
        pass
    assert alarm(page, f"The run ended at {SINCE}: all frames are done", stale=True).get_attribute("class") == "calm"
    with launched("rec", *QUICKLY[:-1], urlsplit(process.urls[0]).netloc, cwd=tmp_path):
        live(page)
    assert alarm(page, f"went away at {SINCE}. It crashed", stale=True).get_attribute("class") == ""
