"""What the live view shows of a frame, in a real browser."""

import re
import socket
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
from serving import APPLES_M, FRAME, LOOKING_ALONG_X, ROBOT, Camera, Method, ask, eventually, running
from support import CAMERA, exact_result, spheres_frame

import fastfruit
from fastfruit import Config, InputError
from fastfruit.camera.transforms import quaternions_of
from fastfruit.outputs.web import view as view_module
from fastfruit.outputs.web.pictures import approach_px
from fastfruit.result import Pick

# Elements are replaced with each frame, so they are measured in one call.
BOXES = """selector => [...document.querySelectorAll(selector)].map(element => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return { left, top, right, bottom, text: element.textContent };
})"""


def opened(page, url):
    page.goto(url)
    page.locator("body:not(.stale) #fruits tr").first.wait_for()
    return page


def rows(page):
    return page.evaluate("[...fruits.rows].map(row => [...row.cells].map(cell => cell.innerText))")


def middle_px(page, selector):
    """In the frame's pixels."""
    (stage,), box = page.evaluate(BOXES, "#stage"), page.evaluate(BOXES, selector)[0]
    middle = np.array([box["left"] + box["right"], box["top"] + box["bottom"]]) / 2 - [stage["left"], stage["top"]]
    return middle * CAMERA.width / (stage["right"] - stage["left"]) - 0.5


@pytest.mark.parametrize("robot", [{"gripper_radius_mm": 20}, ROBOT | {"base_from_camera": LOOKING_ALONG_X}])
def test_rank_1_stands_out_with_its_approach_and_each_row_is_found_without_tracking(page, robot):
    pixels = CAMERA.project(APPLES_M)
    with running(view=":0", track=False, **robot) as run:
        table = rows(opened(page, run.view))
        assert [(row[0], row[4][:6]) for row in table] == [("#2", "rank 1"), ("#1", "rank 2"), ("#3", "rank 3")]
        assert table[0][3] == ("0.70, −0.10, 0.55" if "base_frame" in robot else "0.10, −0.05, 0.60")
        assert robot.get("base_frame", "camera") in page.inner_text("#axes")
        assert page.locator("#labels span").all_inner_texts() == ["rank 1 #2", "rank 2 #1", "rank 3 #3"]
        assert page.inner_text("#best").startswith("Rank 1 is #2")
        for part in (".first", ".approach"):
            assert middle_px(page, f"#overlay {part}") == pytest.approx(pixels[1], abs=2)
        style = "s => getComputedStyle(document.querySelector(`#overlay ${s} path:last-child`))"
        first, other = (page.evaluate(f"s => ({style})(s).strokeWidth", s) for s in (".first", ".target"))
        assert (first, other) == ("4px", "2px")
        assert page.evaluate(f"({style})('.target').stroke") == "rgb(255, 107, 255)"
        assert page.locator("#key li:visible").count() == 5

        page.locator("#fruits tr").nth(2).click()
        shown = run.board.jobs[0].newest.sequence
        eventually(lambda: run.board.jobs[0].newest.sequence > shown + 10)  # the choice outlasts its frame
        assert middle_px(page, "#overlay .chosen") == pytest.approx(pixels[2], abs=2)
        stage = page.locator("#stage").bounding_box()
        page.mouse.click(*([stage["x"], stage["y"]] + pixels[0] * stage["width"] / CAMERA.width))
        assert page.inner_text("#fruits .chosen td") == "#1"


def test_a_slanting_approach_is_drawn_from_where_it_starts():
    slant = np.array([[0.866, 0, 0.5], [0, 1, 0], [-0.5, 0, 0.866]])
    pick = Pick((0, 0, 0.6), tuple(quaternions_of(slant[None])[0]), (0.5, 0, 0.866), 0, 1)
    config, result = Config(gripper_radius_mm=50, fingers=3), exact_result(FRAME, APPLES_M)
    drawn = approach_px(FRAME, result, pick, config)
    assert drawn["start"] == pytest.approx(CAMERA.project([-0.075, 0, 0.47]), abs=1)
    assert drawn["end"] == pytest.approx([319.5, 239.5], abs=1)
    assert drawn["fingers"][0] == pytest.approx(CAMERA.project([-0.075 + 0.0433, 0, 0.445]), abs=1)
    assert len(drawn["fingers"]) == 3
    assert approach_px(FRAME, result, pick._replace(position_m=(0, 0, 0.1)), config)["start"][0] > 0
    assert approach_px(FRAME, result, pick._replace(position_m=(0, 0, -0.1)), config) is None


def test_a_held_fruit_says_why_it_is_no_target(page):
    method = Method()
    with running(methods=[method], view=":0", gripper_radius_mm=20) as run:
        opened(page, run.view)
        depth = FRAME.depth.copy()
        depth[:, :280] = 0
        method.result = exact_result(replace(FRAME, depth=depth), APPLES_M)
        page.locator("#fruits .held").wait_for()
        assert re.fullmatch(r"too little depth on the fruit\nheld for .*s", rows(page)[-1][4])
        assert middle_px(page, "#overlay .held") == pytest.approx(CAMERA.project(APPLES_M[0]), abs=2)


