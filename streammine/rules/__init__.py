"""From a set of baskets to what is reported about it: rules, bundles and companions.

All start from a `BasketSet`. `run`, `mine` and `explain` find their rules through `RuleFinder`, which applies the
`threshold` and then the `filters`, and returns a `RuleTable`. Bundles and companions need no itemsets, only counts of
pairs. All three allow for basket size by `expectation`.
"""

from streammine.rules.baskets import BasketSet
from streammine.rules.bundles import Bundle, find_bundles
from streammine.rules.companions import Companion, Companions, Offer, find_companions, recommend
from streammine.rules.finder import RuleFinder
from streammine.rules.item_sales import ItemSales
from streammine.rules.shortlist import shortlist
from streammine.rules.table import RuleTable

__all__ = [
    "BasketSet",
    "Bundle",
    "Companion",
    "Companions",
    "ItemSales",
    "Offer",
    "RuleFinder",
    "RuleTable",
    "find_bundles",
    "find_companions",
    "recommend",
    "shortlist",
]
