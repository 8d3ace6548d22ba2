"""Keeps work that can wait, such as a gauge or a copy, to a share of the daemon's time."""

import time


def next_turn(started: float, share: float) -> float:
    """Return when work that has taken from `started` until now may next begin. Both are on the monotonic clock."""
    return started + (time.monotonic() - started) / share
