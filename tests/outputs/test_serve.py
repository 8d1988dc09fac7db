"""`--serve`, through real sockets."""

import asyncio
import json
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest
from serving import APPLES_M, LOOKING_ALONG_X, ROBOT, Camera, Method, ask, eventually, launched, running

from fastfruit import InputError
from fastfruit.camera.transforms import inverted, moved, rigid

FIXED = ROBOT | {"base_from_camera": LOOKING_ALONG_X}
BASE_FROM_CAMERA = rigid(LOOKING_ALONG_X, "pose")
MOUNT = (0.03, -0.06, 0.04, 0.1, 0, 0.7, 0.7071)
IN_BASE_M = moved(BASE_FROM_CAMERA, np.array(APPLES_M))
CLIENTS = re.findall(r"```bash\n(.*?)```", (Path(__file__).parents[2] / "docs/serve.md").read_text(), re.DOTALL)
WITH_RENDERED_CAMERA = """
import sys, fakes, fastfruit, fastfruit.cli, fastfruit.scenes, fastfruit.sources
view = fastfruit.scenes.orchard(3, distance_m=0.8, length_m=1.2).render(fakes.CAMERA)
fastfruit.sources.V4l2 = lambda *_: fakes.FakeDevice(frame=view.frame(), fps=10)
sys.exit(fastfruit.cli.main())
"""


def next_result(run, query=""):
    """Of a frame that has not been begun yet."""
    answer = ask(run.serve, f"/result?{query}")[1]
    for _ in range(2):
        answer = ask(run.serve, f"/result?after={answer['sequence']}&{query}")[1]
    return answer["result"]


def centers_m(result):
    return np.array([fruit["center_base_m"] for fruit in result["fruits"]], float)


def refusal(answer):
    assert answer[1]["type"] == "error"
    return f"{answer[0]} {answer[1]['error']}"


@contextmanager
def websocket(url, path="ws"):
    """A client that reads only when it is told to."""

    class Client:
        def send(self, **message):
            loop.run_until_complete(link.send_json(message))

        def receive(self):
            return loop.run_until_complete(link.receive_json(timeout=20))

    async def connect():
        session = aiohttp.ClientSession()
        return session, await session.ws_connect(url + path)

    loop = asyncio.new_event_loop()
    session, link = loop.run_until_complete(connect())
    try:
        yield Client()
    finally:
        loop.run_until_complete(link.close())
        loop.run_until_complete(session.close())
        loop.close()


def test_a_result_comes_with_its_age_and_a_stale_one_never_comes():
    camera = Camera()
    with running(camera, serve=":0", **FIXED) as run:
        assert run.serve.startswith("http://127.0.0.1:")
        status, first = ask(run.serve, "/result")
        assert (status, first["state"], first["run"]) == (200, "running", run.board.run)
        assert first["age_ms"] == pytest.approx((first["sent_ns"] - first["result"]["stamp_ns"]) / 1e6, abs=50)
        assert centers_m(first["result"]) == pytest.approx(IN_BASE_M, abs=0.002)
        assert ask(run.serve, f"/result?after={first['sequence']}")[1]["sequence"] > first["sequence"]
        assert ask(run.serve, "/result?after=1000000")[0] == 200  # as after a restart

        camera.frame = None
        eventually(lambda: run.board.jobs[0].silent_s > 0.3)
        assert [ask(run.serve, f"/result{query}")[0] for query in ("", "?max_age_ms=200")] == [200, 503]
        status, stale = ask(run.serve, "/result")
        assert (status, stale["state"], stale["result"]) == (503, "stalled", None)
        assert stale["cause"] == "its source gives no frames"


