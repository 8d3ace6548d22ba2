"""What one miner has found, and how that is stored."""

from collections.abc import Container, Iterable, Mapping

from streammine.signals.assortment import Assortment
from streammine.signals.episode_log import EpisodeLog
from streammine.signals.episodes import SignalState
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal

_CHAIN_KEY = "chain"
_KIND = "signals"
_ASSORTMENT_GROWTH = 1.001
"""The assortment is stored again when it has grown by this factor."""


class MinerLogs:
    """A miner's episode logs: one for each segment, and one for the chain."""

    def __init__(self) -> None:
        self.by_segment: dict[str | None, EpisodeLog] = {}
        self.chain = EpisodeLog(SignalState())
        """The chain-wide episodes that this miner has reported, or has copied from another."""
        self.assortment = Assortment()
        """It is stored with the chain's log."""
        self._used_since_write: set[str | None] = set()

    def of(self, segment: str | None) -> EpisodeLog:
        """The segment's log, which is made if need be. The next `write` stores whatever then happens to it."""
        self._used_since_write.add(segment)
        if segment not in self.by_segment:
            self.by_segment[segment] = EpisodeLog(SignalState(segment))
        return self.by_segment[segment]

    def load(self, values: Mapping[str, bytes], segments: Container[str | None]) -> None:
        """Take up the stored logs of the chain and of these segments."""
        if _CHAIN_KEY in values:
            self.chain = EpisodeLog(stored.unpack(_CHAIN_KEY, values[_CHAIN_KEY], SignalState))
            self.assortment = Assortment(self.chain.state.assortment)
        for state in stored.values_of(_KIND, values, SignalState):
            self._used_since_write.add(state.segment)
            if state.segment in segments:  # It may have been forgotten in a run without signals.
                self.by_segment[state.segment] = EpisodeLog(state)

    def write(self, journal: Journal, chain_logs: Iterable[EpisodeLog]) -> None:
        """Store the logs that have changed, and delete those of forgotten segments. `chain_logs` are the group's."""
        for segment in self._used_since_write:
            key = stored.key_of(_KIND, segment)
            log = self.by_segment.get(segment)
            if log is None:
                journal.put(key, None)
            elif log.is_unsaved:
                journal.put(key, log.state)
                log.is_unsaved = False
        self._used_since_write.clear()

        chain = self.chain
        assortment = bytes(self.assortment)
        if len(assortment) > _ASSORTMENT_GROWTH * len(chain.state.assortment):
            chain.state.assortment = assortment
            chain.is_unsaved = True
        if chain.is_unsaved:
            # Other shards commit after this one, so none of them stores as reported a signal that was lost.
            for log in chain_logs:
                log.copy_reported(chain.standing)
            journal.put(_CHAIN_KEY, chain.state)
            chain.is_unsaved = False
