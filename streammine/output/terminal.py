"""What someone watching a terminal sees: every signal, and a few lines of rule changes a second at most."""

import heapq
import threading
import time
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from streammine.model import Added, Change, Removed, Rule, Signal, TickRecord
from streammine.output.screen import console
from streammine.output.text import counted, printable, side
from streammine.rules import shortlist
from streammine.signals.sentences import sentence

_PAUSE_SECONDS = 0.8
_MOST_LINES = 10
_SEARCHED = 2_000
"""How far down the changes are read for different findings."""
_MARKS = {"added": ("+", "green"), "updated": ("~", "yellow"), "removed": ("-", "red")}
_SIGNAL_STYLES = {"rising": "bold green", "falling": "bold red", "stopped": "bold red", "over": "bold"}
_FIGURES = {"support": ".1%", "confidence": ".0%", "lift": ".1f"}

Key = tuple[str | None, tuple[str, ...], tuple[str, ...]]


class Digest:
    """The net effect of the ticks that have not been shown yet."""

    def __init__(self) -> None:
        self.ticks = 0
        self._held: dict[Key, Rule] = {}  # as they were before these ticks
        self._changes: dict[Key, Change] = {}
        self._new: set[Key] = set()
        self._latest: dict[str | None, TickRecord] = {}
        self._rules: dict[str | None, int] = {}
        self._signals: list[Signal] = []

    def add(self, changes: Sequence[Change], record: TickRecord, signals: Sequence[Signal] = ()) -> None:
        self.ticks += 1
        self._signals += signals
        self._latest[record.segment] = record
        self._rules[record.segment] = record.rules
        for change in changes:
            key = (change.segment, change.antecedent, change.consequent)
            if isinstance(change, Added) and key not in self._changes:
                self._new.add(key)
            if isinstance(change, Removed) and key in self._new:
                del self._changes[key]
            else:
                self._changes[key] = change

    def take(self) -> Group:
        """Describe these ticks, and start again."""
        kinds: dict[str, list[Key]] = {kind: [] for kind in _MARKS}
        for key, change in self._changes.items():
            kinds["removed" if isinstance(change, Removed) else "added" if key in self._new else "updated"].append(key)
        lines: list[RenderableType] = [self._heading(kinds)]
        if picked := list(self._pick(kinds)):
            lines.append(self._table(picked))
        if len(self._changes) > len(picked):
            lines.append(Text(f"    and {len(self._changes) - len(picked):,} more", style="dim"))
        lines += (Text(f"  ! {printable(sentence(each))}", _SIGNAL_STYLES[each.kind]) for each in self._signals)
        for key, change in self._changes.items():
            if isinstance(change, Removed):
                self._held.pop(key, None)
            else:
                self._held[key] = change
        self.ticks, self._changes, self._new, self._latest, self._signals = 0, {}, set(), {}, []
        return Group(*lines)

    def _heading(self, kinds: dict[str, list[Key]]) -> Text:
        records = list(self._latest.values())
        last = records[0]
        size = counted(sum(self._rules.values()) if len(records) > 1 else last.rules, "rule")
        if len(records) > 1:
            title = f"{self.ticks:,} ticks in {len(records):,} segments"
            size += " in all"
        else:
            title = f"ticks {last.tick - self.ticks + 1}-{last.tick}" if self.ticks > 1 else f"tick {last.tick}"
            title += "" if last.segment is None else f" of {printable(last.segment)}"
            size += f" from {counted(last.baskets, 'basket')}" + (f" up to {last.end}" if last.end else "")
        moves = [f"{len(keys):,} {kind}" for kind, keys in kinds.items() if keys]
        moves += ["skipped"] if any(record.skipped for record in records) else []
        return Text.assemble(
            (title, "bold" if moves else "dim"), (f"  {size}: {', '.join(moves) or 'no change'}", "dim")
        )

    def _pick(self, kinds: dict[str, list[Key]]) -> Iterator[tuple[str, Key]]:
        """Share the lines among the kinds of change, and give each kind's to its highest lifts. No finding repeats."""
        if len(self._changes) > _MOST_LINES:
            kinds = {kind: self._best(keys) for kind, keys in kinds.items()}
        room, shares = _MOST_LINES, {}
        for served, kind in enumerate(sorted(kinds, key=lambda kind: len(kinds[kind]))):
            shares[kind] = min(len(kinds[kind]), room // (len(kinds) - served))
            room -= shares[kind]
        for kind, keys in kinds.items():
            for key in heapq.nlargest(shares[kind], keys, self._lift):
                yield kind, key

    def _best(self, keys: list[Key]) -> list[Key]:
        ranked = heapq.nlargest(_SEARCHED, keys, self._lift)
        return shortlist(ranked, lambda key: [(key[0], item) for item in key[1] + key[2]], _MOST_LINES)

    def _lift(self, key: Key) -> float:
        return rule.lift if (rule := self._rule(key)) else 0

    def _table(self, picked: list[tuple[str, Key]]) -> Table:
        figures = (Column(measure, min_width=len(measure) + 1, no_wrap=True, style="dim") for measure in _FIGURES)
        columns = Column(width=3, justify="right"), Column(overflow="fold"), *figures, Column(no_wrap=True, style="dim")
        has_figures = any(kind != "removed" for kind, _ in picked)
        table = Table(*columns, box=None, padding=(0, 1, 0, 0), header_style="dim", show_header=has_figures)
        for kind, key in picked:
            mark, colour = _MARKS[kind]
            rule = self._changes[key]
            cells = [] if isinstance(rule, Removed) else _figures(rule, self._held.get(key))
            table.add_row(Text(mark, colour), Text(self._name(key), "" if kind == "updated" else colour), *cells)
        return table

    def _rule(self, key: Key) -> Rule | None:
        change = self._changes[key]
        return self._held.get(key) if isinstance(change, Removed) else change

    def _name(self, key: Key) -> str:
        segment, antecedent, consequent = key
        rule = self._rule(key)
        left = side(antecedent, rule.antecedent_names if rule else None)
        right = side(consequent, rule.consequent_names if rule else None)
        return (f"{printable(str(segment))}: " if len(self._latest) > 1 else "") + f"{left} => {right}"


def _figures(rule: Rule, before: Rule | None) -> list[str]:
    cells = []
    for measure, style in _FIGURES.items():
        now, then = getattr(rule, measure), getattr(before or rule, measure)
        arrow = "" if format(now, style) == format(then, style) else "↑" if now > then else "↓"
        cells.append(format(now, style).rjust(len(measure)) + arrow)
    return [*cells, rule.trend if rule.trend in ("rising", "fading") else ""]


class TickPrinter:
    """Shows a tick at once, unless the last was shown a moment ago: then it joins those that follow."""

    def __init__(self) -> None:
        self._digest = Digest()
        self._lock = threading.Lock()
        self._quiet_until = 0.0

    def add(self, changes: Sequence[Change], record: TickRecord, signals: Sequence[Signal] = ()) -> None:
        with self._lock:
            self._digest.add(changes, record, signals)
            first, wait = self._digest.ticks == 1, self._quiet_until - time.monotonic()
        if first and wait <= 0:
            self.show()
        elif first:
            timer = threading.Timer(wait, self.show)
            timer.daemon = True
            timer.start()

    def show(self) -> None:
        with self._lock:
            if self._digest.ticks:
                console().print(self._digest.take())
                self._quiet_until = time.monotonic() + _PAUSE_SECONDS
