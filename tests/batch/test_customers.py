"""Findings that need customers, and what bundles are worth, against a plain count of the lines."""

import json
import random
from functools import partial

import pandas
import pytest

import streammine

PRICES = {"gin": 1899, "tonic": 139, "tea": 265, "jam": 235}


@pytest.fixture(scope="module")
def lines():
    """Many buy gin with tonic or tea with jam. Two households buy oats with figs, and one milk with bread."""
    draw = random.Random(3)
    rows = []
    for basket in range(3_000):
        customer = draw.choice([None, *range(1, 40)])
        items = {f"item {draw.randrange(60)}" for _ in range(draw.randint(1, 4))}
        items |= {item for item in ("milk", "bread") if draw.random() < 0.05 or customer == 3}
        items |= {"gin", "tonic"} if draw.random() < 0.02 else set()
        items |= {"tea", "jam"} if draw.random() < 0.06 else set()
        items |= {"oats", "figs"} if customer in (1, 2) else set()
        rows += [(basket, customer, item, PRICES.get(item, 100) * draw.randint(1, 2) / 100) for item in sorted(items)]
    return pandas.DataFrame(rows, columns=["basket_id", "customer_id", "item", "sales"])


@pytest.fixture(scope="module")
def baskets(lines):
    """The items of each basket with its customer, who is a new one if a guest."""
    buyers = lines.customer_id.fillna(-1 - lines.basket_id)
    return [(set(items), buyer) for (_, buyer), items in lines.groupby([lines.basket_id, buyers]).item]


def customers_of(items, baskets):
    return len({buyer for held, buyer in baskets if held.issuperset(items)})


def test_habits_are_no_bundles(lines, baskets):
    found = streammine.mine(lines, patterns="bundles")
    assert {each.items: each.customers for each in found} == {
        items: customers_of(items, baskets) for items in [("gin", "tonic"), ("jam", "tea")]
    }
    for options in {"min_customers": 1}, {"customer_field": "none"}:
        everything = {each.items for each in streammine.mine(lines, patterns="bundles", **options)}
        assert {("figs", "oats"), ("bread", "milk")} < everything
    assert ("figs", "oats") in {each.items for each in streammine.mine(lines, patterns="bundles", min_customers=2)}


def test_a_bundles_value(lines):
    found = streammine.mine(lines, patterns="bundles", sort="value")
    assert [each.items for each in found] == [("gin", "tonic"), ("jam", "tea")]
    assert streammine.mine(lines, patterns="bundles", top=1) == found[1:]
    assert streammine.mine(lines, patterns="bundles", sort="value", top=1) == found[:1]
    means = lines.groupby("item").sales.mean()
    for each in found:
        assert each.value == pytest.approx((each.count - each.expected) * means[list(each.items)].sum(), abs=0.01)


@pytest.mark.parametrize("least", [5, 12])
def test_companions_are_the_best_of_those_with_enough_customers(lines, baskets, least):
    wanted = {}
    for each in streammine.mine(lines, patterns="companions", customer_field="none", top=100):
        counted = [(other.item, customers_of([each.item, other.item], baskets)) for other in each.companions]
        if best := [pair for pair in counted if pair[1] >= least][:3]:
            wanted[each.item] = best
    found = streammine.mine(lines, patterns="companions", top=3, min_customers=least)
    assert {each.item: [(other.item, other.customers) for other in each.companions] for each in found} == wanted


@pytest.mark.parametrize("algorithm", ["fpgrowth", "apriori"])
def test_only_significant_rules_need_customers(lines, baskets, algorithm):
    options = {"min_count": 20, "algorithm": algorithm}
    assert streammine.mine(lines, **options) == streammine.mine(lines, customer_field="none", **options)
    everything = streammine.mine(lines, significance=0.05, min_customers=1, **options)
    wanted = [rule for rule in everything if customers_of(rule.antecedent + rule.consequent, baskets) >= 5]
    assert streammine.mine(lines, significance=0.05, **options) == wanted != everything


def test_a_window_gives_what_the_whole_input_does_and_offers_need_no_customers(lines):
    miner = streammine.Miner(window=3_000, slide=3_000)
    miner.add(lines)
    miner.finish()
    assert miner.bundles() == streammine.mine(lines, patterns="bundles")
    assert miner.recommend(["oats"])[0].item == "figs"
    assert "figs" not in {other.item for each in miner.companions(["oats"]) for other in each.companions}


def run(command, text, *arguments):
    return command(text, *arguments, "--input-format", "long")


def test_the_commands_show_them(lines, baskets, command):
    text = lines.to_csv(index=False)
    command = partial(run, command)
    explained = json.loads(command(text, "explain", "oats => figs", "--significance", "0.05")[1])
    assert (explained["customers"], explained["kept_out_by"][0]["setting"]) == (2, "min_customers")
    for patterns, last in ("bundles", "value"), ("companions", "customers"), ("items", "customers"):
        assert (
            command(text, "mine", "--patterns", patterns, "--output-format", "csv")[1].split()[0].endswith(f'"{last}"')
        )
    heading, first = command(text, "mine", "--patterns", "items", "--output-format", "table")[1].splitlines()[1:3]
    gin = lines[lines.item == "gin"]
    assert heading.split() == ["count", "amount", "customers", "item"]
    assert first.split() == [str(len(gin)), f"{gin.sales.sum():,.2f}", str(gin.customer_id.nunique()), "gin"]
    checked = set(map(" ".join, map(str.split, command(text, "check")[1].splitlines())))
    assert {f"net amount {lines.sales.sum():,.2f}", "customers 39, without guests"} <= checked
