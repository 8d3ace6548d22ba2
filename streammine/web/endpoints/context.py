"""What an endpoint can read: one snapshot of the ticks, the catalog and the daemon's state."""

from dataclasses import dataclass

from werkzeug.exceptions import BadRequest

from streammine.formats.catalog import load_catalog
from streammine.model import tidy
from streammine.settings.commands import DaemonSettings
from streammine.settings.input import InputSettings
from streammine.stream.stopped import stopped_items
from streammine.web.latest_ticks import LatestTicks
from streammine.web.snapshot import SegmentSnapshot, Snapshot
from streammine.web.status import Status

Json = dict[str, object]


class ServedCatalog:
    """The catalog as it was at the start, so that no request depends on the file."""

    def __init__(self, settings: DaemonSettings) -> None:
        self._input = settings if isinstance(settings, InputSettings) else InputSettings()  # The demo reads no input.
        catalog = load_catalog(self._input)
        self._levels = catalog.levels
        self.category_of = catalog.categories
        self.items_by_category: dict[str, set[str]] = {}
        for item, category in self.category_of.items():
            self.items_by_category.setdefault(category, set()).add(item)

    def as_mined(self, name: str) -> str:
        """The item that was mined for a name as a till sends it, which --fold-case and --level decide."""
        name = tidy(name, self._input.fold_case)
        return self._levels.get(name, name)


@dataclass(frozen=True)
class Context:
    """All that one request can read."""

    status: Status
    latest: LatestTicks
    catalog: ServedCatalog
    snapshot: Snapshot
    """The one that `at` names, or else the latest."""

    @property
    def settings(self) -> DaemonSettings:
        return self.latest.settings

    def coverage(self) -> Json:
        """What an answer says of itself if it covers only some shards, so that it is not taken for the whole."""
        shards = self.status.daemon_state().shards
        return {"shards": shards} if shards.own < shards.total else {}

    def segment(self, name: str | None) -> SegmentSnapshot | None:
        """The segment that a request must name if there are several, or None before its first tick."""
        field = self.settings.segment_field
        if name is None and field:
            raise BadRequest(f"segment: each {field} has its own rules, so name one; /api/segments lists them")
        return self.snapshot.segments.get(name)

    def stopped(self, segment: SegmentSnapshot | None) -> set[str]:
        """The items that have stopped selling in the segment, or in all of them."""
        return stopped_items(self.snapshot.chain_stories, segment.tick.stories if segment else ())

    def segments(self, name: str | None) -> list[SegmentSnapshot]:
        """The segment that a request names, or else all of them."""
        if name is None:
            return list(self.snapshot.segments.values())
        segment = self.segment(name)
        return [segment] if segment else []
