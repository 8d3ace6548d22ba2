"""Posts signals to --webhook from a thread of its own, one at a time and in order.

The signals that wait are stored with their shard's window, in the commit that publishes them. So with state a signal is
posted at least once, and twice only if the process dies between the post and the next commit. It waits for as long as
the server is down or the address is wrong, and is given up only if the server objects to that very post. The address is
never logged.
"""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from streammine.errors import StreammineError
from streammine.model import Signal
from streammine.output.text import counted
from streammine.settings.rules import RuleSettings
from streammine.signals.ranges import lines_of
from streammine.signals.sentences import line
from streammine.stream import Tick
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal
from streammine.transport.ports import Assigned, Heartbeat, Subscriber
from streammine.transport.webhook_client import WebhookClient

log = logging.getLogger(__name__)

MOST_WAITING = 100_000
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_PATIENCE_SECONDS = 10
"""When the input has ended, the run waits so long for each further delivery."""
_BEAT_SECONDS = 0.2
_KEY = "webhook"

PostResult = Literal["delivered", "failed", "dropped"]
"""What is counted: a signal that was delivered or dropped, or an attempt that failed."""


class _Post(NamedTuple):
    shard: int
    signals: list[Signal]


class Webhook(Subscriber):
    """The signals that wait to be posted. Only `finish` ever waits for the server."""

    def __init__(
        self,
        url: str,
        count: Callable[[PostResult], object],
        heartbeat: Heartbeat,
        categories: Mapping[str, str] = MappingProxyType({}),
        *,
        durable: bool = False,
    ) -> None:
        """`durable` says that what waits is stored for the next run."""
        self._durable = durable
        self._journals: defaultdict[int, Journal] = defaultdict(Journal)
        self._next_post_due = 0.0
        """When the server last took a post, or the time at which it has asked for the next."""
        self._has_run_out_of_patience = False
        self._client = WebhookClient(url)
        self._categories = categories
        self._count = count
        self._heartbeat = heartbeat
        self._waiting: deque[_Post] = deque()
        self._unsaved: set[int] = set()
        self._has_overflowed = False
        self._changed = threading.Condition()
        self._closed = threading.Event()
        threading.Thread(target=self._deliver, name="webhook", daemon=True).start()

    def waiting(self) -> int:
        return len(self._waiting)

    def assign(self, assigned: Assigned, segments: Iterable[str | None]) -> None:
        """Take up what the shard's last owner had not delivered."""
        if _KEY in assigned.entries:
            values = self._journals[assigned.shard].open(assigned.entries)
            self.send(assigned.shard, stored.unpack(_KEY, values[_KEY], list[Signal]))

    def drop(self, shard: int) -> None:
        """Leave the shard's signals to its next owner."""
        with self._changed:
            self._waiting = deque(each for each in self._waiting if each.shard != shard)
            self._journals.pop(shard, None)
            self._unsaved.discard(shard)

    def is_unsaved(self, shard: int) -> bool:
        """Return whether signals of the shard have left the queue since it was last stored."""
        return shard in self._unsaved

    def take_entries(self, shard: int, ticks: Sequence[Tick]) -> dict[str, bytes | None]:
        """Return the stored entry if it has changed, given that `write` will follow with these ticks."""
        new = _signals_of(ticks)
        if not new and shard not in self._unsaved:
            return {}
        with self._changed:
            self._unsaved.discard(shard)
            waiting = [signal for each in self._waiting if each.shard == shard for signal in each.signals]
        self._journals[shard].put(_KEY, (waiting + new) or None)
        return self._journals[shard].take_changes()

    def write(self, shard: int, ticks: Sequence[Tick], settings: RuleSettings) -> None:
        self.send(shard, _signals_of(ticks))

    def send(self, shard: int, signals: Sequence[Signal]) -> None:
        """Queue the signals, and return at once. In a chat, those of one product range are one post."""
        if self._client.is_chat:
            posts = [[signals[row] for row in rows] for rows in lines_of(signals, self._categories)]
        else:
            posts = [[signal] for signal in signals]
        with self._changed:
            self._waiting += (_Post(shard, members) for members in posts)
            if len(self._waiting) > MOST_WAITING and not self._has_overflowed:
                self._has_overflowed = True
                log.warning("over %s wait for the webhook, so the oldest are dropped", counted(MOST_WAITING, "signal"))
            while len(self._waiting) > MOST_WAITING:
                self._remove(self._waiting[0], "dropped")
            self._changed.notify_all()

    def finish(self) -> None:
        """Wait for as long as the server takes posts, or says when it will."""
        ended = time.monotonic()
        with self._changed:
            while not self._changed.wait_for(lambda: not self._waiting, _BEAT_SECONDS):
                self._heartbeat.beat()
                if self._heartbeat.stopping.is_set():
                    return
                if time.monotonic() > max(ended, self._next_post_due) + _PATIENCE_SECONDS:
                    self._has_run_out_of_patience = True
                    return

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
            left = sum(len(each.signals) for each in self._waiting)
        if left:
            message = f"{counted(left, 'signal')} had not reached the webhook"
            if self._has_run_out_of_patience and not self._durable:
                raise StreammineError(f"{message}. With --state, the next run would post them")
            if self._durable:
                message += ", and the next run will post them"
            log.warning("%s", message)

    def _deliver(self) -> None:
        """Try the oldest post until it is delivered or dropped, and then the next, until closed."""
        pause = _FIRST_PAUSE_SECONDS
        last_cause = None
        while oldest := self._next():
            failure = self._client.post(oldest.signals)
            if failure is None:
                self._next_post_due = time.monotonic()
                self._remove(oldest, "delivered")
                pause = _FIRST_PAUSE_SECONDS
                last_cause = None
                continue
            self._count("failed")
            reason = f" ({failure.reason})" if failure.reason else ""
            if failure.is_final:
                log.warning("the webhook %s%s, and will not get this: %s", failure.cause, reason, line(oldest.signals))
                self._remove(oldest, "dropped")
                continue
            if failure.cause != last_cause:
                last_cause = failure.cause
                log.warning("the webhook %s%s; the signals wait, and are tried again", failure.cause, reason)
            wait = min(max(pause, failure.retry_after), _LONGEST_PAUSE_SECONDS)
            if failure.retry_after:
                self._next_post_due = time.monotonic() + wait
            self._closed.wait(wait)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _next(self) -> _Post | None:
        """Wait for a post and return the oldest, or None once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
            return None if self._closed.is_set() else self._waiting[0]

    def _remove(self, post: _Post, result: PostResult) -> None:
        """Take the oldest post off the queue, unless it was dropped while it was being posted."""
        with self._changed:
            if self._waiting and self._waiting[0] is post:
                self._unsaved.add(self._waiting.popleft().shard)
                self._count(result)
                self._changed.notify_all()


def _signals_of(ticks: Sequence[Tick]) -> list[Signal]:
    return [signal for tick in ticks for signal in tick.signals]
