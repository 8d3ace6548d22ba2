"""The daemon as its supervisor sees it: starting, healthy, reloading, stopping."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing

from streammine.daemon.loop import Loop
from streammine.daemon.shard import ShardServices
from streammine.daemon.systemd import Systemd
from streammine.errors import StreammineError
from streammine.formats.catalog import load_catalog
from streammine.output.logs import start_logging
from streammine.output.rejects import RejectLog
from streammine.settings.commands import RELOADABLE, DaemonSettings, RunSettings
from streammine.settings.values import flag
from streammine.transport.ports import Heartbeat, Subscriber, Transport
from streammine.transport.webhook import Webhook
from streammine.web.latest_ticks import LatestTicks
from streammine.web.metrics import Metrics
from streammine.web.status import DaemonState, ShardCoverage

log = logging.getLogger(__name__)

STUCK_SECONDS = 60
"""The daemon is unhealthy when the loop has made no progress for so long."""
_MINE_GRACE_SECONDS = 0.5


class Service:
    """The daemon. `run` gets a thread of its own; `supervise`, `reload` and `stop` are for the main thread."""

    def __init__(self, settings: DaemonSettings, names: Mapping[str, str]) -> None:
        self.latest = LatestTicks(settings)
        self.metrics = Metrics(self.daemon_state)
        self._settings = settings
        self._names = names
        self._heartbeat = Heartbeat()
        self._systemd = Systemd()
        self._loop: Loop | None = None
        """None until the transport is open and the kernels are compiled."""
        self._progress = (0, 0)
        self._last_progress = time.monotonic()

    def run(
        self, open_transport: Callable[[Heartbeat], Transport], prepare: Callable[[], None], rejects: RejectLog
    ) -> None:
        """Run the loop to its end. The transport opens before the slow `prepare`, so a wrong setting fails at once."""
        with rejects:
            with closing(open_transport(self._heartbeat)) as transport, ExitStack() as opened:
                subscribers = [opened.enter_context(closing(each)) for each in self._open_subscribers(transport)]
                with self._heartbeat.suspended():
                    prepare()
                _tune_garbage_collector()
                services = ShardServices(transport, self._heartbeat, self.latest, self.metrics, rejects, subscribers)
                loop = Loop(self._settings, self._names, services)
                self._loop = loop
                loop.run()
            loop.log_summary()

    def _open_subscribers(self, transport: Transport) -> Iterator[Subscriber]:
        """The subscribers in the order in which they finish. The database is last, as it may wait without end."""
        settings = self._settings
        if settings.webhook:
            categories = load_catalog(settings).categories if isinstance(settings, RunSettings) else {}
            url = settings.webhook.get_secret_value()
            webhook = Webhook(url, self.metrics.posted, self._heartbeat, categories, durable=transport.durable)
            self.metrics.webhook_waiting.set_function(webhook.waiting)
            yield webhook
        if isinstance(settings, RunSettings) and settings.output_database:
            from streammine.transport.database import Database, DatabaseMirror

            yield DatabaseMirror(Database(settings), transport, self._heartbeat)

    def daemon_state(self) -> DaemonState:
        """Health, readiness and lag as of now. Any thread may ask."""
        healthy = time.monotonic() - self._last_progress < STUCK_SECONDS
        loop = self._loop
        if loop is None:
            return DaemonState(healthy)
        services = loop.services
        health = services.transport.health()
        ready = health.ready and not loop.restoring and not self._heartbeat.stopping.is_set()
        ready = ready and all(subscriber.ready for subscriber in services.subscribers)
        shards = ShardCoverage(health.own_shards, health.all_shards)
        return DaemonState(healthy, ready, health.lag, loop.accepted, services.rejects.by_reason(), shards)

    def supervise(self) -> None:
        """Note the loop's progress, hand it reloaded settings, and report to systemd."""
        progress = (self._heartbeat.beats, self._loop.progress if self._loop else 0)
        if progress != self._progress or self._heartbeat.is_suspended:
            self._progress = progress
            self._last_progress = time.monotonic()
        if self._loop:
            self._loop.settings = self._settings
        self._systemd.report(ready=self.daemon_state().ready, last_progress=self._last_progress)

    def reload(self, load: Callable[[], DaemonSettings]) -> None:
        """Take up whichever new settings can change with the window kept. If any is invalid, take up none."""
        with self._systemd.reloading():
            try:
                loaded = load()
            except StreammineError as error:
                self.metrics.reloads.labels("refused").inc()
                log.error("the old settings stay in force: %s", error)
                return
            changed = {name: value for name, value in loaded if value != getattr(self._settings, name)}
            applied = {name: value for name, value in changed.items() if name in RELOADABLE}
            if applied:
                self._settings = self._settings.model_copy(update=applied)
                start_logging(self._settings)
            self.metrics.reloads.labels("applied").inc()
            log.info("Reloaded the settings: %s.", ", ".join(map(flag, applied)) or "nothing to change")
            left = [flag(name) for name in changed if name not in applied]
            if left:
                log.warning("only a restart can change %s", ", ".join(left))

    def stop(self) -> bool:
        """Ask the loop to stop, and say whether there is one to wait for.

        A mine gets a moment to finish, so that its baskets are committed with it. If it is cut short they are read
        again by the next run, from the file, the topic or the state file's inbox.
        """
        self._systemd.stopping()
        self._heartbeat.stopping.set()
        if self._loop:
            timer = threading.Timer(_MINE_GRACE_SECONDS, self._loop.interrupt)
            timer.daemon = True
            timer.start()
        return self._loop is not None


def _tune_garbage_collector() -> None:
    """Keep the collector from scanning Numba's many objects, and baskets that are gone by the next batch."""
    gc.freeze()
    gc.set_threshold(100_000)
