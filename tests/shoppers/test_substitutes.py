"""Substitutes, against a naive twin and against planted ones."""

import csv
import json
import random

import pytest

import streammine
from tests.shoppers.shop import lines


def substitutes(sales, **options):
    return streammine.mine(sales, patterns="substitutes", **options)


def naive_figures(sales, first, second):
    """The customers of both, their baskets with both, and how many such baskets their own rates explain."""
    category = sales[sales.category == sales[sales.sku == first].category.iloc[0]]
    trips = category if category.sku.nunique() > 4 else sales
    customers = together = expected = 0
    for _, own in trips.groupby("customer_id"):
        with_first, with_second = (set(own[own.sku == item].receipt) for item in (first, second))
        customers += bool(with_first and with_second)
        together += len(with_first & with_second)
        expected += len(with_first) * len(with_second) / own.receipt.nunique()
    return customers, together, pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("seed", range(2))
def test_planted_pairs_are_found_with_the_figures_of_a_naive_twin(seed):
    sales = lines(seed)
    found = substitutes(sales)
    assert {each.item: [(other.item, other.replacement) for other in each.substitutes] for each in found} == {
        "plain": [("greek", False)],
        "greek": [("plain", False)],
        "old tea": [("new tea", True)],
        "new tea": [("old tea", True)],
    }
    for each in found:
        [other], own = each.substitutes, sales[sales.sku == each.item]
        assert (each.count, each.customers) == (len(own), own.customer_id.nunique())
        assert (other.customers, other.count, other.expected) == naive_figures(sales, each.item, other.item)
    assert substitutes(sales.sample(frac=1, random_state=seed)) == found
    assert list(found.to_pandas().substitute) == [each.substitutes[0].item for each in found]


def test_items_shuffled_within_their_category_have_none():
    sales, chance = lines().copy(), random.Random(0)
    sales["sku"] = sales.groupby("category").sku.transform(lambda items: chance.sample(list(items), len(items)))
    assert not substitutes(sales[sales.category != "Tea"])  # Two teas, one a trip, are substitutes however dealt.


def test_guests_are_not_one_customer():
    sales = lines().copy()
    sales.loc[sales.customer_id != "c1", "customer_id"] = ""
    assert not substitutes(sales, customer_field="customer_id")


def test_what_is_missing_is_told(caplog):
    with pytest.raises(streammine.InputError, match="need customers"):
        substitutes(lines(), customer_field="none")
    with pytest.raises(streammine.InputError, match="need categories"):
        substitutes(lines().drop(columns="category"))
    assert not substitutes(lines(), to="2024-01-01")
    assert "too few purchases to tell" in caplog.text


def test_the_command_takes_categories_from_a_catalog(command, tmp_path):
    catalog = tmp_path / "catalog.csv"
    catalog.write_text("sku,name,category\nplain,=Plain,Pots\ngreek,Greek,Pots\n")
    sales = lines().drop(columns="category").to_csv(index=False)
    asked = "mine", "--patterns", "substitutes", "--catalog", str(catalog), "--input-format", "long"
    records = map(json.loads, command(sales, *asked)[1].splitlines())
    assert {each["name"]: each["substitutes"][0]["name"] for each in records} == {"=Plain": "Greek", "Greek": "=Plain"}
    rows = csv.DictReader(command(sales, *asked, "--output-format", "csv")[1].splitlines())
    assert {row["substitute_name"] for row in rows} == {"'=Plain", "Greek"}
    assert "  or Greek" in command(sales, *asked, "--output-format", "table")[1]
