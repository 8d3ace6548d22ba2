"""Our side of systemd's notify protocol. Without NOTIFY_SOCKET, nothing is sent."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

_START_EXTENSION_SECONDS = 60
_KEEP_ALIVE_SECONDS = 5


class Systemd:
    """Tells systemd when the daemon is ready, alive, reloading and stopping."""

    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        watchdog = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
        self._period = min(watchdog / 4, _KEEP_ALIVE_SECONDS) if watchdog else _KEEP_ALIVE_SECONDS
        self._last_keep_alive = 0.0
        self._started = False

    def report(self, *, ready: bool, last_progress: float) -> None:
        """Send readiness once, and a keep-alive on progress only, so WatchdogSec is how long the loop may be stuck."""
        if ready and not self._started:
            self._started = True
            self._send("READY=1")
        if last_progress - self._last_keep_alive >= self._period:
            self._last_keep_alive = last_progress
            # A first compile, a long restore or an absent broker is no reason to time the start out.
            self._send("WATCHDOG=1" if self._started else f"EXTEND_TIMEOUT_USEC={_START_EXTENSION_SECONDS * 10**6}")

    @contextmanager
    def reloading(self) -> Iterator[None]:
        if self._started:
            self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        yield
        if self._started:
            self._send("READY=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        is_abstract = self._address.startswith("@")
        address = "\0" + self._address[1:] if is_abstract else self._address
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(), address)
        except OSError as error:
            log.warning("cannot notify systemd at %s: %s", self._address, error)
