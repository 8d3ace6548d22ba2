"""Messages on stderr: one line each, as text or as JSON."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from streammine.output.text import printable
from streammine.settings.service import LogSettings


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        trace = f"\n{self.formatException(record.exc_info)}" if record.exc_info else ""
        return level + printable(record.getMessage()) + trace


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _StderrHandler(logging.Handler):
    """Writes to whatever `sys.stderr` is now, which a progress line replaces while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except OSError:
            self.handleError(record)


_handler = _StderrHandler()


def start_logging(settings: LogSettings) -> None:
    """Apply the settings. The level is for our own messages: libraries are heard only from warnings up."""
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    _handler.setFormatter(_JsonFormatter() if settings.log_format == "json" else _TextFormatter())
    logging.root.addHandler(_handler)
    logging.root.setLevel(max(level, logging.WARNING))
    logging.getLogger("streammine").setLevel(level)
    logging.captureWarnings(True)


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """Yield a list that fills with our warnings, even those that --log-level keeps off the terminal."""
    warnings: list[str] = []

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())

    logger = logging.getLogger("streammine")
    keeper = Keeper(logging.WARNING)
    level = logger.level
    _handler.setLevel(level)
    logger.setLevel(min(level, logging.WARNING))
    logger.addHandler(keeper)
    try:
        yield warnings
    finally:
        logger.removeHandler(keeper)
        logger.setLevel(level)
        _handler.setLevel(logging.NOTSET)


@contextmanager
def nothing_said_twice() -> Iterator[None]:
    """Within the block, leave out a message that has been given already."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if message in said:
            return False
        said.add(message)
        return True

    _handler.addFilter(is_new)
    try:
        yield
    finally:
        _handler.removeFilter(is_new)
