"""The Prometheus metrics. No label grows with items, rules or segments."""

import math
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
)

from streammine.baskets import Batch
from streammine.model import Rejected
from streammine.stream import Gauges, Tick
from streammine.web.status import DaemonState

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_STAGES = ("mine", "rules", "select", "diff", "signals", "publish")
_SIGNALS = ("rising", "falling", "stopped", "over")
_POSTS = ("delivered", "failed", "dropped")
_CHANGES = ("added", "updated", "removed")
# Each starts at zero, or `increase()` would miss its first rejects.
_REASONS = (
    "too_large", "too_deep", "bad_encoding", "bad_json", "bad_row", "bad_item", "no_items", "no_basket_id",
    "bad_quantity", "bad_time", "no_time", "no_segment", "bad_change", "too_many_items", "bad_frame",
    "input_expired", "late", "wrong_clock", "too_many_segments", "no_schema", "wrong_key",
)  # fmt: skip
_SIZES = {
    "segments": "Segments that have a window.",
    "window_baskets": "Baskets in all windows.",
    "waiting_baskets": "Baskets that are dated past their window's end, and were not believed.",
    "tree_nodes": "Nodes in all FP-trees.",
    "closed_itemsets": "Closed itemsets in all windows.",
    "rules": "Rules that readers hold.",
}
"""The fields of `Gauges` that are given as they are, and the help of each."""


class Metrics:
    """All that /metrics gives. The loop calls one method for each thing that happens."""

    def __init__(self, daemon_state: Callable[[], DaemonState]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        build = Info("streammine_build", "The running release.", registry=self.registry)
        build.info({"version": version("streammine"), "python": platform.python_version()})

        self._gauge("healthy", "1 while the loop is turning.").set_function(lambda: daemon_state().healthy)
        self._gauge("ready", "1 while every owned shard is served.").set_function(lambda: daemon_state().ready)
        lag = self._gauge("lag_records", "Records waiting in the input topic. NaN where that cannot be known.")
        lag.set_function(lambda: math.nan if (records := daemon_state().lag) is None else records)

        self._baskets = self._counter("baskets", "Baskets accepted into a window.")
        self._empty = self._counter("empty_baskets", "Baskets skipped for having no items.")
        self._resends = self._counter("resent_baskets", "Baskets skipped for repeating an id.")
        self._amendments = self._counter("amendments", "Changes to baskets in a window, and cancellations.")
        self._rejected = self._counter("rejected", "Records rejected.", reason=_REASONS)
        self._last_basket = self._gauge("last_basket_timestamp_seconds", "When a basket last arrived.")
        self._delay = self._gauge("event_time_delay_seconds", "How old the last basket was when it arrived.")

        self._ticks = self._counter("ticks", "Ticks, skipped ones too.")
        self._skipped = self._counter("skipped_ticks", "Ticks skipped for having too many patterns.")
        changes = self._counter("changes", "Rule changes, by kind.", op=_CHANGES)
        self._changes = {kind: changes.labels(kind) for kind in _CHANGES}
        self._tick_seconds = self._histogram("tick_duration_seconds", "Time to mine a window and find what changed.")
        stage_seconds = self._counter("stage_seconds", "Time spent, by stage.", stage=_STAGES)
        self._stage_seconds = {stage: stage_seconds.labels(stage) for stage in _STAGES}
        self._subset_checks = self._counter("subset_checks", "Subset checks against the closed itemsets.")
        self._superset_checks = self._counter("superset_checks", "Superset checks against the closed itemsets.")
        self._last_tick = self._gauge("last_success_timestamp_seconds", "When a tick that was not skipped last ran.")

        self._signals = self._counter("signals", "Signals, by kind.", kind=_SIGNALS)
        self._posts = self._counter(
            "webhook_posts", "Signals delivered or dropped, and failed attempts.", result=_POSTS
        )
        self.webhook_waiting = self._gauge("webhook_waiting", "Signals that wait to be posted.")

        self._sizes = {name: self._gauge(name, text) for name, text in _SIZES.items()}
        self._fill = self._gauge("window_fill_ratio", "How full the windows are on average, from 0 to 1.")
        self._shards = self._gauge("owned_shards", "Shards that this instance mines. 0 on a standby.")

        self._commits = self._counter("commits", "Commits of state.")
        self._commit_seconds = self._histogram("commit_duration_seconds", "Time to commit state and publish.")
        self._last_commit = self._gauge("last_commit_timestamp_seconds", "When state was last committed.")
        self.commit_failures = self._counter("commit_failures", "Commits that failed, and were followed by a restore.")
        self.restores = self._counter("restores", "Shards rebuilt from stored state.")
        self.reloads = self._counter("reloads", "Reloads of the settings, by result.", result=("applied", "refused"))

    def arrived(self, batch: Batch, now: float) -> None:
        self._empty.inc(batch.empty)
        if batch.baskets:
            self._last_basket.set(now)
            if not math.isnan(sold := float(batch.baskets[-1:].moments[0])):
                self._delay.set(now - sold)

    def counted(self, accepted: int, resends: int, amendments: int) -> None:
        self._baskets.inc(accepted)
        self._resends.inc(resends)
        self._amendments.inc(amendments)

    def rejected(self, records: Sequence[Rejected]) -> None:
        for record in records:
            self._rejected.labels(record.reason).inc()

    def ticked(self, ticks: Sequence[Tick]) -> None:
        skipped = sum(bool(tick.record.skipped) for tick in ticks)
        self._ticks.inc(len(ticks))
        self._skipped.inc(skipped)
        if skipped < len(ticks):
            self._last_tick.set(time.time())
        for kind, counter in self._changes.items():
            counter.inc(sum(getattr(tick.record, kind) for tick in ticks))
        for stage, counter in self._stage_seconds.items():
            counter.inc(sum(tick.cost.seconds.get(stage, 0) for tick in ticks))
        self._subset_checks.inc(sum(tick.cost.subset_checks for tick in ticks))
        self._superset_checks.inc(sum(tick.cost.superset_checks for tick in ticks))
        for tick in ticks:
            self._tick_seconds.observe(sum(tick.cost.seconds.values()))
            for signal in tick.signals:
                self._signals.labels(signal.kind).inc()

    def posted(self, result: str) -> None:
        self._posts.labels(result).inc()

    def published(self, seconds: float, *, durable: bool) -> None:
        self._stage_seconds["publish"].inc(seconds)
        if durable:
            self._commits.inc()
            self._commit_seconds.observe(seconds)
            self._last_commit.set(time.time())

    def measured(self, shards: Sequence[Gauges]) -> None:
        self._shards.set(len(shards))
        total = Gauges.total(shards)
        for name, gauge in self._sizes.items():
            gauge.set(getattr(total, name))
        self._fill.set(total.window_fill / max(total.segments, 1))

    def _gauge(self, name: str, text: str) -> Gauge:
        return Gauge(f"streammine_{name}", text, registry=self.registry)

    def _histogram(self, name: str, text: str) -> Histogram:
        return Histogram(f"streammine_{name}", text, buckets=_SECONDS, registry=self.registry)

    def _counter(self, name: str, text: str, **label: Iterable[str]) -> Counter:
        counter = Counter(f"streammine_{name}_total", text, list(label), registry=self.registry)
        for values in label.values():
            for value in values:
                counter.labels(value)
        return counter
