"""The Python API, on a CSV file of line items that is already in memory."""

import logging
from functools import cache, partial

import pandas as pd
import polars as pl

import streammine
from benchmarks.corners.commands import PATTERNS
from streammine.batch.settling import as_whole_baskets
from streammine.cli.reading import read_inputs
from streammine.settings.input import InputSettings

ONE_AT_A_TIME = 2_000
"""So many baskets are added in a call each."""


def corners(sales):
    """Each corner's name, and a function that prepares it and returns the work to time."""
    logging.getLogger("streammine").setLevel(logging.ERROR)
    path = sales.files[0]
    if ".csv" not in path.suffixes:
        return
    options = {"catalog": sales.catalog}

    @cache
    def frame():
        return pl.read_csv(path, infer_schema_length=None)

    @cache
    def lists():
        settings = InputSettings()
        batches = (batch.baskets for batch in read_inputs([str(path)], settings))
        return [basket.items for basket in as_whole_baskets(batches, settings)]

    def new_miner():
        return streammine.Miner(window=sales.window, signals=True, **options)

    @cache
    def full_miner():
        miner = new_miner()
        miner.add(frame())
        miner.finish()
        return miner

    def fill():
        frame()
        full_miner.cache_clear()
        return full_miner

    def add_singly(baskets):
        miner = streammine.Miner()
        for basket in baskets:
            miner.add([basket])

    def mine(baskets, **more):
        return partial(streammine.mine, baskets, **options, **more)

    def ask(method, *arguments):
        return partial(getattr(full_miner(), method), *arguments)

    yield "mine(polars)", lambda: mine(frame())
    yield "mine(pandas)", lambda: mine(pd.read_csv(path))
    yield "mine(lists)", lambda: mine(lists())
    yield "mine(dicts)", lambda: mine([{"id": number, "items": items} for number, items in enumerate(lists())])
    for kind in PATTERNS:
        yield f"mine(patterns={kind!r})", lambda kind=kind: mine(frame(), patterns=kind)
    yield "Results.to_pandas()", lambda: mine(frame(), patterns="companions")().to_pandas
    yield "Results.to_polars()", lambda: mine(frame(), patterns="companions")().to_polars
    yield "compare()", lambda: partial(streammine.compare, frame(), sales.last_weeks, **options)

    yield "Miner.add(lists)", lambda: partial(streammine.Miner().add, lists())
    yield f"Miner.add(), {ONE_AT_A_TIME:,} times", lambda: partial(add_singly, lists()[:ONE_AT_A_TIME])
    yield "Miner.add(polars), with signals", fill
    for method in "rules", "bundles", "companions", "substitutes", "compare", "signals":
        yield f"Miner.{method}()", partial(ask, method)
    for method in "recommend", "counts":
        yield f"Miner.{method}()", lambda method=method: ask(method, sales.rule)
