"""Keeps readers from starving the feed.

Python's threads take equal turns, so a feed beside nine busy server threads would get a tenth of the time. Instead,
requests that overlap draw on one allowance: `_SHARE` of the processor time that the whole process gets. When it is
spent they wait, unless the feed has nothing to do. A lone request never waits, since it is one thread of two.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SHARE = 0.25
_SAVED_SECONDS = 0.4
"""The allowance of so long can be saved up, so that a page's first requests do not wait."""
_NAP_SECONDS = 0.02
_IDLE_SHARE = 0.1
"""A process that uses less of a nap than this has no work, unless it is waiting for a core."""


class _Step(threading.local):
    """What a thread is doing: a request, or one part of a download."""

    allowance: "Allowance"
    started: float | None = None
    """The thread's time when it began. None for a step that began alone, and so is free."""


_step = _Step()


def paced(body: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a body that is made as it is sent, with a new step of its request after each part."""
    for part in body:
        yield part
        _step.allowance.end_step()
        _step.allowance.begin_step()


class Allowance:
    """The processor time that some requests share."""

    def __init__(self) -> None:
        self._spent_until = 0.0
        """The process's time at which the allowance will have grown by all that has been spent."""
        self._steps = 0
        self._lock = threading.Lock()

    @contextmanager
    def request(self) -> Iterator[None]:
        """Serve a request in the block, once it may be."""
        self.begin_step()
        try:
            yield
        finally:
            self.end_step()

    def begin_step(self) -> None:
        with self._lock:
            overlaps = self._steps > 0
            self._steps += 1
        _step.allowance = self
        if overlaps:
            self._wait()
        _step.started = time.thread_time() if overlaps else None

    def end_step(self) -> None:
        with self._lock:
            self._steps -= 1
            if _step.started is not None:
                used = time.thread_time() - _step.started
                saved_from = time.process_time() - used - _SAVED_SECONDS
                self._spent_until = max(self._spent_until, saved_from) + used / _SHARE

    def _wait(self) -> None:
        while time.process_time() < self._spent_until:
            used = time.process_time()
            time.sleep(_NAP_SECONDS)
            if time.process_time() - used < _IDLE_SHARE * _NAP_SECONDS and not _waits_for_a_core():
                self._spent_until = 0.0


def _waits_for_a_core() -> bool:
    """Return whether another of our threads is ready to run, as on a crowded machine. Only Linux tells."""
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # It has just ended.
            state = (thread / "stat").read_bytes().rpartition(b")")[2].split()[0]
            if state == b"R" and int(thread.name) != threading.get_native_id():
                return True
    return False
