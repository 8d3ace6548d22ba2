"""Makes one basket of the line items that belong together, for files and live feeds alike."""

from msgspec.structs import replace

from streammine.formats.context import InputContext
from streammine.formats.records import MAX_BASKET_LINES, BadRecord, Status
from streammine.model import Basket, Batch, Quantity
from streammine.settings.values import format_extent

ENOUGH_TO_DOUBT_THE_ID = 50
"""If so many lines all have different ids, those are more likely the lines' own."""
LONE_LINES = (
    "no two lines share a basket id. If it numbers the lines, name the right one with --basket-field; "
    "if each line lists a whole basket, give --item-separator"
)


def point_out_span(context: InputContext, level: int) -> None:
    """Say that an id which the user named does not join all its lines, and how to make it."""
    if context.settings.basket_field and (span := context.settings.basket_span):
        message = f"lines with one --basket-field that lie over {format_extent(span)} apart are different baskets"
        context.notice(f"{message}; --basket-span none joins them", level)


def add_basket(
    batch: Batch,
    basket: Basket,
    codes: list[str],
    quantities: list[Quantity],
    statuses: list[Status],
    context: InputContext,
) -> None:
    """Add the basket with these lines to the batch. One with a `series` keeps what is needed to net more."""
    if any(statuses):
        kept = _apply_statuses(batch, codes, quantities, statuses)
        codes, quantities = [codes[at] for at in kept], [quantities[at] for at in kept]
        if not kept:
            return
    names, keyed = context.items, list(filter(None, (basket.keyed_lines or {}).values()))
    all_codes, all_quantities = codes + [line.code for line in keyed], quantities + [line.quantity for line in keyed]
    try:
        if len(all_codes) > MAX_BASKET_LINES:
            raise BadRecord("too_large", f"the basket has over {MAX_BASKET_LINES:,} lines; check --basket-field")
        # The stream applies the limit on items to the sum of a live basket's parts.
        items = names.basket(all_codes, all_quantities, is_whole=basket.received is None)
    except BadRecord as bad:
        batch.rejected.append(replace(basket, items=list(dict.fromkeys(codes))).rejected(bad.reason, bad.detail))
        return
    batch.empty += not items
    if basket.series is not None:
        net = names.net(codes, quantities)
        batch.baskets.append(replace(basket, items=items, quantities=net))
    elif items:
        batch.baskets.append(replace(basket, items=items))


def _apply_statuses(batch: Batch, codes: list[str], quantities: list[Quantity], statuses: list[Status]) -> list[int]:
    """Return the places of the lines that count, once each blank status has taken the one that the order states.

    If its lines disagree, the order is a sale. A void is netted, and says nothing against the rest of its order.
    """
    objections: dict[int, str] = {}
    for verdicts in zip(*statuses, strict=False):
        stated = [
            verdict.objection
            for verdict, quantity in zip(verdicts, quantities, strict=True)
            if verdict.is_stated and not (verdict.objection and quantity < 0)
        ]
        for at, verdict in enumerate(verdicts):
            if not verdict.is_stated and all(stated) and (objection := next(iter(stated), verdict.objection)):
                objections.setdefault(at, objection)
    for at, objection in objections.items():
        if codes[at] and quantities[at] > 0:  # The reader has accounted for the others.
            batch.leave_out(objection)
    return [at for at, code in enumerate(codes) if at not in objections and (code or quantities[at])]