def test_lengths_temperatures_colour_and_a_final_approach_are_shown_and_names_stay_text(page):
    result, name = exact_result(FRAME, APPLES_M[:1]), "<img src=x onerror=a>"
    skin = {"skins": np.array([[0.866, 0.5, 0.75, 100]]), "temperatures_c": np.array([23.46])}
    result = replace(
        result,
        detections=replace(result.detections, classes=(name,), **skin),
        measurements=replace(result.measurements, lengths_mm=np.array([182.0])),
        picks=[Pick(APPLES_M[0], (0, 0, 0, 1), (0, 0, 1), 5.0, 1, 1200.0, 17.2)],
    )
    with running(Camera(name), methods=[Method(result=result)], view=":0", track=False) as run:
        _, fruit, size, _, verdict = (cell.replace("\xa0", " ") for cell in rows(opened(page, run.view))[0])
        assert fruit == f"{name}\n23.5 °C\n75% red, 30°"
        assert re.fullmatch(r"75 ± \d\n182 long", size)
        assert verdict == "rank 1\n5 mm clear, ±17 mm; final approach, last seen free 1.2 s ago"
        assert page.inner_text("h1") == f"{name} (fused)"


def test_the_table_the_overlay_and_the_image_are_of_one_frame(page):
    """Each frame is one shade of grey, and has one fruit whose place says which."""
    places_m = [(0.04 * number - 0.2, 0, 0.8) for number in range(7)]
    results = [exact_result(spheres_frame([place_m]), [place_m]) for place_m in places_m]
    method = Method()
    method.before = lambda frame: setattr(method, "result", results[frame.index % 7])
    camera = Camera(fps=50, change=lambda frame: replace(frame, color=frame.color + 30 * (frame.index % 7)))
    sample = """async () => {
        const samples = [], canvas = new OffscreenCanvas(1, 1).getContext("2d");
        while (new Set(samples.map(String)).size < 7) {
            canvas.drawImage(document.getElementById("color"), 0, 0, 1, 1);
            const { x, width } = document.querySelector("#overlay .measured").getBBox();
            const inTable = parseFloat(fruits.rows[0].cells[3].textContent.replace("−", "-"));
            const grey = canvas.getImageData(0, 0, 1, 1).data[0];
            samples.push([grey / 30, (inTable + 0.2) / 0.04, (x + width / 2 - 169.5) / 30].map(Math.round));
            await new Promise(resolve => setTimeout(resolve, 2));
        }
        return samples;
    }"""
    with running(camera, methods=[method], view=":0", track=False) as run:
        samples = opened(page, run.view).evaluate(sample)
    assert {tuple(numbers) for numbers in samples} == {(number,) * 3 for number in range(7)}


@pytest.mark.parametrize("size", [(640, 360), (360, 640)], ids=["landscape", "portrait"])
def test_every_screen_has_the_image_and_rank_1_and_readable_labels(page, size):
    lens = fastfruit.Camera(*size, 400, 400, size[0] / 2, size[1] / 2)
    frame = spheres_frame(APPLES_M, camera=lens)
    camera = Camera("orchard/" + "a_long_name_" * 4, frame, fps=2)
    with running(
        camera, methods=[Method(result=exact_result(frame, APPLES_M))], view=":0", gripper_radius_mm=20
    ) as run:
        opened(page, run.view)
        for width, height in [(1366, 700), (812, 375), (812, 1000), (375, 667), (320, 568)]:
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("async () => { for (let i = 0; i < 6; i++) await new Promise(requestAnimationFrame); }")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            image, label, best = page.evaluate(BOXES, "#color, #labels .first, #best")
            for box in (image, label, best):
                assert 0 <= box["left"] < box["right"] <= width and 0 <= box["top"] < box["bottom"] <= height
            shown = image["right"] - image["left"], image["bottom"] - image["top"]
            assert shown[0] / shown[1] == pytest.approx(size[0] / size[1], rel=0.01)
            assert max(shown) > 0.4 * min(width, height)
            assert page.evaluate(BOXES, "#fruits tr")[0]["top"] < height - 15
            assert min(box["bottom"] - box["top"] for box in page.evaluate(BOXES, "#labels span")) >= 14


def test_a_still_image_gets_its_full_detail_and_a_photo_has_no_depth(page):
    frame = fastfruit.Frame(np.zeros((1080, 1920, 3), np.uint8))
    with running(Camera(frame=frame, fps=0.01), view=":0", fps=0.01, track=False) as run:
        opened(page, run.view).wait_for_function("() => document.getElementById('color').naturalWidth > 320")
        assert page.inner_text("#valid") == "none"
        assert page.locator("#side").is_hidden() and page.locator("#best").is_hidden()


def test_it_is_local_read_only_and_checks_the_host():
    with running(view=":0") as run:
        assert run.view.startswith("http://127.0.0.1:")
        assert [ask(run.view, "/status.json", Host=host)[0] for host in ("localhost:9", "orchard.example")] == [
            200,
            421,
        ]
        assert [ask(run.view, "/", method="POST")[0], ask(run.view, "/view.py")[0]] == [405, 404]
        for address in (urlsplit(run.view).netloc, "8470", ":port", "http://localhost:0"):
            with pytest.raises(InputError, match="--view-address"), running(view=address):
                pass


def test_nothing_is_encoded_unwatched_and_a_stuck_viewer_holds_nothing_up(monkeypatch):
    encoded, noise = [], np.random.default_rng(0).bytes(100_000)
    monkeypatch.setattr(view_module, "color_jpeg", lambda *_: encoded.append(1) or noise)
    with running(view=":0") as run:
        job = run.board.jobs[0]
        eventually(lambda: job.newest and job.newest.sequence > 3)
        assert not encoded
        with socket.create_connection(("127.0.0.1", urlsplit(run.view).port)) as stuck:
            stuck.sendall(b"GET /frame.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 300)
            before = job.newest.sequence
            eventually(lambda: job.newest.sequence > before + 5)
            assert ask(run.view, "/frame.json")[0] == 200
        assert 0 < len(encoded) < 100
