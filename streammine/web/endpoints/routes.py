"""The paths under /api, and the steps that every request for one goes through."""

from collections.abc import Callable
from typing import Any

import msgspec
from werkzeug import Request, Response
from werkzeug.exceptions import Gone, NotFound

from streammine.web.endpoints import briefing, changes, companions, items, rules, shoppers, signals, status
from streammine.web.endpoints.context import Context, Json, ServedCatalog
from streammine.web.endpoints.queries import CategoryQuery, Query
from streammine.web.endpoints.rule_search import FilterQuery, RulesQuery
from streammine.web.latest_ticks import LatestTicks
from streammine.web.status import Status

ROUTES: dict[str, tuple[type[Query], Callable[[Context, Any], Json | Response]]] = {
    "/api/status": (status.StatusQuery, status.status),
    "/api/segments": (Query, status.segments),
    "/api/items": (items.ItemsQuery, items.items),
    "/api/categories": (Query, items.categories),
    "/api/briefing": (CategoryQuery, briefing.briefing),
    "/api/sales": (items.SalesQuery, items.sales),
    "/api/shared-names": (Query, items.shared_names),
    "/api/bundles": (companions.BundlesQuery, companions.bundles),
    "/api/companions": (companions.CompanionsQuery, companions.companions),
    "/api/recommend": (companions.RecommendQuery, companions.offers),
    "/api/substitutes": (shoppers.SubstitutesQuery, shoppers.substitutes),
    "/api/compare": (shoppers.CompareQuery, shoppers.compare),
    "/api/rules": (RulesQuery, rules.rules_as_json),
    "/api/rules.csv": (RulesQuery, rules.rules_as_csv),
    "/api/rule": (rules.HistoryQuery, rules.history),
    "/api/neighbours": (rules.NeighboursQuery, rules.neighbours),
    "/api/plot": (FilterQuery, rules.plot),
    "/api/changes": (changes.ChangesQuery, changes.changes),
    "/api/signals": (signals.SignalsQuery, signals.signals),
    "/api/counts": (signals.CountsQuery, signals.counts),
}


class Api:
    """Finds a request's snapshot, validates its parameters, and hands both to its endpoint."""

    def __init__(self, status: Status, latest: LatestTicks) -> None:
        self._status = status
        self._latest = latest
        self._catalog = ServedCatalog(latest.settings)

    def answer(self, request: Request) -> Response:
        if request.path not in ROUTES:
            raise NotFound(f"no such path; the API has {', '.join(ROUTES)}")
        query_type, endpoint = ROUTES[request.path]
        at = request.args.get("at", "").strip()
        snapshot = self._latest.pinned.get(at) if at else self._latest.snapshot()
        if not snapshot:
            raise Gone("at: that tick is no longer kept; /api/status names the latest")
        context = Context(self._status, self._latest, self._catalog, snapshot)
        answer = endpoint(context, query_type.parse(request.args, context))
        if at:  # The time runs from the answer, however slow it was, since further requests may follow from it.
            self._latest.pinned.pin(snapshot)
        if isinstance(answer, Response):
            return answer
        return Response(msgspec.json.encode(answer | context.coverage()), mimetype="application/json")
