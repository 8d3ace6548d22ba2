"""Answers HTTP with waitress, in such a way that clients that stall cannot starve the others.

A client that stops reading holds a thread and a connection. So probes, downloads and all else each have threads of
their own, and stalled connections are closed as soon as threads or connections run short.
"""

import logging
import re
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from streammine.web.server.pacing import Allowance

_PROBES = ("/metrics", "/healthz", "/readyz")
MAX_CONNECTIONS = 400
STALL_SECONDS = 5
_UNSENT_BYTES = 256 * 1024
"""With more than this still to send, a thread waits for its client to read."""
_THREADS = {"probes": 2, "downloads": 4, "others": 8}
_SMALL_LIMIT = re.compile(r"\blimit=\d{1,3}\b")
"""A request for under 1,000 rules is no download: it is the page's table, or the like."""


def _kind_of(path: str, query: str) -> str:
    """Requests of one kind may hold each other up, but not those of another."""
    if path in _PROBES:
        return "probes"
    return "downloads" if path.startswith("/api/rules") and not _SMALL_LIMIT.search(query) else "others"


class _PacedTask:
    """A connection's next request, as a task for waitress. Its own work on the request is paid for too."""

    def __init__(self, connection: Any, allowance: Allowance) -> None:
        self._connection = connection
        self._allowance = allowance
        self.cancel = connection.cancel

    def service(self) -> None:
        with self._allowance.request():
            self._connection.service()


class _Pools:
    """A task dispatcher for waitress that has one pool of threads for each kind of request."""

    def __init__(self) -> None:
        self.pools: dict[str, Any] = {kind: ThreadedTaskDispatcher() for kind in _THREADS}
        self._allowances = {kind: Allowance() for kind in _THREADS}
        for kind, pool in self.pools.items():
            pool.set_thread_count(_THREADS[kind])

    def add_task(self, connection: Any) -> None:
        request = connection.requests[0]  # One that could not be parsed has no path.
        kind = _kind_of(getattr(request, "path", ""), getattr(request, "query", ""))
        self.pools[kind].add_task(_PacedTask(connection, self._allowances[kind]))


@contextmanager
def answering(listener: socket.socket, app: WSGIApplication) -> Iterator[None]:
    """Answer requests on background threads for as long as the block runs."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    # A request gives up the GIL dozens of times, and by default waits 5 ms each time for a busy miner to return it.
    sys.setswitchinterval(0.0002)
    sockets: dict[int, Any] = {}
    dispatcher: Any = _Pools()
    server: Any = create_server(
        app,
        map=sockets,
        _dispatcher=dispatcher,
        sockets=[listener],
        ident="streammine",
        connection_limit=2 * MAX_CONNECTIONS,  # at which waitress would stop accepting, probes too
        outbuf_high_watermark=_UNSENT_BYTES,
        log_socket_errors=False,
        max_request_body_size=1024,
    )
    stopping = threading.Event()

    def poll() -> None:
        while not stopping.is_set():
            wasyncore.loop(timeout=1, use_poll=True, map=sockets, count=1)
            threads_are_short = any(pool.queue for pool in dispatcher.pools.values())
            _make_room(list(server.active_channels.values()), threads_are_short=threads_are_short)

    thread = threading.Thread(target=poll, name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        server.pull_trigger()
        thread.join()
        for connection in list(server.active_channels.values()):
            connection.handle_close()  # which wakes a thread that waits to write to it
        for pool in dispatcher.pools.values():
            pool.shutdown(timeout=1)
        wasyncore.close_all(sockets)


def _make_room(connections: list[Any], *, threads_are_short: bool) -> None:
    """Close the connection that has been silent longest if there are too many, and any that stalls a needed thread."""
    if len(connections) > MAX_CONNECTIONS:
        min(connections, key=attrgetter("last_activity")).handle_close()
    if threads_are_short:
        for connection in connections:
            holds_a_thread = connection.requests and connection.total_outbufs_len > _UNSENT_BYTES
            if holds_a_thread and time.time() - connection.last_activity > STALL_SECONDS:
                connection.handle_close()
