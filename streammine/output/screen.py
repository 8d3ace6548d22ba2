"""The terminal: one console for all that is shown on it, and a progress line for long steps.

rich is slow to import and a pipe has no use for it, so it is imported only when something is shown.
"""

import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from streammine.output.text import printable

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.live import Live

Section = TypeVar("Section")

_QUIET_SECONDS = 1.0
_showing: list["Live"] = []


@cache
def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal's encoding may lack a letter of an item
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def console() -> "Console":
    """The console for stdout, which prints above any progress line. Markup is off, so that item names stay text."""
    return _console(stderr=os.isatty(1) and os.isatty(2) and os.path.sameopenfile(1, 2))


def print_line(text: str, style: str | None = None) -> None:
    """Print a heading or a note. The terminal wraps it, so that it is still one line when it is copied."""
    console().print(text, style=style, soft_wrap=True)


def spaced(sections: Iterable[Section], blank_lines: int = 1) -> Iterator[Section]:
    """Yield each section to be printed, and print blank lines between them."""
    for number, section in enumerate(sections):
        if number:
            console().line(blank_lines)
        yield section


@contextmanager
def activity(description: str, done: Callable[[], float] | None = None) -> Iterator[None]:
    """On a terminal, show a progress line after a second. It has a bar if `done` gives the share that is done."""
    if not sys.stderr.isatty():
        yield
        return
    live = _progress_line(description, done)
    _showing.append(live)
    try:
        with live:
            yield
    finally:
        _showing.remove(live)


def clear_activities() -> None:
    """Clear the progress line of a task that is being abandoned, and give the cursor back."""
    for live in reversed(_showing):
        live.stop()


def _progress_line(description: str, done: Callable[[], float] | None) -> "Live":
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    started = time.monotonic()
    spinner = Spinner("dots", Text(printable(description), style="dim", no_wrap=True))

    def draw() -> "RenderableType":
        if time.monotonic() - started < _QUIET_SECONDS:
            return Group()
        if done is None:
            return spinner
        share = done()
        line = Table.grid(padding=(0, 1))
        line.add_row(spinner, ProgressBar(1, share, width=24), Text(f"{share:.0%}", style="dim"))
        return line

    return Live(console=_console(stderr=True), get_renderable=draw, transient=True, redirect_stdout=False)
