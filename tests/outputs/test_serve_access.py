"""Who may use `--serve`. Every server and page here is the test's own."""

import http.server
import socket
import threading
from urllib.parse import urlsplit

import pytest
from serving import ask, running
from support import write_set

from fastfruit import InputError

TOKEN = "0123456789abcdef0123456789abcdef"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MARK = {"track_id": 2, "outcome": "picked"}
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("FASTFRUIT_TOKEN", raising=False)


def statuses(url, **headers):
    """Of a result, a mark and a WebSocket."""
    return [ask(url, *asked, **headers)[0] for asked in (["/result"], ["/mark", MARK])] + [
        ask(url, "/ws", **UPGRADE | headers)[0]
    ]


def test_any_address_but_loopback_needs_a_token(cli, tmp_path, view, monkeypatch):
    row = write_set(tmp_path / "row", view)
    status, out, errors = cli("run", row, "--serve", "--serve-address", "0.0.0.0:0", "--out", "saved")
    assert (status, out, len(errors.splitlines())) == (2, "", 1)
    assert "FASTFRUIT_TOKEN" in errors and not (tmp_path / "saved").exists()
    monkeypatch.setenv("FASTFRUIT_TOKEN", TOKEN)
    with running(serve="0.0.0.0:0", gripper_radius_mm=20) as run:
        url = run.serve.replace("0.0.0.0", "127.0.0.1")
        for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer äpfel"):
            assert statuses(url, **{"Authorization": wrong} if wrong else {}) == [401] * 3
        assert statuses(url, **BEARER) == statuses(url, Host="robot.example", **BEARER) == [200, 200, 101]
        for page in ({"Origin": "http://orchard.example"}, {"Origin": "http://a.example", "Host": "a.example"}):
            assert statuses(url, **page | BEARER) == [403] * 3


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_token_file_as_any_editor_saves_it_also_guards_loopback(tmp_path, encoding):
    (tmp_path / "token").write_bytes(f"{TOKEN} \r\n".encode(encoding))
    with running(serve=":0", token_file=tmp_path / "token") as run:
        assert [ask(run.serve, "/")[0], ask(run.serve, "/", **BEARER)[0]] == [401, 200]


@pytest.mark.parametrize("text", [None, "", "secret", f"{TOKEN}\n{TOKEN}", "ä" * 20])
def test_a_token_that_is_missing_or_weak_is_refused_and_not_shown(tmp_path, text):
    if text is not None:
        (tmp_path / "file").write_text(text, "utf-8")
    with pytest.raises(InputError, match="token") as error, running(serve=":0", token_file=tmp_path / "file"):
        pass
    assert not text or text not in str(error.value)


def test_the_host_the_origin_and_the_content_type_are_checked(caplog):
    with running(serve=":0", gripper_radius_mm=20) as run:
        url = run.serve
        assert statuses(url, Host="localhost:9") == statuses(url, Origin=url[:-1]) == [200, 200, 101]
        assert statuses(url, Host="orchard.example") == statuses(url, Host="127.0.0.1.example") == [421] * 3
        for origin in ("null", "", "http://127.0.0.1:9", "https://orchard.example"):
            assert statuses(url, Origin=origin) == [403] * 3
        assert statuses(url, **{"Sec-Fetch-Site": "same-site"}) == [403] * 3
        assert ask(url, "/mark", MARK, **{"Content-Type": "text/plain"})[0] == 415
        assert ask(url, "/mark?track_id=2&outcome=picked")[0] == 405
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as link:
            link.sendall(b"GET / HTTP/1.1\r\nno header\r\n\r\n")
            assert b" 400 " in link.recv(100)
    assert not caplog.records


def test_a_page_in_a_real_browser_can_send_nothing(page):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<body></body>")

    attempts = """async ([url, body]) => {
        const outcome = (request) => request.then((response) => response.type, () => "blocked");
        const headers = { "Content-Type": "application/json" };
        navigator.sendBeacon(`${url}mark`, body);
        return [
            await outcome(fetch(`${url}mark`, { method: "POST", body, headers })),
            await outcome(fetch(`${url}mark`, { method: "POST", body, mode: "no-cors" })),
            await outcome(fetch(`${url}result`)),
            await new Promise((resolve) => Object.assign(new WebSocket(`${url.replace("http", "ws")}ws`), {
                onopen: () => resolve("open"), onerror: () => resolve("blocked"),
            })),
        ];
    }"""
    with (
        running(serve=":0", gripper_radius_mm=20) as run,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        ask(run.serve, "/result")
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
        assert page.evaluate(attempts, [run.serve, '{"track_id": 2, "outcome": "picked"}']) == ["blocked"] * 4
        after = ask(run.serve, "/result")[1]["sequence"]
        assert all(fruit["pick"] for fruit in ask(run.serve, f"/result?after={after}")[1]["result"]["fruits"])
