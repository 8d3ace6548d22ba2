"""Turns any shop's export or feed into baskets.

1. `files`, `feeds` and `memory` take in a file, a pipe or a topic, and Python values.
2. `planning` looks at the first rows and makes a `Plan`: the settings that a user could have typed.
   For text, `decoder` holds those rows back meanwhile. `context` keeps what is known of the one input.
3. `readers` follow the plan record by record. `columnar` does the same for a whole table of line items at once.
   `audit` sees what they read, and stops an input whose later rows show the plan to be wrong.
4. `joining` brings each order's line items together, for the basket log to net.

`text` cuts bytes into records, and `values` reads the single item, time or quantity for both kinds of reader.
"""

from streammine.formats.catalog import read_catalog
from streammine.formats.feeds import LineFeed, MessageFeed
from streammine.formats.files import read_file
from streammine.formats.memory import MemoryFeed
from streammine.formats.packed import PackedRecords
from streammine.formats.records import Block, Use
from streammine.formats.summary import InputSummary
from streammine.formats.values.items import ItemNames

__all__ = [
    "Block",
    "InputSummary",
    "ItemNames",
    "LineFeed",
    "MemoryFeed",
    "MessageFeed",
    "PackedRecords",
    "Use",
    "read_catalog",
    "read_file",
]