def test_a_slow_websocket_client_gets_the_newest_result_and_hears_of_the_end():
    with running(Camera(fps=50), serve=":0") as run, websocket(run.serve) as client:
        job = run.board.jobs[0]
        for _ in range(3):
            wanted = client.receive()["sequence"] + 10
            eventually(lambda: job.newest.sequence >= wanted)  # noqa: B023
            assert client.receive()["sequence"] >= wanted
        run.board.end("stopped")
        last = client.receive()
        assert (last["state"], last["result"]) == ("stopped", None)


def test_clients_that_never_read_hold_nothing_up():
    with running(serve=":0", **FIXED) as run, websocket(run.serve), socket.socket() as stuck:
        stuck.connect(("127.0.0.1", urlsplit(run.serve).port))
        stuck.sendall(b"GET /result HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        first = next_result(run)["frame"]
        assert next_result(run)["frame"] > first


def test_a_marked_fruit_is_not_in_the_very_next_result():
    with running(Camera(fps=5), serve=":0", **FIXED) as run:

        def targets():
            fruits = ask(run.serve, "/result")[1]["result"]["fruits"]
            return {fruit["track_id"]: fruit["pick"]["rank"] if fruit["pick"] else fruit["no_pick"] for fruit in fruits}

        assert targets() == {1: 2, 2: 1, 3: 3}
        assert ask(run.serve, "/mark", {"track_id": 2, "outcome": "picked", "run": run.board.run})[0] == 200
        assert targets() == {1: 1, 2: "marked picked", 3: 2}
        assert refusal(ask(run.serve, "/mark", {"track_id": 1, "outcome": "failed", "run": "old"})).startswith("409")
        assert "track_id 99" in refusal(ask(run.serve, "/mark", {"track_id": 99, "outcome": "failed"}))
        assert "not 'eaten'" in refusal(ask(run.serve, "/mark", {"track_id": 1, "outcome": "eaten"}))
        ask(run.serve, "/mark", {"track_id": 2, "outcome": "open"})
        assert targets() == {1: 2, 2: 1, 3: 3}


def test_obstacles_leave_out_the_target_and_are_null_where_unknown():
    with running(Camera(fps=5), serve=":0", **FIXED) as run:
        for query, left_out in ("", 1), ("?without=1", 0):
            answer = ask(run.serve, f"/obstacles{query}")[1]
            gaps_m = np.linalg.norm(np.array(answer["obstacles_m"])[:, None] - IN_BASE_M, axis=2).min(axis=0)
            assert np.flatnonzero(gaps_m > 0.05).tolist() == [left_out]
            assert len(answer["result"]["fruits"]) == 3
        assert "track_id 9" in refusal(ask(run.serve, "/obstacles?without=9"))
    with running(serve=":0") as run:
        assert ask(run.serve, "/obstacles")[1]["obstacles_m"] is None
        assert "--gripper-radius-mm" in refusal(ask(run.serve, "/mark", {"track_id": 1, "outcome": "picked"}))


def test_a_flanges_poses_over_websocket_place_the_fruit():
    base_from_flange = (BASE_FROM_CAMERA @ inverted(rigid(MOUNT, "mount"))).tolist()
    with running(serve=":0", flange_from_camera=MOUNT, **ROBOT) as run, websocket(run.serve, "ws?push=false") as client:
        client.send(type="result")
        assert client.receive()["result"]["no_pose"] == "no pose has come yet"
        client.send(type="pose", age_ms=0, base_from_camera=LOOKING_ALONG_X)
        assert "as base_from_flange" in client.receive()["error"]
        client.send(type="clock")
        assert client.receive()["clock"] == "system"

        def posed(**when):
            """Poses are taken while a request waits."""
            client.send(type="result", after=run.board.jobs[0].newest.sequence)
            for _ in range(20):
                client.send(type="pose", base_from_flange=base_from_flange, **when or {"stamp_ns": time.time_ns()})
                time.sleep(0.005)
            result = client.receive()["result"]
            return None if result["no_pose"] else result

        assert centers_m(eventually(posed)) == pytest.approx(IN_BASE_M, abs=0.002)
        eventually(lambda: next_result(run)["no_pose"])
        assert centers_m(eventually(lambda: posed(age_ms=0))) == pytest.approx(IN_BASE_M, abs=0.002)


def test_the_clock_of_a_recording_is_its_own_and_its_poses_may_come_ahead():
    start_ns = time.monotonic_ns() - 7 * 10**9
    camera = Camera(change=lambda frame: replace(frame, stamp_ns=frame.captured_ns - start_ns))
    with running(camera, methods=[Method(), Method("depth-peaks")], serve=":0", **ROBOT) as run:
        before_ns = next_result(run, "method=fused")["stamp_ns"]
        clock = ask(run.serve, "/clock")[1]
        assert clock["clock"] == "source" and before_ns < clock["now_ns"] < time.monotonic_ns() - start_ns
        poses = [{"stamp_ns": tenth * 1e8, "base_from_camera": LOOKING_ALONG_X} for tenth in range(900, 0, -1)]
        assert ask(run.serve, "/pose", poses) == (200, {"type": "pose", "count": 900})
        for method in ("fused", "depth-peaks"):
            assert centers_m(next_result(run, f"method={method}")) == pytest.approx(IN_BASE_M, abs=0.002)


def test_a_pose_that_cannot_be_right_is_refused_with_its_cause():
    good = {"base_from_camera": LOOKING_ALONG_X}
    with running(serve=":0", **ROBOT) as run:
        next_result(run)
        for pose, cause in [
            (good, "either stamp_ns or age_ms"),
            (good | {"stamp_ns": time.time_ns(), "age_ms": 0}, "either stamp_ns or age_ms"),
            (good | {"stamp_ns": time.time()}, "behind the frames' clock"),
            (good | {"stamp_ns": time.monotonic_ns()}, "behind the frames' clock"),
            (good | {"stamp_ns": time.time_ns() + 37 * 10**9}, "ahead of the frames' clock"),
            (good | {"stamp_ns": 10**400}, "stamp_ns"),
            (good | {"age_ms": -5}, "age_ms"),
            (good | {"stamp": 5}, "unknown field `stamp`"),
            ({"age_ms": 0, "base_from_flange": LOOKING_ALONG_X}, "needs flange_from_camera"),
            ({"age_ms": 0, "base_from_camera": [0, 0, 0, 0, 0, 90]}, "seven numbers"),
            ({"age_ms": 0, "base_from_camera": [0, 0, 0, 0, 0, 0, 0]}, "unit length"),
            ([good | {"age_ms": 0}, {"age_ms": 0}], "seven numbers"),
            (b"{", "not a valid request"),
            (b'{"\xff": 1}', "not a valid request"),
            (b"[" * 100_000, "not a valid request"),
        ]:
            assert re.match(f"400 .*{cause}", refusal(ask(run.serve, "/pose", pose)))
        assert refusal(ask(run.serve, "/pose", b" " * 1_000_001)).startswith("413")
        assert "max_age" in refusal(ask(run.serve, "/result?max_age=5"))
        assert next_result(run)["no_pose"] == "no pose has come yet"


def test_poses_from_elsewhere_keep_working(tmp_path):
    elsewhere = {"age_ms": 0, "base_from_camera": (1, 1, 1, 0, 0, 0, 1)}
    lines = (" ".join(map(str, (time.time() + tenth / 10, *LOOKING_ALONG_X))) for tenth in range(600))
    (tmp_path / "poses.txt").write_text("\n".join(lines))
    for settings in (FIXED, ROBOT | {"trajectory": tmp_path / "poses.txt"}):
        with running(serve=":0", **settings) as run:
            assert centers_m(next_result(run)) == pytest.approx(IN_BASE_M, abs=0.002)
            assert "has its poses already" in refusal(ask(run.serve, "/pose", elsewhere))
    with running(serve=":0") as run:
        assert "--base-frame" in refusal(ask(run.serve, "/pose", elsewhere))

    camera = Camera(change=lambda frame: replace(frame, no_pose="tf does not connect"))
    with running(camera, serve=":0", **ROBOT) as run:
        assert next_result(run)["no_pose"] == "tf does not connect"
        camera.change = lambda frame: replace(frame, base_from_camera=BASE_FROM_CAMERA)
        assert centers_m(next_result(run)) == pytest.approx(IN_BASE_M, abs=0.002)
        assert "brings its own poses" in refusal(ask(run.serve, "/pose", elsewhere))


def test_one_of_several_jobs_must_be_named():
    with running(Camera("left/rec"), Camera("right/rec"), serve=":0", gripper_radius_mm=20) as run:
        assert [job["source"] for job in ask(run.serve, "/")[1]["jobs"]] == ["left/rec", "right/rec"]
        assert re.match("400 .*source=right/rec&method=fused", refusal(ask(run.serve, "/result")))
        assert [ask(run.serve, path)[0] for path in ("/result?source=up", "/ws", "/clock")] == [404, 400, 400]
        next_result(run, "source=right/rec")
        ask(run.serve, "/mark?source=right/rec", {"track_id": 2, "outcome": "failed"})
        reasons = [next_result(run, f"source={side}/rec")["fruits"][1]["no_pick"] for side in ("left", "right")]
        assert reasons == [None, "marked failed"]
    with pytest.raises(InputError, match="runs twice"), running(methods=[Method(), Method()], serve=":0"):
        pass


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not installed")
def test_the_manuals_clients_pick_a_rendered_tree_beside_the_view():
    def shell(code):
        code = code.replace("http://127.0.0.1:8471/", url).replace("http://127.0.0.1:8471", url[:-1])
        done = subprocess.run(["bash", "-c", code], capture_output=True, text=True, check=True, timeout=50)
        return done.stdout.splitlines()

    def send_poses():
        while not finished.wait(0.005):
            ask(url, "/pose", {"stamp_ns": time.time_ns(), "base_from_flange": [0.4, 0, 0.6, 0, 0, 0, 1]})

    robot = "--base-frame=base", "--flange-from-camera=0,0,0.1,0,0,0,1", "--workspace-m=-1,-1,0,2,1,3"
    flags = "--view", "--view-address=:0", "--serve", "--serve-address=:0", "--gripper-radius-mm=20", *robot
    with launched("/dev/video9", *flags, program=("-c", WITH_RENDERED_CAMERA)) as process:
        (view_url, url), finished = process.urls, threading.Event()
        assert json.loads(shell(CLIENTS[1])[0]) == {"type": "pose", "count": 1}
        (sender := threading.Thread(target=send_poses)).start()
        try:
            eventually(lambda: (result := ask(url, "/result")[1]["result"]) and not result["no_pose"])
            lines = shell('pick() { echo "at $*"; }\n' + CLIENTS[0])
            fruits = ask(url, "/result")[1]["result"]["fruits"]
        finally:
            finished.set()
            sender.join()
        picks = np.array([line.split()[1:] for line in lines if line.startswith("at ")], float)
        marked = {fruit["track_id"]: fruit["center_m"] for fruit in fruits if fruit["no_pick"] == "marked picked"}
        in_order = [marked[json.loads(line)["track_id"]] for line in lines if line.startswith("{")]
        assert len(picks) == len(marked) > 1
        assert picks[:, :3] == pytest.approx(np.add(in_order, (0.4, 0, 0.7)), abs=0.005)
        assert ask(view_url, "/frame.json")[0] == 200
        with websocket(url) as client:
            assert client.receive()["state"] == "running"
            process.terminate()
            assert eventually(lambda: (state := client.receive()["state"]) != "running" and state) == "stopped"
        assert (process.wait(), "Traceback" in process.stderr.read()) == (0, False)
