import http.client
import socket
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from fastfruit import InputError
from fastfruit.outputs import view as view_module
from fastfruit.outputs.view import LiveView


@pytest.fixture
def served(pipeline, view):
    frame = view.frame()
    result = pipeline.measure(
        frame, [fruit.box for fruit in pipeline.process(frame).fruits], labels="<img src=x onerror=a>"
    )
    with closing(LiveView(":0")) as live:
        live.write(frame, result := replace(result, age_ms=12.3, dropped=4))
        yield live, frame, result


def ask(live, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(live.url).netloc, timeout=10)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize("width", [1366, 375])
def test_the_page_shows_the_frame_and_says_when_it_is_stale(served, page, width):
    live, _, result = served
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(live.url)
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
    assert (page.inner_text("#age"), page.inner_text("#dropped")) == ("12 ms", "4")
    assert page.locator("#fruits tr").count() == len(result.fruits)
    assert "<img src=x" in page.inner_text("#fruits")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_text("No frame for").wait_for()
    live.close()
    page.get_by_text("does not answer").wait_for()


def test_it_is_local_read_only_and_checks_the_host(served):
    live = served[0]
    assert live.url.startswith("http://127.0.0.1:")
    assert [ask(live, "/state.json"), ask(live, "/state.json", Host="localhost:9")] == [200, 200]
    assert [ask(live, "/color.jpg", Host="orchard.example"), ask(live, "/", "POST"), ask(live, "/view.py")] == [
        421,
        405,
        404,
    ]
    with pytest.raises(InputError, match="--view-address"):
        LiveView(urlsplit(live.url).netloc)


def test_nothing_is_drawn_unwatched_and_a_stuck_viewer_holds_nothing_up(served, monkeypatch):
    (live, frame, result), drawn = served, []
    monkeypatch.setattr(view_module, "annotate", lambda color, _: drawn.append(1) or color)
    for _ in range(100):
        live.write(frame, result)
    assert not drawn
    with socket.create_connection(("127.0.0.1", urlsplit(live.url).port)) as stuck:
        stuck.sendall(b"GET /color.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n" * 300)
        live.write(frame, result)
        assert ask(live, "/state.json") == 200
    assert drawn
