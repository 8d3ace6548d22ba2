"""Each path against the same question asked of a plain list of rules."""

import csv
import io
import unicodedata
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from streammine.model import Basket
from streammine.web.endpoints import rule_search
from tests.web.shop import AUTUMN, FORMULA, MARKUP, MIDNIGHT, SUMMER, WINDOW, Shop, sales


def rules_of(tick):
    return msgspec.json.decode(msgspec.json.encode(tick.rules.with_measures(tick.baskets).rules()))


def key(rule):
    return rule["segment"], tuple(rule["antecedent"]), tuple(rule["consequent"])


def items_of(rule):
    return frozenset(rule["antecedent"] + rule["consequent"])


def lines_of(listing):
    return [items_of(line["rule"]) for line in listing["lines"]]


@pytest.fixture(scope="module")
def rules(autumn):
    return rules_of(autumn.ticks[-1])


@pytest.fixture(scope="module")
def chain():
    shop = Shop(segment_field="store").sell(sales(SUMMER, WINDOW, "north") + sales(AUTUMN, WINDOW, "south"))
    with shop.serving() as client:
        yield client


def test_without_parameters_every_rule_of_the_last_tick_is_given(client, rules, monkeypatch):
    monkeypatch.setattr(rule_search, "_RULES_AT_ONCE", 7)
    answer = client.json("/api/rules", item="", sort="", limit="", segment="")
    assert sorted(answer["rules"], key=key) == sorted(rules, key=key)
    assert answer["total"] == len(rules) > 50


@pytest.mark.parametrize("sort", ["lift", "confidence", "imbalance_ratio", "chi_squared", "count", "growth"])
def test_pages_are_slices_of_one_order_with_the_best_first(client, rules, sort):
    ordered = client.json("/api/rules", sort=sort)["rules"]
    assert [rule[sort] for rule in ordered] == sorted((rule[sort] for rule in rules), reverse=sort != "imbalance_ratio")
    assert client.json("/api/rules", sort=sort, offset=20, limit=15)["rules"] == ordered[20:35]
    assert client.json("/api/rules", sort=sort, offset=3, limit=5, reverse="true")["rules"] == ordered[::-1][3:8]
    assert client.json("/api/rules", sort=sort, limit=0) == {"total": len(rules), "rules": []}


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"item": " tea "}, {"tea"}),
        ({"item": ["tea", "milk"]}, {"tea", "milk"}),
        ({"item": MARKUP}, {MARKUP}),
        ({"search": "CRANB mil"}, {"cranberries", "milk"}),
        ({"search": unicodedata.normalize("NFD", "crème")}, {"0042"}),
    ],
)
def test_filters(client, rules, query, wanted):
    expected = {key(rule) for rule in rules if wanted <= items_of(rule)}
    assert {key(rule) for rule in client.json("/api/rules", **query)["rules"]} == expected != set()


def test_an_unknown_item_is_in_no_rule(client):
    assert client.json("/api/rules", item="te") == {"total": 0, "rules": []}


@pytest.mark.parametrize(
    ("path", "query", "complaint"),
    [
        ("/api/rules", {"limit": "ten"}, "limit: Input should be a valid integer"),
        ("/api/rules", {"limit": -1}, "limit: Input should be greater"),
        ("/api/rules", {"offset": 10**30}, "offset: Input should be less"),
        ("/api/rules", {"limit": [1, 2]}, "limit: give it only once"),
        ("/api/rules", {"sort": "price"}, "'kulczynski'"),
        ("/api/rules", {"segment": "north"}, "--segment-field"),
        ("/api/recommend", {"items": "tea"}, "unknown parameter 'items'; this path takes segment, at, "),
        ("/api/rule", {"antecedent": "tea"}, "consequent: Field required"),
    ],
)
def test_a_bad_parameter_is_named(client, path, query, complaint):
    response = client.get(path, **query)
    assert response.status == 400
    assert complaint in response.text


