"""The commands, each as a whole process: every pattern, algorithm, output format and sink."""

import os
import pty
import subprocess
import tempfile
import threading
import uuid
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.corners.inputs import STREAMMINE
from tests.kafka.broker import Broker
from tests.postgres import Postgres

PATTERNS = "bundles", "companions", "substitutes", "closed", "frequent", "maximal", "items"
SUPPORT = "--min-support=1%"


class Servers(ExitStack):
    """What the sinks write to. Each server starts on loopback when it is first needed."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def new_file(self, suffix):
        return self._folder / f"{uuid.uuid4().hex}.{suffix}"

    def new_topic(self, flag):
        return ["--bootstrap-servers", self._broker.address, flag, uuid.uuid4().hex]

    @cached_property
    def _broker(self):
        return self.enter_context(Broker(self._folder / "broker"))

    @cached_property
    def postgres(self):
        return self.enter_context(Postgres())

    @cached_property
    def webhook(self):
        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Receiver))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def corners(sales, servers):
    """Each corner's name, and a function that prepares it and returns the work to time."""

    def command(*arguments, runner=_to_a_file):
        return partial(runner, [*STREAMMINE, *map(str, [*arguments, *sales.arguments])])

    def run(*arguments, runner=_to_a_file):
        return command("run", "--listen=off", "--window", sales.window, *arguments, runner=runner)

    yield "mine", lambda: command("mine")
    for kind in PATTERNS:
        yield f"mine --patterns {kind}", partial(command, "mine", "--patterns", kind)
    for algorithm in "fpgrowth", "apriori", "partition":
        yield f"mine --algorithm {algorithm}", partial(command, "mine", "--algorithm", algorithm, SUPPORT)
    yield "mine --significance", lambda: command("mine", "--significance=0.05")
    for kind in "csv", "table":
        yield f"mine --output-format {kind}", partial(command, "mine", "--output-format", kind)
    yield "mine, to a terminal", lambda: command("mine", runner=_to_a_terminal)
    yield "explain", lambda: command("explain", " => ".join(sales.rule))
    yield "explain --every", lambda: command("explain", sales.rule[0], "--every=1w")
    yield "compare", lambda: command("compare", "--focus", sales.last_weeks)
    yield "report", lambda: command("report", "--output", servers.new_file("html"))
    yield "check", lambda: command("check")
    yield "feed", lambda: command("feed", *servers.new_topic("--input-topic"))

    state = servers.new_file("db")
    yield "run", run
    yield "run, to a terminal", lambda: run(runner=_to_a_terminal)
    yield "run --state", lambda: run("--state", state)
    yield "reset", lambda: partial(_to_a_file, [*STREAMMINE, "reset", "--yes", "--state", state])
    yield "run, to SQLite", lambda: run("--output-database", f"sqlite:///{servers.new_file('db')}")
    yield "run, to PostgreSQL", lambda: run("--output-database", servers.postgres.new_database())
    yield "run, to Kafka", lambda: run(*servers.new_topic("--output-topic"))
    yield "run --signals", lambda: run("--signals")
    yield "run --webhook", lambda: run("--webhook", servers.webhook)


def _to_a_file(command):
    with tempfile.TemporaryFile() as output:
        result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr.splitlines()[-1])


def _to_a_terminal(command):
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while os.read(screen, 1 << 16):
                pass
    os.close(screen)
    if process.returncode:
        raise RuntimeError(f"exit status {process.returncode}")
