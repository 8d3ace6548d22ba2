import re
from pathlib import Path

import pytest

import streammine.formats
from tests.formats.support import TEA_JAM_OIL, from_file, items, settings_of

PAGE = (Path(__file__).parents[2] / "docs" / "input.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"(?:With\s`([^`]+)`:\n\n)?```\w+\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(("flags", "text"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_holds_the_two_baskets(flags, text):
    batch = from_file(text, **settings_of(flags))
    assert (items(batch), batch.rejected) == (TEA_JAM_OIL, [])


def test_no_example_is_missed():
    assert len(EXAMPLES) == PAGE.count("```") / 2 > 0


def test_the_reasons_listed_are_those_given():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(streammine.formats.__path__[0]).rglob("*.py"))
    given = set(re.findall(r'(?:BadRecord|Rejected)\(\s*"(\w+)"', source))
    assert given == set(re.findall(r"`(\w+)`", PAGE.partition("| reason |")[2]))
