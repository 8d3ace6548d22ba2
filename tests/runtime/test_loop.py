"""The loop against a transport that follows a script, for what a consumer group can do to it."""

import time

import pytest

from streammine.baskets import Baskets, Batch
from streammine.daemon.loop import Loop
from streammine.daemon.shard import ShardServices
from streammine.errors import InputError
from streammine.model import Basket
from streammine.output.rejects import RejectLog
from streammine.settings.commands import RunSettings
from streammine.transport.ports import Arrived, Assigned, Ended, Health, Heartbeat, Revoked, ShardsLost
from streammine.web.latest_ticks import LatestTicks
from streammine.web.metrics import Metrics
from streammine.web.status import DaemonState

pytestmark = pytest.mark.usefixtures("compiled")


class Script:
    """Each step is one poll's events, or a function that returns them. After the last, the loop is told to stop."""

    live = durable = True
    lag = None

    def __init__(self, *steps, failing_commits=0):
        self.steps, self.failing_commits = list(steps), failing_commits
        self.heartbeat, self.metrics = Heartbeat(), Metrics(DaemonState)
        self.stored, self.ticks, self.rejected = {}, [], []

    def poll(self, timeout):
        step = self.steps.pop(0)
        if not self.steps:
            self.heartbeat.stopping.set()
        return step(self) if callable(step) else step

    def health(self):
        return Health(ready=True, lag=self.lag)

    def commit(self, commit):
        if self.failing_commits:
            self.failing_commits -= 1
            raise ShardsLost
        merged = self.stored.get(commit.shard, {}) | commit.entries
        self.stored[commit.shard] = {key: value for key, value in merged.items() if value is not None}
        self.ticks += [(commit.shard, tick.record.seen) for tick in commit.ticks]
        self.rejected += commit.rejected

    def run(self, **options):
        settings = RunSettings(**{"window": 100, "slide": 10, "min_count": 2, "interval": "1h", **options})
        self.latest = LatestTicks(settings)
        loop = Loop(settings, {}, ShardServices(self, self.heartbeat, self.latest, self.metrics, RejectLog()))
        loop.run()
        loop.log_summary()
        return self

    def metric(self, name):
        return self.metrics.registry.get_sample_value(f"streammine_{name}")


def assigned(shard=0):
    return lambda script: [Assigned(shard, script.stored.get(shard, {}), [])]


def sold(number, shard=0, backlog=False):
    return [Arrived(shard, Batch(Baskets.of([Basket(["tea", "jam"])] * number)), backlog)]


def test_ticks_are_merged_until_the_backlog_is_read():
    steps = sold(25, backlog=True), sold(25, backlog=True), sold(13), sold(25)
    assert Script(assigned(), *steps).run().ticks[:2] == [(0, 63), (0, 70)]


def test_an_empty_batch_can_end_a_backlog():
    assert Script(assigned(), sold(25, backlog=True), sold(0)).run().ticks == [(0, 25)]


def test_a_backlog_that_never_ends_still_ticks_by_the_clock():
    script = Script(assigned(), sold(25, backlog=True), lambda _: time.sleep(0.01) or [])
    assert script.run(interval="1ms").ticks == [(0, 25)]


@pytest.mark.parametrize(
    ("lag", "minutes", "seen"), [(25, 61, [25, 30]), (None, 61, [25, 30]), (24, 61, [30]), (24, 121, [25, 30])]
)
def test_a_tick_waits_one_more_interval_for_a_backlog_that_is_nearly_read(monkeypatch, lag, minutes, seen):
    now = time.monotonic

    def wait(_):
        monkeypatch.setattr(time, "monotonic", lambda: now() + 60 * minutes)
        return []

    script = Script(assigned(), sold(25, backlog=True), wait, sold(5))
    script.lag = lag
    assert script.run().ticks == [(0, baskets) for baskets in seen]


def test_a_busy_shard_keeps_no_other_waiting():
    stores = [Arrived(1, Batch(Baskets.of([Basket(["tea"], segment=name) for name in "abc"])))]
    script = Script(assigned(0), assigned(1), stores, stores, sold(1), lambda _: time.sleep(0.01) or sold(1))
    assert (1, 2) in script.run(segment_field="store", interval="1ms").ticks


def test_a_clean_stop_commits_baskets_that_no_tick_has_covered():
    first = Script(assigned(), sold(7)).run()
    second = Script(assigned(), [])
    second.stored = first.stored
    assert (first.ticks, second.run().ticks) == ([], [(0, 7)])
    assert second.metric("restores_total") == 1


def test_a_revoked_shard_commits_nothing_more():
    script = Script(assigned(0), assigned(1), sold(10, 0) + sold(10, 1) + [Revoked(0)]).run()
    assert script.ticks == [(1, 10)]
    assert 0 not in script.stored
    assert script.metric("owned_shards") == 1


def test_after_a_failed_commit_memory_is_dropped():
    script = Script(assigned(), sold(10), assigned(), sold(10), failing_commits=1).run()
    assert script.ticks == [(0, 10)]
    assert (script.metric("commit_failures_total"), script.metric("commits_total")) == (1, 1)


def test_the_api_shows_a_tick_only_once_it_is_committed():
    class Watched(Script):
        def commit(self, *arguments):
            shown_before.append(self.latest.snapshot().segments.get(None))
            super().commit(*arguments)

    shown_before = []
    script = Watched(assigned(), sold(10)).run()
    assert shown_before == [None]
    assert script.latest.snapshot().segments[None].tick.record.seen == 10


def test_what_a_window_rejects_is_committed_too():
    baskets = [Basket(["tea"], time=86_400 * day) for day in (30, 30, 31, 31)]
    baskets.append(Basket(["tea"], time=1, number=2, raw=b"old"))
    script = Script(assigned(), [Arrived(0, Batch(Baskets.of(baskets)))], [Ended()]).run(window="7d", slide="1d")
    assert [(record.reason, record.raw) for record in script.rejected] == [("late", b"old")]


def test_an_input_of_which_nothing_can_be_used_is_an_error():
    with pytest.raises(InputError, match="no_time"):
        Script(assigned(), sold(3), [Ended()]).run(window="7d", slide="1d")