@pytest.mark.parametrize("query", [{"sort": "growth"}, {"trend": "rising"}])
def test_trends_cannot_be_asked_of_a_run_without_them(query):
    with Shop(trend=False).sell(sales(SUMMER, WINDOW)).serving() as client:
        response = client.get("/api/rules", **query)
    assert (response.status, "--trend" in response.text) == (400, True)


def test_a_till_may_send_items_as_the_feed_spells_them(tmp_path):
    catalog = tmp_path / "catalog.csv"
    catalog.write_text("sku,type\nT-1,Tea\n")
    with Shop(fold_case=True, catalog=catalog, level="type").sell(sales(SUMMER, WINDOW)).serving() as client:
        for item in ("T-1", "TEA"):
            assert client.json("/api/recommend", item=item)["items"][0]["item"] == "jam"


@pytest.mark.parametrize("back", [1, 4, 60])
def test_new_and_gone_are_the_difference_between_two_ticks(client, autumn, rules, back):
    earlier = autumn.ticks[:-1][-back:][0]
    now, then = ({key(rule): items_of(rule) for rule in each} for each in (rules, rules_of(earlier)))
    changes = client.json("/api/changes", back=back, limit=1000)
    assert changes["since"]["tick"] == earlier.record.tick
    for kind, here, there in [("new", now, then), ("gone", then, now)]:
        assert set(lines_of(changes[kind])) == {here[rule] for rule in here.keys() - there.keys()} != set()
        assert sum(line["rules"] for line in changes[kind]["lines"]) == len(here.keys() - there.keys())


def test_rules_that_waver_around_a_threshold_do_not_lead_new_and_gone(client):
    changes = client.json("/api/changes", back=4, limit=1)
    assert lines_of(changes["new"]) == [{"cranberries", "stuffing"}]
    assert changes["gone"]["lines"][0]["rule"]["confidence"] > 0.9


def test_the_season_leads_rising_and_fading_with_mirror_images_on_one_line(client):
    changes = client.json("/api/changes", limit=1)
    assert lines_of(changes["rising"]) == [{"cranberries", "stuffing"}]
    assert lines_of(changes["fading"]) == [{"charcoal", "burgers"}]
    line = changes["rising"]["lines"][0]
    assert (line["mirror"]["antecedent"], line["rules"]) == (line["rule"]["consequent"], 2)


def test_history_holds_the_rule_as_each_tick_had_it(client, autumn):
    wanted = (None, ("ice",), ("lemons",))
    # An earlier tick's baskets are not kept, so its rules have only the measures that follow from their counts.
    tables = (msgspec.json.decode(msgspec.json.encode(tick.rules.rules())) for tick in autumn.ticks)
    expected = [next((rule for rule in rules if key(rule) == wanted), None) for rules in tables]
    history = client.json("/api/rule", antecedent="ice", consequent="lemons")["history"]
    assert [entry["rule"] for entry in history] == expected
    assert any(expected)
    assert expected[-1] is None


def test_neighbours_are_the_items_across_the_arrow(client, rules):
    around = client.json("/api/neighbours", item="jam", limit=100)
    for side, near, far in [("from", "consequent", "antecedent"), ("to", "antecedent", "consequent")]:
        expected = {item for rule in rules if "jam" in rule[near] for item in rule[far]}
        assert sorted(link["item"] for link in around[side]) == sorted(expected)
        assert around[side][0]["item"] == "tea"


def test_the_plot_accounts_for_every_rule_in_fewer_points(client, rules):
    points = client.json("/api/plot")["points"]
    assert len(points) < sum(point["rules"] for point in points) == len(rules)


def test_an_item_typed_in_full_comes_before_those_that_contain_it(client):
    assert [found["item"] for found in client.json("/api/items", search="Berries")["items"]] == [
        "berries",
        "cranberries",
    ]


