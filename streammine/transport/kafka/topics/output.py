"""The topics that others read: the current rules, the signals and the rejected records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
import numpy as np

from streammine.errors import SettingsError
from streammine.model import Change, Rejected, Rule, RuleKey, Signal
from streammine.transport.kafka.client import (
    PART_BYTES,
    RECORDS_PER_GROUP,
    FieldColumn,
    Incoming,
    Outgoing,
    OutgoingColumns,
    Topic,
    pack_headers,
    partitions_of,
)
from streammine.transport.kafka.topics.rule_records import keys_and_values
from streammine.transport.ports import Publication

_encode = msgspec.json.Encoder().encode
_decode_key = msgspec.json.Decoder(RuleKey).decode
_decode_rule = msgspec.json.Decoder(Rule).decode
_decode_signal = msgspec.json.Decoder(Signal).decode

_LONGEST_HEADER = 2_000
_CHANGES_AT_ONCE = 1_250
"""For each partition. They about fill a batch, and encoding them keeps the GIL from the sender for a millisecond."""


@dataclass
class RulesOnTopic:
    """What a reader of the topic holds."""

    rules: defaultdict[int, list[Rule]] = field(default_factory=lambda: defaultdict(list))
    """By the shard that owns them."""
    orphans: list[Outgoing] = field(default_factory=list)
    """Tombstones for the rules that no shard can take up."""


class RuleTopic:
    """The output topic: one record for each rule, keyed by its identity, and a tombstone for each removal.

    Each record has a `shard` header, such as 2/6, by which a new owner knows which rules are its own.
    """

    def __init__(self, topic: Topic, shards: int) -> None:
        self.topic = topic
        self.shards = shards
        self._strays: dict[bytes | None, int] = {}
        """The partitions of the keys that were written before more were added. Such a key stays where it is, or its
        old value would outlive its tombstone."""

    def read(self, records: Iterable[Incoming]) -> RulesOnTopic:
        """Return the rules that these records, which are the whole topic, leave a reader with."""
        latest: dict[bytes, Incoming] = {}
        partitions: dict[bytes, int] = {}
        for record in records:
            key = self._checked_key(record)
            if self.topic.size > 1:
                partitions[key] = record.partition
            if record.value is None:
                latest.pop(key, None)
            else:
                latest[key] = record
        if partitions:
            hashed = partitions_of(FieldColumn.of(list(partitions)), self.topic.size).tolist()
            found = zip(partitions.items(), hashed, strict=True)
            self._strays = {key: partition for (key, partition), expected in found if partition != expected}
        owners = {self._label(shard): shard for shard in range(self.shards)}
        default_owner = 0 if self.shards == 1 else None
        held = RulesOnTopic()
        for key, record in latest.items():
            rule = _rule_in(record)
            owner = owners.get(record.header(b"shard") or b"", default_owner)
            if rule is None or owner is None:
                held.orphans.append(Outgoing(self.topic.name, None, key, partition=record.partition))
            else:
                held.rules[owner].append(rule)
        return held

    def records(self, shard: int, changes: Sequence[Change]) -> Iterator[OutgoingColumns]:
        """Yield the records of the changes, encoding only a few at a time."""
        headers = FieldColumn.of([pack_headers([("shard", self._label(shard))])])
        step = _CHANGES_AT_ONCE * self.topic.size
        for start in range(0, len(changes), step):
            keys, values = keys_and_values(changes[start : start + step])
            partitions = self._partitions(keys)
            for partition in np.flatnonzero(np.bincount(partitions)).tolist():
                rows = np.flatnonzero(partitions == partition)
                own = keys.take(rows), values.take(rows), headers.take(np.zeros_like(rows))
                yield OutgoingColumns(self.topic.name, partition, *own)

    def orphan_problem(self, held: RulesOnTopic) -> str | None:
        """Say why orphans bar a run of several shards: one might remove a rule that another has just published."""
        if not held.orphans or self.shards == 1:
            return None
        return (
            f"the output topic {self.topic.name} holds {len(held.orphans):,} rules from a run with other shards, "
            "which this run could not keep up to date; `streammine reset` removes them"
        )

    def _label(self, shard: int) -> bytes:
        return b"%d/%d" % (shard, self.shards)

    def _partitions(self, keys: FieldColumn) -> np.ndarray:
        if self.topic.size == 1:
            return np.zeros_like(keys.starts)
        hashed = partitions_of(keys, self.topic.size)
        return np.array(list(map(self._strays.get, keys.items(), hashed.tolist()))) if self._strays else hashed

    def _checked_key(self, record: Incoming) -> bytes:
        try:
            _decode_key(record.key or b"")
        except ValueError:
            raise SettingsError(
                f"the output topic {self.topic.name} holds something other than rules (partition {record.partition}, "
                f"offset {record.offset}); give streammine a topic of its own"
            ) from None
        return record.key or b""


def change_groups(ticks: Iterable[Publication]) -> list[list[Change]]:
    """Return the changes in groups that must each commit whole. Only a tick that is too large for one is split."""
    groups: list[list[Change]] = []
    for tick in ticks:
        for start in range(0, len(tick.changes), RECORDS_PER_GROUP):
            part = tick.changes[start : start + RECORDS_PER_GROUP]
            if groups and len(groups[-1]) + len(part) <= RECORDS_PER_GROUP:
                groups[-1] += part
            else:
                groups.append(part)
    return groups


def signal_records(topic: str, signals: Iterable[Signal]) -> Iterator[Outgoing]:
    """Yield a record for each signal. A signal and its `over` have one key, so they stay in order."""
    for signal in signals:
        yield Outgoing(topic, _encode(signal), _encode({"segment": signal.segment, "items": signal.items}))


def signals_in(records: Iterable[Incoming]) -> Iterator[Signal]:
    """Yield the signals among these records. Whatever else the topic holds is passed over."""
    for record in records:
        with suppress(ValueError):
            yield _decode_signal(record.value or b"")


def reject_records(topic: str, rejected: Iterable[Rejected]) -> Iterator[Outgoing]:
    """Yield each reject as it came, with the reason in headers. A long one is cut into parts: 1/3, 2/3, 3/3."""
    for reject in rejected:
        starts = range(0, len(reject.raw) or 1, PART_BYTES)
        about = {"reason": reject.reason, "detail": reject.detail, "source": reject.source, "offset": reject.number}
        for number, start in enumerate(starts, 1):
            if len(starts) > 1:
                about["part"] = f"{number}/{len(starts)}"
            headers = [(name, _utf8(str(text)[:_LONGEST_HEADER])) for name, text in about.items()]
            key = f"{reject.source}@{reject.number}"
            if start:
                key += f"+{start}"
            yield Outgoing(topic, reject.raw[start : start + PART_BYTES], _utf8(key), headers, partition=0)


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _key_of(rule: RuleKey) -> bytes:
    return _encode(RuleKey(rule.segment, rule.antecedent, rule.consequent))


def _rule_in(record: Incoming) -> Rule | None:
    """Return the rule, or None if it is not as we would have written it: our updates would not replace it."""
    try:
        rule = _decode_rule(record.value or b"")
    except ValueError:
        return None
    return rule if _key_of(rule) == record.key else None
