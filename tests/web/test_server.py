"""Listening, the open paths, and who may see the rest."""

import random
import socket
import threading
from base64 import b64encode
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from prometheus_client import Counter
from pydantic import ValidationError

from streammine.errors import SettingsError
from streammine.model import Basket
from streammine.settings.web import Address, WebSettings
from streammine.web.server import connections, listener
from streammine.web.status import DaemonState
from tests.web.shop import Shop

OPEN = ["/metrics", "/healthz", "/readyz"]
GUARDED = ["/", "/main.js", "/api/rules", "/api/rules.csv", "/api/recommend", "/api/status"]
TOKEN = "s3cret=+/é"


def statuses(client, paths, headers=None):
    return {client.get(path, headers).status for path in paths}


@pytest.fixture
def busy_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield Address(*taken.getsockname())


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("0.0.0.0:80", ("0.0.0.0", 80)),
        ("[::1]:9000", ("::1", 9000)),
        ("localhost:0", ("localhost", 0)),
        (":9000", ("127.0.0.1", 9000)),
        (9000, ("127.0.0.1", 9000)),
        ("OFF", "off"),
    ],
)
def test_listen_is_read_as_people_type_it(text, meaning):
    assert WebSettings(listen=text).listen == meaning


@pytest.mark.parametrize("text", ["localhost", "host:65536", "http://localhost:80", "::1:80", ""])
def test_a_wrong_listen_says_what_is_expected(text):
    with pytest.raises(ValidationError, match="expected HOST:PORT"):
        WebSettings(listen=text)


def test_off_gives_no_url(autumn):
    with autumn.serving(listen="off") as client:
        assert client.url is None


def test_a_busy_default_port_moves_and_says_so(autumn, busy_address, monkeypatch, caplog):
    monkeypatch.setattr(listener, "DEFAULT_ADDRESS", busy_address)
    with autumn.serving(listen=None) as client:
        assert client.get("/healthz").status == 200
        assert f"port {busy_address.port} is busy, so listening on port {urlsplit(client.url).port}" in caplog.text


def test_a_busy_port_that_was_asked_for_is_an_error(autumn, busy_address):
    with (
        pytest.raises(SettingsError, match=f"{busy_address}: Address already in use;"),
        autumn.serving(listen=busy_address),
    ):
        pass


def test_stopping_frees_the_port_and_the_loop_despite_an_open_connection(autumn):
    before = set(threading.enumerate())
    with autumn.serving() as client:
        address = Address("127.0.0.1", urlsplit(client.url).port)
        idle = socket.create_connection(address)
        client.get("/healthz")
    assert "http" not in {thread.name for thread in set(threading.enumerate()) - before}
    with idle, autumn.serving(listen=address) as client:
        assert client.get("/healthz").status == 200


def test_stalled_downloads_hold_up_nothing_else_however_many_there_are(monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 30)
    monkeypatch.setattr(connections, "STALL_SECONDS", 3600)
    draw, items = random.Random(0), [letter * 1000 for letter in "abcdefghijklmnopqrst"]
    shop = Shop(min_count=20, slide=400).sell([Basket(draw.sample(items, 10)) for _ in range(400)])
    with shop.serving() as client, ExitStack() as stack:

        def stall():
            download = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(client.url).port)))
            download.sendall(b"GET /api/rules HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return download

        for _ in range(4):
            assert stall().recv(12) == b"HTTP/1.1 200"
        for _ in range(100):
            stall()
        assert statuses(client, [*OPEN, "/api/recommend", "/api/status"]) == {200}
        assert client.json("/api/rules", limit=1)["total"] > 5000

        monkeypatch.setattr(connections, "STALL_SECONDS", 0.05)
        assert client.json("/api/rules", item="none such") == {"total": 0, "rules": []}


def test_probes_and_metrics_follow_the_daemon():
    shop = Shop()
    Counter("streammine_baskets", "Baskets.", registry=shop.status.registry).inc(3)
    with shop.serving() as client:
        assert "streammine_baskets_total 3.0" in client.get("/metrics").text
        for healthy, ready, expected in [
            (True, True, [200, 200]),
            (True, False, [200, 503]),
            (False, True, [503, 200]),
        ]:
            shop.daemon_state = DaemonState(healthy, ready)
            assert [client.get(path).status for path in ("/healthz", "/readyz")] == expected


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:9470"])
def test_loopback_is_open_under_its_own_names(client, host):
    assert statuses(client, GUARDED, {"Host": host}) == {200}


@pytest.mark.parametrize("host", ["shop.example", "localhost.shop.example", "127.0.0.1.shop.example:80", ""])
def test_loopback_refuses_a_foreign_host_header(client, host):
    assert statuses(client, GUARDED, {"Host": host}) == {403}
    assert statuses(client, OPEN, {"Host": host}) == {200}


def test_loopback_refuses_a_malformed_host_header(client):
    # From 3.1 on, waitress answers 400 before the guard is asked.
    guarded, unguarded = (statuses(client, paths, {"Host": "["}) for paths in (GUARDED, OPEN))
    assert (guarded, unguarded) in [({400}, {400}), ({403}, {200})]


@pytest.mark.parametrize("token", [None, " "])
def test_off_loopback_and_without_a_token_only_metrics_and_health_are_served(autumn, caplog, token):
    with autumn.serving(listen="0.0.0.0:0", web_token=token) as client:
        assert statuses(client, GUARDED, {"Authorization": "Bearer "}) == {403}
        assert statuses(client, OPEN) == {200}
    assert "--web-token-file" in caplog.text


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
def test_a_token_is_asked_for_wherever_one_is_set(autumn, tmp_path, caplog, host):
    caplog.set_level("DEBUG")
    file = tmp_path / "token"
    file.write_text(f"{TOKEN}\r\n", encoding="utf-8-sig")
    with autumn.serving(listen=f"{host}:0", web_token_file=file) as client:
        assert statuses(client, OPEN) == {200}
        assert statuses(client, GUARDED) == {401}
        for wrong in ["Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Basic !", "Basic é", "Digest a=b", TOKEN]:
            assert statuses(client, GUARDED, {"Authorization": wrong.encode()}) == {401}
        for right in [f"Bearer {TOKEN}".encode(), b"Basic " + b64encode(f"anyone:{TOKEN}".encode())]:
            assert statuses(client, GUARDED, {"Authorization": right, "Host": "rules.example"}) == {200}
    assert TOKEN not in caplog.text + repr(WebSettings(web_token=TOKEN))


@pytest.mark.parametrize(
    ("content", "complaint"), [(None, "cannot read"), (b"\n", "one line"), (b"a\nb", "one line"), (b"\xff", "UTF-8")]
)
def test_a_bad_token_file_is_named(tmp_path, content, complaint):
    file = tmp_path / "token"
    if content:
        file.write_bytes(content)
    with pytest.raises(ValidationError, match=complaint):
        WebSettings(web_token_file=file)


def test_only_the_pages_own_files_are_served_and_under_a_strict_policy(client):
    policy = client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert statuses(client, ["/../app.py", "/page", "/api/", "/api/nothing"]) == {404}
    assert client.get("/api/rules", method="POST").status == 405


def test_a_refusal_is_json_for_a_program_and_an_escaped_page_for_a_browser(client):
    assert client.get("/<b>", {"Accept": "*/*"}).text == '{"error":"nothing is served at /<b>"}'
    page = client.get("/<b>", {"Accept": "text/html,*/*;q=0.8"})
    assert (page.status, page.headers.get_content_type()) == (404, "text/html")
    assert "Nothing is served at /&lt;b&gt;." in page.text
