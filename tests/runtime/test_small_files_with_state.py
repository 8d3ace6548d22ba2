"""Small files that are read together leave the state that they would one by one."""

import random
from pathlib import Path
from unittest.mock import Mock

import pytest

from streammine.transport.files import gathering, merging, source
from tests.runtime.test_amendments import held
from tests.runtime.test_state_file import STATE, Crash, Reader

pytestmark = pytest.mark.usefixtures("compiled")

OPTIONS = {"window": 10_000, "slide": 50, "min_count": 12, "tolerance": 0}
TILLS = 20
RECEIPTS = 30


def as_json(receipt, time, items):
    return f'{{"ts": "{time}", "items": {items}}}\n'.replace("'", '"')


def as_lines(receipt, time, items):
    return "".join(f"{receipt},{time},{item}\n" for item in items)


@pytest.fixture(params=[("", as_json), ("receipt_id,time,item\n", as_lines)], ids=["baskets", "line items"])
def write(request):
    """Writes so many of a till's receipts to its file. The tills trade at the same time."""
    header, as_text = request.param

    def write(till, receipts=RECEIPTS, name=None):
        draw = random.Random(till)
        sales = [
            as_text(1000 * till + number, f"2024-03-01 10:{number:02}:{till:02}", draw.sample("abcdef", 3))
            for number in range(receipts)
        ]
        path = Path(name or f"till{till:02}.txt")
        path.write_text(header + "".join(sales))
        return path.name

    return write


def seen(reader):
    return [record["seen"] for record in reader.records if record["op"] == "tick"][-1]


@pytest.mark.parametrize("tick", [1, 4, 9])
def test_a_run_that_crashed_among_them_is_resumed(write, tick, monkeypatch):
    names = list(map(write, range(TILLS)))
    monkeypatch.setattr(merging, "_PAGE", 70)
    alone = Mock(wraps=source.read_file)
    monkeypatch.setattr(source, "read_file", alone)
    reader = Reader()
    with pytest.raises(Crash):
        reader.run(*names, crash_at_tick=tick, **OPTIONS)
    assert not alone.called
    reader.run(*names, **OPTIONS)
    assert seen(reader) == TILLS * RECEIPTS

    STATE.unlink()
    monkeypatch.setattr(gathering, "_LEAST_TOGETHER", TILLS + 1)
    assert held(reader.records) == held(Reader().run(*names, **OPTIONS)) != {}


def test_they_count_once_and_may_grow(write):
    names = list(map(write, range(TILLS)))
    reader = Reader()
    reader.run(*names, **OPTIONS)
    reader.run(*names, **OPTIONS)
    write(7, RECEIPTS + 5)
    reader.run(*names, **OPTIONS)
    assert seen(reader) == TILLS * RECEIPTS + 5


@pytest.mark.parametrize("more", [0, 5])
def test_a_copy_of_one_among_them_adds_only_what_is_new(write, more):
    names = [*map(write, range(TILLS)), write(7, RECEIPTS + more, name="till07.txt.txt")]
    reader = Reader()
    reader.run(*names, **OPTIONS)
    assert seen(reader) == TILLS * RECEIPTS + more