def test_csv_holds_what_the_table_does_and_no_formula(client):
    text = client.get("/api/rules.csv", item=FORMULA, sort="count").text
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\N{BYTE ORDER MARK}"))))
    expected = client.json("/api/rules", item=FORMULA, sort="count")["rules"]
    assert [(int(row["count"]), row["trend"]) for row in rows] == [(r["count"], r["trend"]) for r in expected]
    assert f"'{FORMULA}" in {row["antecedent"] for row in rows}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_rules_come_from_one_segment_or_from_all(chain):
    assert chain.json("/api/segments") == {"segments": ["north", "south"]}
    north, south = (chain.json("/api/rules", segment=segment)["rules"] for segment in ("north", "south"))
    assert {rule["segment"] for rule in north} == {"north"}
    merged = sorted(north + south, key=lambda rule: -rule["lift"])
    assert chain.json("/api/rules")["rules"] == merged
    assert chain.json("/api/rules", offset=5, limit=10)["rules"] == merged[5:15]


def test_slides_are_summed_in_order_of_time_when_the_clocks_go_back():
    midnight = datetime(2023, 10, 29, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    baskets = [
        Basket(["tea"], time=midnight + 3600 * hour + number, segment=store)
        for hour in range(6)
        for number in range(hour + 1)
        for store in "ab"
    ]
    shop = Shop(window="6h", slide="1h", timezone="Europe/Berlin", segment_field="store").sell(baskets).flush()
    with shop.serving() as client:
        assert [slide["count"] for slide in client.json("/api/counts", item="tea")["slides"]] == [2, 4, 6, 8, 10, 12]


def test_a_slide_that_has_left_one_window_is_not_summed():
    days = [Basket(["tea"], time=MIDNIGHT + 86_400 * day) for day in range(4)]
    shop, behind = (Shop(window="3d", slide="1d", segment_field="store") for _ in range(2))
    shop.sell([msgspec.structs.replace(basket, segment="a") for basket in days]).flush()
    behind.sell([msgspec.structs.replace(basket, segment="b") for basket in days[:3]]).flush()
    shop.latest.record(1, behind.ticks[-1], 0)  # Another shard, which is a day behind.
    with shop.serving() as client:
        assert [slide["count"] for slide in client.json("/api/counts", item="tea")["slides"]] == [2, 2, 1]


def test_recommendations_need_a_segment_where_there_are_segments(chain):
    assert chain.json("/api/recommend", item="ice", segment="north")["items"][0]["item"] == "lemons"
    assert chain.json("/api/recommend", item="ice", segment="south") == {"items": []}
    assert chain.json("/api/recommend", item="ice", segment="opens next week") == {"items": []}
    assert chain.get("/api/recommend", item="ice").status == 400


@pytest.mark.parametrize("baskets", [0, 3 * WINDOW])
def test_every_path_answers_before_the_first_tick_and_with_no_rules(baskets):
    with Shop(min_count=10_000).sell(sales(SUMMER, baskets)).serving() as client:
        assert client.json("/api/rules", search="tea", trend="rising")["rules"] == []
        assert client.json("/api/items") == {"items": []}
        assert client.json("/api/plot") == {"points": []}
        assert client.json("/api/neighbours", item="tea")["to"] == []
        assert not any(entry["rule"] for entry in client.json("/api/rule", antecedent="a", consequent="b")["history"])
        assert client.json("/api/changes").get("new", {"total": 0})["total"] == 0
        assert len(client.get("/api/rules.csv").text.splitlines()) == 1


@pytest.mark.parametrize("query", [{"trend": "rising"}, {"trend": "steady"}, {"sort": "growth"}])
def test_trends_can_be_asked_of_restored_rules_after_a_skipped_first_tick(query):
    rules = Shop().sell(sales(SUMMER, WINDOW)).ticks[-1].rules.rules()
    shop = Shop(max_patterns=1)
    shop.miner.restore({}, rules)
    assert shop.sell(sales(SUMMER, 100)).ticks[0].record.skipped
    with shop.serving() as client:
        assert client.json("/api/rules", **query)["total"] == len(rules) * (query != {"trend": "rising"})
