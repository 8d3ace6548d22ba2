"""Runs a task so that a signal, or a reader that leaves, ends it at once.

Python handles signals on the main thread, and only between two steps of Python code. So the task, which may be deep
in a kernel or in the compiler, gets a thread of its own, and the main thread stays free to listen.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NoReturn, TypeVar

from streammine.errors import Interrupted, StreammineError
from streammine.output import stdout
from streammine.output.screen import clear_activities

T = TypeVar("T")

_POLL_SECONDS = 0.1
_THREAD_NAME = "streammine-task"


class CutShort(StreammineError):
    """A signal ended a command that had not finished. The status is the one that a shell gives for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name} before the end, so the result is incomplete")
        self.exit_status = 128 + number


def interruptible(
    task: Callable[[], T],
    *,
    wind_down: Callable[[], float] | None = None,
    supervise: Callable[[], None] = lambda: None,
    needs_stdout: bool = True,
) -> T:
    """Return what `task` returns. Raise `CutShort` on SIGTERM or Ctrl-C, and `Interrupted` if stdout is closed.

    A task that runs until it is stopped gives `wind_down`, and then a signal is a normal end: `Interrupted` too.
    `wind_down` asks the task to stop and says how many seconds that may take; a second Ctrl-C cuts them short.
    `supervise` is called several times a second while the task runs.
    """
    outcome: Future[T] = Future()
    worker = threading.Thread(target=_run_into, args=(outcome, task), name=_THREAD_NAME, daemon=True)
    signals: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: signals.append(number)) for number in stops]
    try:
        worker.start()
        while worker.is_alive() and not (signals or (needs_stdout and stdout.is_closed())):
            supervise()
            worker.join(_POLL_SECONDS)
        grace = wind_down() if wind_down and worker.is_alive() else 0
        deadline = time.monotonic() + grace
        while worker.is_alive() and time.monotonic() < deadline and signals.count(signal.SIGINT) < 2:
            worker.join(_POLL_SECONDS)
        if not worker.is_alive():
            return outcome.result()
        if signals and not wind_down:
            raise CutShort(signals[0])
        raise Interrupted
    finally:
        for number, handler in zip(stops, before, strict=True):
            signal.signal(number, handler)


def _run_into(outcome: Future[T], task: Callable[[], T]) -> None:
    try:
        outcome.set_result(task())
    except BaseException as error:
        outcome.set_exception(error)


def exit_process(status: int) -> NoReturn:
    """End the process. An abandoned task cannot be joined, and must not meet an interpreter that is shutting down."""
    if not any(thread.name == _THREAD_NAME for thread in threading.enumerate()):
        sys.exit(status)
    clear_activities()
    stdout.writing.acquire(timeout=0.5)
    if status == 128 + signal.SIGINT:  # a shell leaves its own script or loop only if we die of the Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    os._exit(status)
