"""What one miner has found, and how that is stored."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from streammine.signals.assortment import Assortment
from streammine.signals.dormant import DormantStop
from streammine.signals.episode_log import EpisodeLog
from streammine.signals.episodes import SignalState
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal

_CHAIN_KEY = "chain"
_KIND = "signals"
_STOP_PREFIX = "stop/"
_ASSORTMENT_KIND = "assortment"
_CHUNK_ITEMS = 8_192
_ASSORTMENT_GROWTH = 1.001
"""The assortment's new items are stored when it has grown by this factor."""


class MinerLogs:
    """A miner's episode logs: one for each segment, and one for the chain."""

    def __init__(self) -> None:
        self.by_segment: dict[str | None, EpisodeLog] = {}
        self.chain = EpisodeLog(SignalState())
        """The chain-wide episodes that this miner has reported, or has copied from another."""
        self.assortment = Assortment()
        self._stored_items = 0
        self._stale_keys: list[str] = []
        """Those of stops that are no longer dormant, and that no log will delete."""
        self._used_since_write: set[str | None] = set()

    def of(self, segment: str | None) -> EpisodeLog:
        """The segment's log, which is made if need be. The next `write` stores whatever then happens to it."""
        self._used_since_write.add(segment)
        if segment not in self.by_segment:
            self.by_segment[segment] = EpisodeLog(SignalState(segment))
        return self.by_segment[segment]

    def forget(self, segment: str | None) -> None:
        """Drop a segment's log, once all that stood in it has been withdrawn."""
        log = self.by_segment.pop(segment)
        self._stale_keys += (_stop_key(stored.key_of(_KIND, segment), item) for item in log.dormant.take_changes())

    def load(self, values: Mapping[str, bytes], segments: Container[str | None]) -> None:
        """Take up the stored logs of the chain and of these segments."""
        if _CHAIN_KEY in values:
            self.chain = EpisodeLog(stored.unpack(_CHAIN_KEY, values[_CHAIN_KEY], SignalState))
        for state in stored.values_of(_KIND, values, SignalState):
            self._used_since_write.add(state.segment)
            if state.segment in segments:  # It may have been forgotten in a run without signals.
                self.by_segment[state.segment] = EpisodeLog(state)
        self._load_stops(values)
        chunks = (stored.unpack(key, values[key], bytes) for key in stored.numbered_keys(_ASSORTMENT_KIND, values))
        self.assortment = Assortment(b"".join(chunks))
        self._stored_items = len(self.assortment)

    def write(self, journal: Journal, chain_logs: Iterable[EpisodeLog]) -> None:
        """Store the logs that have changed, and delete those of forgotten segments. `chain_logs` are the group's."""
        for key in self._stale_keys:
            journal.put(key, None)
        self._stale_keys.clear()
        for segment in self._used_since_write:
            key = stored.key_of(_KIND, segment)
            log = self.by_segment.get(segment)
            if log is None:
                journal.put(key, None)
            elif log.is_unsaved:
                _write_log(journal, key, log)
        self._used_since_write.clear()

        if self.chain.is_unsaved:
            # Other shards commit after this one, so none of them stores as reported a signal that was lost.
            for log in chain_logs:
                log.copy_reported(self.chain.standing)
            _write_log(journal, _CHAIN_KEY, self.chain)
        self._write_assortment(journal)

    def _load_stops(self, values: Mapping[str, bytes]) -> None:
        """Take up the dormant stops awake, since their items may have sold after the last look."""
        logs = {stored.key_of(_KIND, name): log for name, log in self.by_segment.items()} | {_CHAIN_KEY: self.chain}
        stops: defaultdict[str, list[DormantStop]] = defaultdict(list)
        self._stale_keys = [key for key in values if key.startswith(_STOP_PREFIX)]
        for key in self._stale_keys:
            log_key, stop = stored.unpack(key, values[key], tuple[str, DormantStop])
            stops[log_key].append(stop)
        for log_key in stops.keys() & logs.keys():
            log = logs[log_key]
            log.take_up([stop.at(log.state.odometer) for stop in stops[log_key]])

    def _write_assortment(self, journal: Journal) -> None:
        size = len(self.assortment)
        if size > _ASSORTMENT_GROWTH * self._stored_items:
            for chunk in range(self._stored_items // _CHUNK_ITEMS, math.ceil(size / _CHUNK_ITEMS)):
                checksums = self.assortment.stored(chunk * _CHUNK_ITEMS, (chunk + 1) * _CHUNK_ITEMS)
                journal.put(f"{_ASSORTMENT_KIND}/{chunk}", checksums)
            self._stored_items = size


def _write_log(journal: Journal, key: str, log: EpisodeLog) -> None:
    journal.put(key, log.state)
    for item, stop in log.dormant.take_changes().items():
        journal.put(_stop_key(key, item), (key, stop) if stop else None)
    log.is_unsaved = False


def _stop_key(log_key: str, item: str) -> str:
    return stored.key_of(_STOP_PREFIX + log_key, item)
