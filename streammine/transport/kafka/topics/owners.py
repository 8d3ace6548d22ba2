"""Which shard each segment belongs to. Two shards with one segment would each publish rules for half of it.

A shard *claims* a segment before it stores or publishes anything of it, with a record in the first partition of the
state topic. That partition gives all claims one order, and the earliest is the segment's owner:

    checkpoint/claim/2/harbour    shard 2 has harbour
    checkpoint/claim/5/harbour    shard 5 reads back that it was too late

The loser drops what it has not committed and reads it again, now rejecting that segment's baskets. A claim is withdrawn
when its shard no longer has the segment.

>>> homes = {}
>>> owners = SegmentOwners(KafkaSettings(), homes, on_poll=lambda: None)
>>> first = Incoming(partition=0, offset=0, timestamp=0, key=b"checkpoint/claim/2/harbour", value=b"")
>>> second = Incoming(partition=0, offset=1, timestamp=0, key=b"checkpoint/claim/5/harbour", value=b"")
>>> list(owners.without_claims([first, second])), homes
([], {'harbour': 2})
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from streammine.model import Rule
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Incoming, Outgoing, ShardWriter, TopicPartition, scan
from streammine.transport.outage import Unavailable
from streammine.transport.ports import Commit, Publication

_CLAIM = b"checkpoint/claim/"


def is_claim(record: Incoming) -> bool:
    return (record.key or b"").startswith(_CLAIM)


class SegmentOwners:
    """The claims of a group, as far as this instance has read them.

    `homes` has the shard that the reader takes each segment to be in. The reader adds a segment at its second basket,
    so that one misplaced record cannot shut out all the rest, and rejects the baskets that come to another shard.
    """

    def __init__(self, settings: KafkaSettings, homes: dict[str | None, int], on_poll: Callable[[], None]) -> None:
        self._settings = settings
        self._homes = homes
        self._on_poll = on_poll
        self._partition = TopicPartition(settings.state_topic_name, 0)
        self._next_offset = 0
        self._claimants: defaultdict[str | None, list[int]] = defaultdict(list)
        """By segment, the earliest first."""
        self._claimed: defaultdict[int, set[str | None]] = defaultdict(set)
        """The same claims, by shard."""
        self._looked_up: defaultdict[int, set[str | None]] = defaultdict(set)
        """By shard, the segments for which it has read the others' claims once, though it has made none yet."""
        self._homes_at_restore: dict[int, dict[str | None, int]] = {}

    def note(self, claims: Iterable[Outgoing]) -> None:
        """Take in the records from `settle`, once they have been committed."""
        for claim in claims:
            self._note(claim)

    def _note(self, claim: Incoming | Outgoing) -> None:
        name = (claim.key or b"").removeprefix(_CLAIM).decode()
        number, _, segment = name.partition("/")
        shard = int(number)
        if claim.value is not None and segment not in self._claimed[shard]:
            self._claimed[shard].add(segment)
            self._claimants[segment].append(shard)
        elif claim.value is None and segment in self._claimed[shard]:
            self._claimed[shard].remove(segment)
            self._claimants[segment].remove(shard)
            for homes in (self._homes, *self._homes_at_restore.values()):
                if homes.get(segment) == shard:
                    del homes[segment]
        claimants = self._claimants[segment]
        if claimants:
            self._homes[segment] = claimants[0]

    def without_claims(self, records: Iterable[Incoming]) -> Iterator[Incoming]:
        """Note the claims among these records of the state topic, and yield the others."""
        for record in records:
            is_new = record.partition == 0 and record.offset >= self._next_offset
            if is_new:
                self._next_offset = record.offset + 1
            if not is_claim(record):
                yield record
            elif is_new:
                self._note(record)

    def catch_up(self, on_poll: Callable[[], None]) -> None:
        """Read the claims that have been made since the last call."""
        for _ in self.without_claims(scan(self._settings, [self._partition], on_poll, first=self._next_offset)):
            pass

    def restore(self, shards: Iterable[int], published: Mapping[int, Iterable[Rule]]) -> dict[int, list[Rule]]:
        """Tell the reader of every known home, and return the published rules by the shard that must keep them up."""
        self._homes.update({rule.segment: shard for shard, rules in published.items() for rule in rules})
        self._homes.update({segment: claimants[0] for segment, claimants in self._claimants.items() if claimants})
        for shard in shards:
            self._homes_at_restore[shard] = self._homes.copy()
            self._looked_up[shard].clear()
        kept = defaultdict(list)
        for rules in published.values():
            for rule in rules:
                kept[self._homes[rule.segment]].append(rule)
        return kept

    def settle(self, commit: Commit, writer: ShardWriter, *, alone: bool) -> list[Outgoing]:
        """Make sure of the commit's segments, and return the records to commit with it. Raises if one is another's.

        An instance that is `alone`, with all shards, has nobody to ask and can leave its claims to that commit.
        """
        shard = commit.shard
        segments = set(commit.segments)
        changed = {tick.record.segment for tick in commit.ticks if tick.changes or tick.signals}
        self._looked_up[shard] &= segments
        segments -= self._foreign(shard, segments)
        unclaimed = segments - self._claimed[shard]
        if not alone and unclaimed - self._looked_up[shard]:
            self.catch_up(self._on_poll)
            self._looked_up[shard] |= unclaimed
        self._require_ours(shard, unclaimed)

        wanted = {segment for segment in unclaimed if segment in self._homes or segment in changed}
        records = [self._record(segment, shard, b"") for segment in wanted]
        if records and not alone:
            writer.write(records)
            self.catch_up(self._on_poll)
            self._require_ours(shard, wanted)
            records = []
        withdrawals = [self._record(segment, shard, None) for segment in self._claimed[shard] - segments]
        return records + withdrawals

    def own_ticks(self, commit: Commit) -> Sequence[Publication]:
        """Return the ticks with nothing left to publish in those of another shard's segments."""
        foreign = self._foreign(commit.shard, {tick.record.segment for tick in commit.ticks})
        return [Publication([], tick.record) if tick.record.segment in foreign else tick for tick in commit.ticks]

    def _foreign(self, shard: int, segments: set[str | None]) -> set[str | None]:
        """Return those that were known to be another shard's at the restore. Their baskets were stored before that."""
        homes = self._homes_at_restore[shard]
        return {segment for segment in segments if homes.get(segment, shard) != shard}

    def _require_ours(self, shard: int, segments: Iterable[str | None]) -> None:
        for segment in segments:
            claimants = self._claimants.get(segment)
            home = claimants[0] if claimants else self._homes.get(segment, shard)
            if home != shard:
                raise Unavailable(
                    f"the segment {segment!r} is in partitions {min(home, shard)} and {max(home, shard)}, "
                    f"so its baskets in partition {shard} will be rejected"
                )

    def _record(self, segment: str | None, shard: int, value: bytes | None) -> Outgoing:
        return Outgoing(self._partition.topic, value, _CLAIM + f"{shard}/{segment}".encode(), partition=0)
