"""Waiting for a broker, a database or any other server that is down.

Every client sorts its errors into two kinds. A *refusal*, such as a wrong password, ends the run. Anything that waiting
may cure is `Unavailable`, and is tried again without end, in one of three ways:

    Outage.retry        blocks the loop, for work that nothing may overtake
    Outage.may_retry    lets the loop go on, and says when to try again
    RetryingThread      starts a thread's work again
"""

import logging
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from streammine.errors import StreammineError
from streammine.transport.ports import Heartbeat

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_LOG_EVERY_SECONDS = 60

Result = TypeVar("Result")


class Unavailable(StreammineError):
    """A server did not do what was asked, and may later. The client that raised this must not be used again."""


def is_transient(status: int) -> bool:
    """Return whether an HTTP status says that the server is down or busy, so that the request may work later."""
    return status >= 500 or status in {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}


class Outage:
    """The failures of one activity. It logs when they start, go on and end, and knows when to try again."""

    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._since: float | None = None
        self._logged_at = 0.0
        self._retry_at = 0.0

    @property
    def ongoing(self) -> bool:
        return self._since is not None

    @property
    def may_retry(self) -> bool:
        """Whether the pause after the last failure is over. This is for a caller that must not sleep."""
        return time.monotonic() >= self._retry_at

    def delay_retry(self, seconds: float = _RETRY_SECONDS) -> None:
        """Make `may_retry` false for at least so long."""
        self._retry_at = max(self._retry_at, time.monotonic() + seconds)

    def note(self, error: Unavailable) -> None:
        """Record a failed attempt."""
        self.delay_retry()
        now = time.monotonic()
        if self._since is None:
            self._since = now
        elif now - self._logged_at < _LOG_EVERY_SECONDS:
            return
        self._logged_at = now
        log.warning("cannot %s, and will keep trying: %s", self._activity, error)

    def end(self) -> None:
        """Record an attempt that worked."""
        if self._since is not None:
            log.info("able to %s again after %.0f s", self._activity, time.monotonic() - self._since)
            self._since = None

    def retry(self, attempt: Callable[[], Result], heartbeat: Heartbeat) -> Result:
        """Call `attempt` until it does not raise `Unavailable`, and return its result."""
        while True:
            try:
                result = attempt()
            except Unavailable as error:
                self.note(error)
                heartbeat.stopping.wait(_RETRY_SECONDS)
                heartbeat.beat_or_stop()
            else:
                self.end()
                return result


class RetryingThread(threading.Thread):
    """A thread that starts its work again after each outage. The work should return once `is_closed` is set."""

    def __init__(self, name: str, work: Callable[[], None], outage: Outage) -> None:
        super().__init__(name=name, daemon=True)
        self.is_closed = False
        self._work = work
        self._outage = outage
        self._failure: Exception | None = None

    def run(self) -> None:
        while not (self.is_closed or self._failure):
            try:
                self._work()
            except Unavailable as error:
                self._outage.note(error)
                time.sleep(_RETRY_SECONDS)
            except Exception as error:
                self._failure = error

    def raise_if_failed(self) -> None:
        """Raise, on the caller's thread, the error that has ended the work for good."""
        if self._failure:
            raise self._failure
