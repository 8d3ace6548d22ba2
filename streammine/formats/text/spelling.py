"""The form in which the names of columns and fields are compared."""

import re
from functools import lru_cache

from streammine.model import tidy

_PUNCTUATION = re.compile(r"[^\w#]|_")
_NUMBER_WORD = re.compile(r"(?<=.)(number|num|nr|#)$")


def simplify(name: str) -> str:
    """Return the form in which names are compared: `Invoice No.`, `invoice_no` and `Invoice Number` are one."""
    return _simplify(name[:200])


@lru_cache(maxsize=4096)
def _simplify(name: str) -> str:
    return _NUMBER_WORD.sub("no", _PUNCTUATION.sub("", tidy(name, fold_case=True)))
