"""What is found by taking each customer as one observation: how two sets of baskets differ, and what is bought instead.

Both start from `Purchases`, and both are worked out on demand.
"""

from streammine.shoppers.category import Substitute
from streammine.shoppers.differences import Comparer, Comparison, ItemDifference, SideTotals
from streammine.shoppers.purchases import Lines, Purchases
from streammine.shoppers.substitutes import Substitutes, find_substitutes, substitutes_by_segment

__all__ = [
    "Comparer",
    "Comparison",
    "ItemDifference",
    "Lines",
    "Purchases",
    "SideTotals",
    "Substitute",
    "Substitutes",
    "find_substitutes",
    "substitutes_by_segment",
]
