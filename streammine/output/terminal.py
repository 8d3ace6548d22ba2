"""What someone watching a terminal sees: every signal, and a few lines of rule changes a second at most.

Ticks that come faster than that are merged in a `Digest`, which keeps only the net change of each rule:

    added, then updated     added, with its latest figures
    added, then removed     nothing
    removed, then added     updated
"""

import heapq
import threading
import time
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from streammine.model import Added, Change, Removed, Rule, Signal, TickRecord
from streammine.output.screen import console
from streammine.output.text import counted, printable, rule_text, side
from streammine.rules import shortlist
from streammine.signals.ranges import lines_of
from streammine.signals.sentences import line

_PAUSE_SECONDS = 0.8
_MOST_LINES = 10
_SEARCHED = 2_000
"""How far down the changes are read for different findings."""
_MARKS = {"added": ("+", "green"), "updated": ("~", "yellow"), "removed": ("-", "red")}
_SIGNAL_STYLES = {"rising": "bold green", "falling": "bold red", "stopped": "bold red", "over": "bold"}
_FIGURES = {"support": ".1%", "confidence": ".0%", "lift": ".1f"}

Key = tuple[str | None, tuple[str, ...], tuple[str, ...]]


class _NetChange(NamedTuple):
    """What became of one rule over several ticks."""

    kind: str
    """A key of `_MARKS`."""
    change: Change
    before: Rule | None
    """The rule before these ticks, unless it is new or dates from an earlier run."""

    @property
    def rule(self) -> Rule | None:
        """The last figures that are known."""
        return self.before if isinstance(self.change, Removed) else self.change

    @property
    def lift(self) -> float:
        return self.rule.lift if self.rule else 0

    @property
    def items(self) -> list[tuple[str | None, str]]:
        """The items, each with the segment, since the same rule in another segment is another finding."""
        return [(self.change.segment, item) for item in self.change.antecedent + self.change.consequent]


class Digest:
    """The net effect of the ticks that have not been shown yet."""

    def __init__(self) -> None:
        self.ticks = 0
        self._changes: dict[Key, _NetChange] = {}
        self._records: dict[str | None, TickRecord] = {}  # the last of each segment
        self._signals: list[Signal] = []
        # These two outlast `take`.
        self._rules: dict[Key, Rule] = {}
        self._rule_counts: dict[str | None, int] = {}

    def add(self, changes: Sequence[Change], record: TickRecord, signals: Sequence[Signal] = ()) -> None:
        self.ticks += 1
        self._signals += signals
        self._records[record.segment] = record
        self._rule_counts[record.segment] = record.rules
        for change in changes:
            key = (change.segment, change.antecedent, change.consequent)
            earlier = self._changes.get(key)
            is_new = earlier.kind == "added" if earlier else isinstance(change, Added)
            if not isinstance(change, Removed):
                self._changes[key] = _NetChange("added" if is_new else "updated", change, self._rules.get(key))
            elif is_new:
                del self._changes[key]
            else:
                self._changes[key] = _NetChange("removed", change, self._rules.get(key))

    def take(self) -> Group:
        """Describe these ticks, and start again."""
        by_kind = {kind: [each for each in self._changes.values() if each.kind == kind] for kind in _MARKS}
        lines: list[RenderableType] = [self._heading(by_kind)]
        picked = _pick(by_kind)
        if picked:
            lines.append(_table(picked, with_segments=len(self._records) > 1))
        if len(self._changes) > len(picked):
            lines.append(Text(f"    and {len(self._changes) - len(picked):,} more", style="dim"))
        for rows in lines_of(self._signals):
            members = [self._signals[row] for row in rows]
            lines.append(Text(f"  ! {printable(line(members))}", _SIGNAL_STYLES[members[0].kind]))
        for key, (_, change, _) in self._changes.items():
            if isinstance(change, Removed):
                self._rules.pop(key, None)
            else:
                self._rules[key] = change
        self.ticks = 0
        self._changes = {}
        self._records = {}
        self._signals = []
        return Group(*lines)

    def _heading(self, by_kind: dict[str, list[_NetChange]]) -> Text:
        records = list(self._records.values())
        if len(records) > 1:
            title = f"{self.ticks:,} ticks in {len(records):,} segments"
            size = f"{counted(sum(self._rule_counts.values()), 'rule')} in all"
        else:
            last = records[0]
            title = f"ticks {last.tick - self.ticks + 1}-{last.tick}" if self.ticks > 1 else f"tick {last.tick}"
            if last.segment is not None:
                title += f" of {printable(last.segment)}"
            size = f"{counted(last.rules, 'rule')} from {counted(last.baskets, 'basket')}"
            if last.end:
                size += f" up to {last.end}"
        moves = [f"{len(changes):,} {kind}" for kind, changes in by_kind.items() if changes]
        if any(record.skipped for record in records):
            moves.append("skipped")
        summary = f"  {size}: {', '.join(moves) or 'no change'}"
        return Text.assemble((title, "bold" if moves else "dim"), (summary, "dim"))


def _pick(by_kind: dict[str, list[_NetChange]]) -> list[_NetChange]:
    """Share the lines among the kinds of change, and give each kind's to its highest lifts."""
    ranked = {kind: heapq.nlargest(_SEARCHED, changes, attrgetter("lift")) for kind, changes in by_kind.items()}
    if sum(map(len, ranked.values())) > _MOST_LINES:  # There is no room to repeat a finding.
        ranked = {kind: shortlist(changes, attrgetter("items"), _MOST_LINES) for kind, changes in ranked.items()}
    room = _MOST_LINES
    for served, changes in enumerate(sorted(ranked.values(), key=len)):  # What a short list leaves, the longer share.
        fair_share = room // (len(ranked) - served)
        del changes[fair_share:]
        room -= len(changes)
    return [each for changes in ranked.values() for each in changes]


def _table(picked: list[_NetChange], *, with_segments: bool) -> Table:
    figures = (Column(measure, min_width=len(measure) + 1, no_wrap=True, style="dim") for measure in _FIGURES)
    columns = Column(width=3, justify="right"), Column(overflow="fold"), *figures, Column(no_wrap=True, style="dim")
    has_figures = any(each.kind != "removed" for each in picked)
    table = Table(*columns, box=None, padding=(0, 1, 0, 0), header_style="dim", show_header=has_figures)
    for each in picked:
        change = each.change
        mark, colour = _MARKS[each.kind]
        name = rule_text(each.rule) if each.rule else f"{side(change.antecedent)} => {side(change.consequent)}"
        if with_segments:
            name = f"{printable(str(change.segment))}: {name}"
        cells = [] if isinstance(change, Removed) else _figures(change, each.before)
        table.add_row(Text(mark, colour), Text(name, "" if each.kind == "updated" else colour), *cells)
    return table


def _figures(rule: Rule, before: Rule | None) -> list[str]:
    """The rule's figures, each with an arrow if it has moved by enough to show, and then its trend."""
    cells = []
    for measure, style in _FIGURES.items():
        now = getattr(rule, measure)
        then = getattr(before or rule, measure)
        arrow = ""
        if format(now, style) != format(then, style):
            arrow = "↑" if now > then else "↓"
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
            first = self._digest.ticks == 1
            wait = self._quiet_until - time.monotonic()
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
