"""The log of a window's baskets, and the one operation that adds lines to an order, restates it or cancels it.

The log is only ever appended to. A change to an order is a new row, and the old row is marked with its number:

    row  key  lines            replaced by
    0    r-1  tea, jam         2
    1    r-2  oil
    2    r-1  tea, jam voided

So the first two rows are still the log as it stood before the void, and a snapshot is only a length. When the arrays
are full, the rows that are still needed move to new ones, and snapshots keep the old.

    layout       the arrays
    codes        item codes to ids, and the items that --level makes of them
    keys         finds the rows that have a key
    netting      adds up the lines of an order
    coverage     what is kept of the export that stated an order
    screening    judges what kind of input some line items come from
    departments  finds files that hold other lines of the same receipts
    twins        finds receipts that come again under other keys
    matching     decides which order a basket belongs to, and how their lines combine
    operation    applies baskets to the log
    store        `BasketLog`, which owns the arrays
    snapshot     reads them back
"""

from streammine.stream.log.codes import CodeBook
from streammine.stream.log.layout import Encoded, Outcome, Tally
from streammine.stream.log.snapshot import Contents, LogSnapshot
from streammine.stream.log.store import BasketLog, JoinRules

__all__ = ["BasketLog", "CodeBook", "Contents", "Encoded", "JoinRules", "LogSnapshot", "Outcome", "Tally"]
