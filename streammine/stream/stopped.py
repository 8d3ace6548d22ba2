"""Items that have stopped selling, which are not offered, and are marked in bundles and companions."""

from collections.abc import Iterable, Set

from msgspec.structs import replace

from streammine.model import SignalStory
from streammine.rules import Bundle, Companions


def stopped_items(*stories: Iterable[SignalStory]) -> set[str]:
    """The items whose stop stands in any of these stories."""
    standing = (story.signal for some in stories for story in some if not story.over)
    return {signal.items[0] for signal in standing if signal.kind == "stopped" and len(signal.items) == 1}


def marked_bundle(bundle: Bundle, stopped: Set[str]) -> Bundle:
    own = tuple(item for item in bundle.items if item in stopped)
    return replace(bundle, stopped=own) if own else bundle


def marked_companions(found: Companions, stopped: Set[str]) -> Companions:
    marked = (replace(each, stopped=True) if each.item in stopped else each for each in found.companions)
    return replace(found, companions=tuple(marked)) if stopped else found
