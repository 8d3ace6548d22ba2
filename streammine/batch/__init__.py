"""Mining a whole input once, by any of three algorithms that give the same answer.

`intake` chooses the baskets, and `job` mines each segment. FP-growth holds a segment `in_memory`. For `apriori` and
`partition`, `shuffle` writes it to a `basket_file`, and it is mined `on_disk`. `explain` and `over_time` count what a
user has typed.
"""

from streammine.batch.intake import good_baskets, within_period
from streammine.batch.job import mine_whole
from streammine.batch.results import Itemset, SegmentResult

__all__ = ["Itemset", "SegmentResult", "good_baskets", "mine_whole", "within_period"]
