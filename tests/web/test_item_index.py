"""Products, as people type them."""

import pytest

from streammine.web.item_index import ItemSearch

NAMES = {"42": "Crème fraîche", "43": "KELLOGG\N{RIGHT SINGLE QUOTATION MARK}S FLAKES", "44": "Bœuf semi-dry"}
ITEMS = [*NAMES, "OIL", "OLIVE OIL", "OILY FISH", "TOILET TISSUE", "ICE CREAM", "CREAM CHEESE", "JUICE", "绿茶饮料"]
SEARCH = ItemSearch(ITEMS, NAMES)


def test_a_match_is_graded():
    assert SEARCH.matches("oil") == {
        "OIL": "name",
        "OLIVE OIL": "words",
        "OILY FISH": "starts",
        "TOILET TISSUE": "part",
    }


@pytest.mark.parametrize(
    ("typed", "meanings"),
    [
        ("ice cream", [["ICE CREAM"]]),
        ("cheese juice", [["CREAM CHEESE"], ["JUICE"]]),
        ("creme  FRAICHE", [["42"]]),
        ("kellogg's", [["43"]]),
        ("kelloggs", [["43"]]),
        ("boeuf semi dry", [["44"]]),
        ("issue", [["TOILET TISSUE"]]),
        ("茶", [["绿茶饮料"]]),
        ("[oil", [[]]),
        ("\N{LEFT DOUBLE QUOTATION MARK}ice cream\N{RIGHT DOUBLE QUOTATION MARK}", [["ICE CREAM"]]),
        ("oil + ice cream", [["OIL"], ["ICE CREAM"]]),
        ("juice+cream cheese", [["JUICE"], ["CREAM CHEESE"]]),
        ("juice +", [["JUICE"]]),
        ("Crème fraîche (42)", [["42"]]),
    ],
)
def test_what_a_search_means(typed, meanings):
    assert SEARCH.meanings(typed) == meanings
