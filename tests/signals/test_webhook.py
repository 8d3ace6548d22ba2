"""--webhook, against a real HTTP server."""

import json
import os
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from streammine.errors import StreammineError
from streammine.settings.commands import RunSettings
from streammine.stream.state import stored
from streammine.transport import webhook
from streammine.transport.ports import Assigned, Heartbeat
from tests.runtime.program import until
from tests.signals.shop import as_text
from tests.signals.test_outputs import BASKETS, DAILY, signal

SECRET = "T0P-53CRET"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.server.attempts.append((self.path, self.headers))
        self.server.is_awake.wait()
        self.server.received += [body] * (status == 200)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        if status != 200:
            self.wfile.write(f"no_text\n\x1b[2J at {self.path} for {self.headers['Authorization']}, {SECRET}".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(webhook, "_FIRST_PAUSE_SECONDS", 0.01)
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.statuses, server.attempts, server.received, server.is_awake = [], [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/{SECRET}"
        server.is_awake.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.is_awake.set()
        server.shutdown()


def post(url, signals):
    results = []
    with closing(webhook.Webhook(url, results.append, Heartbeat())) as hook:
        hook.send(0, signals)
        until(lambda: not hook.waiting())
    return Counter(results)


def test_a_post_is_tried_again_in_order_unless_it_is_itself_at_fault(server, caplog):
    server.statuses = [503, 429, 200, 404, 302, 401, 200, 400]
    assert post(server.url, [signal(count=n) for n in range(4)]) == {"delivered": 3, "failed": 6, "dropped": 1}
    assert [body["count"] for body in server.received] == [0, 1, 3]
    assert server.received[0]["text"] == "BANANAS: none sold since 1 June, 49 expected"
    assert "answered 404" in caplog.text and SECRET not in caplog.text


def test_a_refusal_is_logged_with_the_servers_reason_and_none_of_the_address(server, caplog):
    server.statuses = [400]
    post(server.url.replace("//", "//ann:p%40ss@") + "?k=abc", [signal()])
    assert (
        r"answered 400 (no_text \x1b[2J at /***?*** for Basic ***, ***), and will not get this: BANANAS" in caplog.text
    )


def test_a_login_in_the_address_becomes_a_header(server):
    post(server.url.replace("//", "//ann:p%40ss@"), [signal()])
    ((path, headers),) = server.attempts
    assert (path, headers["Authorization"]) == (f"/hooks/{SECRET}", "Basic YW5uOnBAc3M=")
    assert headers["Content-Type"] == "application/json"


def test_a_run_without_state_fails_if_the_server_is_dead_at_its_end(server, monkeypatch, caplog):
    server.shutdown()
    server.server_close()
    monkeypatch.setattr(webhook, "_PATIENCE_SECONDS", 0.3)
    hook = webhook.Webhook(server.url, lambda _: None, Heartbeat())
    hook.send(0, [signal()] * 1_500)
    hook.finish()
    with pytest.raises(StreammineError, match="1,500 signals had not reached the webhook"):
        hook.close()
    assert caplog.text.count("gave no answer (ConnectionRefusedError)") == 1 and SECRET not in caplog.text


def test_a_long_queue_is_stored_in_parts_that_kafka_takes(server):
    server.is_awake.clear()
    signals = [signal(items=(os.urandom(300).hex(),)) for _ in range(4_000)]
    with closing(webhook.Webhook(server.url, lambda _: None, Heartbeat(), durable=True)) as first:
        entries = first.take_entries(0, [SimpleNamespace(signals=signals)])
    assert len(entries) > 2 and max(map(len, entries.values())) < 500_000
    entries[stored.FEED_KEY] = stored.pack({"version": stored.FORMAT_VERSION})
    with closing(webhook.Webhook(server.url, lambda _: None, Heartbeat(), durable=True)) as second:
        second.assign(Assigned(0, entries, []), [])
        assert second.waiting() == len(signals)


@pytest.mark.parametrize(
    "url", ["hooks.example.com/x", "file:///x", "https://a.example/x y", "https://a.example:99999/"]
)
def test_an_address_that_cannot_work_is_refused(url):
    with pytest.raises(ValidationError, match="expected https:"):
        RunSettings(webhook=url)


def test_a_silent_server_holds_nothing_up_and_a_crash_loses_nothing(server, start):
    server.is_awake.clear()
    flags = (*DAILY, "--webhook", server.url, "--state", "state.db", "--listen", "0", "--log-level", "debug")
    first = start("run", *flags, "--interval", "100ms")
    first.send(as_text(BASKETS))
    first.wait_for_tick(seen=len(BASKETS))
    first.wait_until(lambda: first.metrics()["webhook_waiting"] == 3)
    assert SECRET not in first.log + first.get("/metrics")[1] + first.get("/api/status")[1]
    first.kill()
    server.is_awake.set()
    until(lambda: len(server.received) == len(server.attempts))
    server.received.clear()

    second = start("run", *flags)
    second.wait_until(lambda: second.metrics()["webhook_posts_total:delivered"] == 3)
    assert second.finish() == start("run", *flags).finish() == 0
    assert [body["kind"] for body in server.received] == ["stopped", "over", "rising"]
    assert SECRET.encode() not in Path("state.db").read_bytes()


def test_a_stop_while_the_database_is_down_has_nothing_posted_again(server, start):
    Path("in.jsonl").write_text(as_text(BASKETS))
    flags = ("in.jsonl", *DAILY, "--webhook", server.url, "--state", "state.db", "--listen", "0")
    server.is_awake.clear()
    with closing(sqlite3.connect("out.db", isolation_level=None)) as lock:
        lock.execute("PRAGMA journal_mode=wal")
        lock.execute("BEGIN IMMEDIATE")
        first = start("run", *flags, "--output-database", "sqlite:///out.db?timeout=0.1")
        first.wait_until(lambda: first.metrics()["baskets_total"] == len(BASKETS))
        first.wait_until(lambda: first.metrics()["webhook_waiting"] == 3)
        server.is_awake.set()
        first.wait_until(lambda: first.metrics()["webhook_waiting"] == 0)
        first.process.terminate()
        assert first.wait() == 0
    assert (start("run", *flags).wait(), len(server.received)) == (0, 3)


def test_a_file_is_posted_before_the_run_ends(server, start):
    Path("in.jsonl").write_text(as_text(BASKETS))
    program = start("run", "in.jsonl", *DAILY, "--signals", env={"STREAMMINE_WEBHOOK": server.url})
    assert program.wait() == 0 and len(server.received) == 3
    posted = [{name: value for name, value in body.items() if name != "text"} for body in server.received]
    assert posted == [record for record in program.records if record["op"] == "signal"]


@pytest.mark.parametrize("path, posts", [(f"/hooks/{'a1' * 13}", 1), ("/my-service", 2)], ids=["Mattermost", "other"])
def test_a_range_is_one_post_in_a_chat(server, path, posts):
    hook = webhook.Webhook(f"http://127.0.0.1:{server.server_port}{path}", lambda _: None, Heartbeat())
    hook.send(0, [signal(items=("Peach yoghurt",)), signal(items=("Plum yoghurt",))])
    until(lambda: not hook.waiting())
    hook.close()
    records = [record for post in server.received for record in post.get("members", [post])]
    assert len(server.received) == posts
    assert [record["items"] for record in records] == [["Peach yoghurt"], ["Plum yoghurt"]]
