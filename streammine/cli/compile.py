"""`streammine compile`."""

import os

import click

from streammine.cli.flags import settings_command
from streammine.cli.interrupts import interruptible
from streammine.errors import StreammineError
from streammine.settings.service import LogSettings


@settings_command(LogSettings)
@click.option("--portable", is_flag=True, help="Into the installed package, for every processor of this kind.")
def compile(settings: LogSettings, portable: bool) -> None:
    """Compile the miner now, so that no later start has to.

    Without --portable it is compiled for this machine, into the user's cache. An image should use --portable.
    """
    interruptible(_compile_portably if portable else _compile_here, needs_stdout=False)


def _compile_here() -> None:
    from streammine import stream
    from streammine.baskets import Baskets
    from streammine.batch import mine_whole
    from streammine.cli.kernels import compile_kernels
    from streammine.formats.scanning import warmup
    from streammine.mining.jit.cache import own_folder
    from streammine.model import Basket
    from streammine.settings.batch import BatchSettings
    from streammine.transport import kafka

    if not own_folder():
        raise StreammineError("there is no folder to keep the compiled miner in: set CACHE_DIRECTORY to a writable one")
    compile_kernels(window=True, signals=True)
    stream.warm_up()  # An upgrade may have changed some kernels of a part that counts as compiled.
    kafka.warm_up()
    warmup.warm_up()
    for algorithm in "apriori", "partition":
        settings = BatchSettings.model_validate({"algorithm": algorithm, "patterns": "maximal", "min_count": 1})
        mine_whole([Baskets.of([Basket(["bun", "jam", "tea"])])], settings, {})


def _compile_portably() -> None:
    """Numba settles on a processor when it starts, so each family takes a process of its own."""
    from streammine.cli.kernels import start_module
    from streammine.mining.jit.cache import SHIPPED, portable_families

    families = portable_families()
    if not families:
        raise StreammineError("--portable needs an x86-64-v2 or 64-bit ARM processor")
    if not os.access(SHIPPED if SHIPPED.exists() else SHIPPED.parent, os.W_OK):
        raise StreammineError(f"cannot write to {SHIPPED}: run this as the user who installed streammine")
    for family in families:
        pinned = {"NUMBA_CPU_NAME": family, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(SHIPPED)}
        if start_module("streammine", ["compile"], pinned).wait():
            raise StreammineError(f"compiling for {family} failed")
