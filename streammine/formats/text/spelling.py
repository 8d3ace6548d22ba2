"""The forms in which names are compared: of columns and fields, and of items and stores."""

import re
from functools import lru_cache
from unicodedata import normalize

from streammine.model import tidy

_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_PUNCTUATION = re.compile(r"[^\w#]|_")
_NUMBER_WORD = re.compile(r"(?<=.)(number|num|nr|#)$")


def simplify(name: str) -> str:
    """Return the form in which names are compared: `Invoice No.`, `invoice_no` and `Invoice Number` are one."""
    return _simplify(name[:200])


@lru_cache(maxsize=4096)
def _simplify(name: str) -> str:
    return _NUMBER_WORD.sub("no", _PUNCTUATION.sub("", tidy(name, fold_case=True)))


def plainly(name: str) -> str:
    """Return what names that look alike share: case, a last period and the shapes of characters are left aside."""
    plain = name.lower() if name.isascii() else normalize("NFKC", name).casefold().translate(_PLAIN_PUNCTUATION)
    return plain.rstrip(".")
