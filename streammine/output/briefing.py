"""The briefing that opens the page and the report: sales, the largest changes, stops and the best bundles.

It is made as a tree, which `as_html` writes into the report and `briefing.js` builds in a browser. An element is
`[tag, class, *children]`, and a product's name is `["product", item, name]`:

>>> as_html(["li", "", ["product", "G1", "M&M's"], ["b", "stopped", "-71"]])
'<li class=""><strong><bdi>M&amp;M&#x27;s</bdi></strong><b class="stopped">-71</b></li>'
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from streammine.model import SignalStory
from streammine.output.text import counted
from streammine.output.turnover import Turnover
from streammine.rules import Bundle
from streammine.signals.listing import Line, as_lines, size
from streammine.signals.sentences import instead, statement

Element = list[Any]

_WHY_STOPPED = "Lately sold out, delisted or out of season"
"""Sales alone cannot tell these apart. A stop is followed for some eight weeks, so older ones are not listed."""
_ENTRIES_SHOWN = 3
_NAMES_SHOWN = 2
_LEAST_BASKETS = 100
_LEAST_SALES = 45
"""What signals need in the baskets that they read at once: so many in all, and so many of an item to miss it."""


def plain_statement(members: Line) -> str:
    return statement([story.latest for story in members])


@dataclass(frozen=True)
class Briefing:
    """The findings of one period or window, all narrowed to the same category if there is one."""

    totals: Turnover
    changes: Sequence[SignalStory]
    stops: Sequence[SignalStory]
    """The stops of single items that stand at the end."""
    bundles: Sequence[Bundle]
    categories: Mapping[str, str]
    why_no_signals: str | None
    when: str = "now"
    remark: str = ""
    """What to know of the changes' figures."""
    tell: Callable[[Line], str] = plain_statement
    facts: Sequence[tuple[str, str, str]] = ()
    """Figures to put first, each as a name, a value and a remark."""

    def tree(self) -> Element:
        out = {story.signal.items for story in self.stops}
        # An earlier stop of a product that is out now would say that it sells again.
        told = {
            story.signal.identity for story in self.changes if is_stop_of_an_item(story) and story.signal.items in out
        }
        others = [story for story in self.changes if story.signal.identity not in told and size([story])]
        unit = "Baskets" if self.totals.amount is None else "Takings"
        no_change = f"Nothing {'else ' if out else ''}changed by more than chance."
        lists = [
            _list(
                "Largest changes",
                f"{unit} gained or lost against the old rate.{self.remark}",
                self._lines(others),
                self._change,
                self.why_no_signals or no_change,
            ),
            _list(
                f"Not selling {self.when}",
                f"{_WHY_STOPPED}, and the {unit.lower()} short of the old rate.{self.remark}",
                self._lines(self.stops),
                self._change,
                self.why_no_signals or "No product that sells often enough to tell has stopped lately.",
            ),
            _list(
                "Best together",
                f"Bundles, by the {unit.lower()} beyond chance.",
                sorted(self.bundles, key=_worth, reverse=True),
                _bundle,
                "No products were found to sell together by more than chance.",
            ),
        ]
        return ["div", "briefing", self._figures(), ["div", "briefs", *lists]]

    def _figures(self) -> Element:
        baskets, products, amount, _ = self.totals
        rows = list(self.facts)
        if amount is not None:
            rows.append(("Sales", f"{amount:,.2f}", f"{amount / baskets:,.2f} a basket" if baskets else ""))
        rows += [("Baskets", f"{baskets:,}", ""), ("Products", f"{products:,}", "")]
        figures = (
            ["div", "", ["dt", "", name], ["dd", "", ["strong", "", value], ["small", "", remark]]]
            for name, value, remark in rows
        )
        return ["dl", "figures", *figures]

    def _lines(self, stories: Sequence[SignalStory]) -> list[Line]:
        return sorted(as_lines(stories, self.categories), key=size, reverse=True)

    def _change(self, members: Line) -> Element:
        latest = [story.latest for story in members]
        first = members[0].signal
        names = [pair for each in latest for pair in zip(each.items, each.names or each.items, strict=True)]
        subject = _products(names[:_NAMES_SHOWN], " with " if len(members) == 1 else ", ")
        if len(names) > _NAMES_SHOWN:
            subject.append(f" and {len(names) - _NAMES_SHOWN:,} more")
        stores = max(each.segments or 0 for each in latest)
        if stores:
            subject.append(f", across {stores:,} stores")
        elif first.segment is not None:
            subject.append(f", at {first.segment}")
        if all(each.amount is not None for each in latest):
            figure = _signed(math.fsum((each.amount or 0) - (each.expected_amount or 0) for each in latest))
        else:
            figure = _signed(sum(each.count - each.expected for each in latest))
        told = self.tell(members) + instead(latest)
        return _entry(subject, first.kind, figure, f"{told[0].upper()}{told[1:]}.")


def too_few_to_tell(baskets: float, best_seller: float) -> str | None:
    """What to say in place of "nothing changed", if signals read so few baskets at once that they could not know."""
    is_thin = baskets < _LEAST_BASKETS or best_seller < _LEAST_SALES
    return "There are too few baskets to tell." if is_thin else None


def is_stop_of_an_item(story: SignalStory) -> bool:
    return story.signal.kind == "stopped" and len(story.signal.items) == 1


def as_html(node: Element | str) -> str:
    if isinstance(node, str):
        return escape(node)
    tag, detail, *children = node
    inner = "".join(map(as_html, children))
    if tag == "product":
        return f"<strong><bdi>{inner}</bdi></strong>"
    return f'<{tag} class="{detail}">{inner}</{tag}>'


def _list(heading: str, about: str, found: Sequence[Any], entry: Callable[[Any], Element], otherwise: str) -> Element:
    if len(found) > _ENTRIES_SHOWN:
        about += f" The top {_ENTRIES_SHOWN} of {len(found):,}."
    body = ["ol", "", *map(entry, found[:_ENTRIES_SHOWN])] if found else ["p", "quiet", otherwise]
    return ["section", "brief", ["header", "", ["h2", "", heading], ["small", "", about]], body]


def _entry(subject: Element, kind: str, figure: str, sentence: str) -> Element:
    return ["li", "", ["p", "", *subject], ["b", kind, figure], ["small", "", sentence]]


def _products(names: Sequence[tuple[str, str]], joiner: str) -> Element:
    return [part for item, name in names for part in (joiner, ["product", item, name])][1:]


def _worth(bundle: Bundle) -> float:
    return bundle.count - bundle.expected if bundle.value is None else bundle.value


def _bundle(bundle: Bundle) -> Element:
    names = dict(zip(bundle.items, bundle.names or bundle.items, strict=True))
    customers = f" of {counted(bundle.customers, 'customer')}" if bundle.customers else ""
    expected = "under 1" if bundle.expected < 1 else f"{bundle.expected:,.0f}"
    sentence = f"Together in {counted(bundle.count, 'basket')}{customers}, {expected} expected by chance."
    if bundle.stopped:
        sentence += f" Stopped: {', '.join(names[item] for item in bundle.stopped)}."
    return _entry(_products(list(names.items()), " + "), "", _signed(_worth(bundle)), sentence)


def _signed(number: float) -> str:
    return f"{round(number):+,}".replace("-", "\N{MINUS SIGN}")
