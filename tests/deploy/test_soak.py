"""The soak's own parts. The soak itself is `python -m benchmarks.soak`."""

import json
from contextlib import closing
from itertools import islice

import pytest

from benchmarks import soak

LEVEL = soak.Sample(baskets=1, rules=1, memory=200, state=10, tick=20, cpu=30)


def test_no_item_code_lasts(monkeypatch):
    monkeypatch.setattr(soak, "CODE_LIFE", 3 * soak.BLOCK)
    first, *_, last = islice(soak.blocks(), soak.CODE_LIFE // soak.BLOCK + 1)
    early, late = (
        {item for line in block.splitlines() for item in json.loads(line)["items"]} for block in (first, last)
    )
    assert len(early) > soak.SHELVES / 2
    assert early.isdisjoint(late)


@pytest.mark.parametrize("field", ["memory", "state", "tick", "cpu"])
def test_growth_in_any_one_measure_is_found(field):
    grown = LEVEL._replace(**{field: 2 * getattr(LEVEL, field)})
    assert sorted(soak.judge([[LEVEL], [grown]], 0).values()) == [False, True, True, True]


def test_a_busy_moment_is_not_growth():
    assert all(soak.judge([[LEVEL], [LEVEL._replace(tick=90, cpu=90), LEVEL]], 0).values())


def test_only_the_state_may_grow_while_the_stops_fill():
    full = soak.Sample(baskets=5, rules=1, memory=400, state=20, tick=40, cpu=60)
    assert list(soak.judge([[LEVEL], [full], [full]], 5).values()) == [False, True, False, False]
    with pytest.raises(SystemExit, match="Too few baskets"):
        soak.judge([[LEVEL], [full]], 5)


def test_samples_come_from_a_real_daemon_once_its_window_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(soak, "BLOCKS_PER_SAMPLE", 1)
    with closing(soak.soak(100 * soak.BLOCK, ["--window", "25000", "--slide", "5000"], tmp_path)) as samples:
        first = next(samples)
    assert first.baskets > 25_000 + soak.BLOCK
    assert min(first) > 0
