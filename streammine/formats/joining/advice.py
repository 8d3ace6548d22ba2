"""What users are told of a basket id that may not be the right one, for files and live feeds alike."""

from streammine.formats.context import InputContext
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
