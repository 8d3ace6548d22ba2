"""Baskets in, ticks out. Nothing here does I/O or reads a clock, so a replay, a test and the daemon take one path."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streammine.stream.miner import StreamMiner
    from streammine.stream.tick import Gauges, Tick
    from streammine.stream.warmup import warm_up

__all__ = ["Gauges", "StreamMiner", "Tick", "warm_up"]
_MODULES = {"Gauges": "tick", "StreamMiner": "miner", "Tick": "tick", "warm_up": "warmup"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, since `mine` needs the log alone."""
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
