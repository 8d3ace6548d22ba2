"""Reading one tick after later ones have come."""

from streammine.model import Basket
from streammine.web.snapshot import HELD_SECONDS, MAX_PINS, SHOWN_SECONDS, PinnedSnapshots, Snapshot
from tests.web.shop import AUTUMN, SUMMER, WINDOW, Shop, chain_out_of_milk, chain_sales, sales


def test_a_tick_that_the_status_named_is_answered_from_after_later_ticks():
    shop = Shop().sell(sales(SUMMER, WINDOW))
    with shop.serving() as client:
        at, then = client.json("/api/status")["at"], client.json("/api/rules")
        shop.sell(sales(AUTUMN, WINDOW))
        assert client.json("/api/rules", at=at) == then != client.json("/api/rules")
        assert client.json("/api/status", hold=at)["held"]
        assert "held" not in client.json("/api/status", hold="from an earlier run")
        assert client.get("/api/rules", at="from an earlier run").status == 410


def test_at_holds_every_segment_and_the_answers_that_cover_several():
    shop, _ = chain_out_of_milk()
    questions = [
        ("/api/counts", {"item": "milk"}),
        ("/api/signals", {}),
        ("/api/rules", {}),
        ("/api/rules", {"segment": "1"}),
    ]
    with shop.serving() as client:
        at = client.json("/api/status", segment="0")["at"]
        assert client.json("/api/status")["at"] == at
        then = [client.json(path, **query) for path, query in questions]
        for day in 14, 15:
            shop.sell(chain_sales(day, sales(SUMMER, 120, seed=day))).flush()
        for (path, query), answer in zip(questions, then, strict=True):
            assert client.json(path, at=at, **query) == answer != client.json(path, **query)


def test_the_clients_of_a_quiet_segment_share_a_snapshot_while_others_tick():
    shop = Shop(segment_field="store")

    def at_after_a_sale_in(store):
        shop.sell([Basket(["tea"], segment=store)]).flush()
        return client.json("/api/status", segment="quiet")["at"]

    shop.latest.pinned._clock = lambda: 0
    with shop.serving() as client:
        first = at_after_a_sale_in("quiet")
        assert {at_after_a_sale_in("busy") for _ in range(MAX_PINS + 1)} == {first}
        assert (second := at_after_a_sale_in("quiet")) != first
        shop.latest.pinned._clock = lambda: SHOWN_SECONDS
        assert at_after_a_sale_in("busy") != second


def test_a_held_snapshot_outlasts_any_number_that_were_only_shown_and_then_goes_too():
    now = [0]
    pinned = PinnedSnapshots(lambda: now[0])
    held, *shown = (Snapshot({}, []) for _ in range(1000))
    pinned.pin(held, HELD_SECONDS)
    for snapshot in held, *shown:
        pinned.pin(snapshot)
    assert sum(pinned.get(snapshot.key) is not None for snapshot in shown) == MAX_PINS - 1
    for now[0], expected in [(SHOWN_SECONDS, [held, None]), (HELD_SECONDS, [None, None])]:
        pinned.drop_expired()
        assert [pinned.get(held.key), pinned.get(shown[-1].key)] == expected
