"""Which signals are one line for people."""

import pytest

from streammine.signals.ranges import lines_of
from streammine.signals.sentences import line, statement
from tests.signals.test_outputs import signal

DAIRY = dict.fromkeys(["Alpen muesli", "Alpen bars with nuts", "brie", "feta", "quark"], "one category")


@pytest.mark.parametrize(
    "items, is_a_range",
    [
        (["84997A", "84997B", "84991"], True),
        (["4710018004605", "4710018008634"], True),
        (["Peach yoghurt 150g", "Cherry yoghurt 150g"], True),
        (["Alpen muesli", "Alpen bars with nuts"], True),
        (["brie", "feta", "quark"], True),
        (["brie", "feta"], False),
        (["4710018004605", "4710114128038"], False),
        (["0000000012345", "0000000098765"], False),
        (["Tea 500 g", "Jam 500 g"], False),
        (["tea", "jam"], False),
    ],
)
def test_what_is_a_range(items, is_a_range):
    lines = lines_of([signal(items=(item,)) for item in items], DAIRY)
    assert len(lines) == (1 if is_a_range else len(items))


@pytest.mark.parametrize("other", [{"kind": "rising"}, {"segment": "7"}, {"since": "2017-06-02T00:01:00Z"}])
def test_its_changes_go_one_way_in_one_store_within_a_day(other):
    assert lines_of([signal(items=("84997A",)), signal(items=("84997B",), **other)]) == [[0], [1]]


def test_a_line_names_its_largest_members_and_has_their_sum():
    signals = [signal("rising", (f"8499{number}",), count=20 + number, expected=1) for number in range(9)]
    (rows,) = lines_of(signals)
    assert line([signals[row] for row in rows]) == (
        "84998, 84997, 84996, 84995, 84994, 84993 and 3 more: up since about 1 June, 216 sales in all, 9 expected"
    )


@pytest.mark.parametrize(
    "sales, words",
    [
        ([(900, 800), (850, 800), (50, None)], "takings up 1,800.00 (2 of the sales took 1,600.00)"),
        ([(900, 800), (100, None)], "takings up 1,000.00 (one basket took 800.00)"),
        ([(900, 800), (2000, None)], "takings up 2,900.00"),
    ],
)
def test_a_line_says_so_if_single_baskets_made_most_of_its_money(sales, words):
    members = [
        signal("rising", (f"8499{number}",), count=30, amount=amount, expected_amount=0, largest_amount=largest)
        for number, (amount, largest) in enumerate(sales)
    ]
    assert line(members).endswith(words)


@pytest.mark.parametrize("day, until", [(6, "about 6 June"), (14, "between 6 June and 14 June")])
def test_a_line_of_stops_does_not_outlast_a_member_that_sold_again(day, until):
    members = [
        signal("over", (item,), was="stopped", reason="back", until=f"2017-06-{end:02}T10:00:00Z")
        for item, end in [("84997A", day), ("84997B", 6)]
    ]
    told = statement(members, ending="each sold again")
    assert told == f"none sold from about 1 June to {until}, 98 expected in all; each sold again"
