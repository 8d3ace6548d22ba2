"""Exact association rules over a sliding window of point-of-sale baskets."""

from importlib import import_module
from typing import TYPE_CHECKING

from streammine.errors import InputError, SettingsError, StreammineError, TooManyPatterns

if TYPE_CHECKING:
    from streammine.api import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "Added",
    "Bundle",
    "Companion",
    "Companions",
    "Differences",
    "InputError",
    "ItemDifference",
    "ItemSales",
    "Itemset",
    "Miner",
    "Offer",
    "Removed",
    "Results",
    "Rule",
    "SettingsError",
    "Signal",
    "SlideCount",
    "StreammineError",
    "Substitute",
    "Substitutes",
    "TooManyPatterns",
    "Updated",
    "compare",
    "mine",
    "sentence",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name):
        """Import the API on first use. It takes a second, and `streammine --help` imports this package too."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("streammine.api"), name)
