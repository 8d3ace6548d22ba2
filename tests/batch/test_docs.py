"""The examples in the analyst's pages, run as they are written."""

import doctest
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import streammine
from tests.runtime.program import ROOT

LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name):
    return re.findall(r"^```(\w+)\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)


def shell(command):
    """As on a terminal, where the table is the default and the log shows too."""
    env = {"PYTHONPATH": str(ROOT), "STREAMMINE_OUTPUT_FORMAT": "table", "STREAMMINE_LISTEN": "off", "COLUMNS": "120"}
    script = f'streammine() {{ "{sys.executable}" -m streammine "$@"; }}; set -o pipefail; {command}'
    done = subprocess.run(["bash", "-c", f"exec 2>&1; {script}"], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_python_page():
    examples = "\n".join(text for language, text in blocks("python.md") if language == "pycon")
    failed, tried = doctest.DocTestRunner(optionflags=LENIENT).run(
        doctest.DocTestParser().get_doctest(examples, {}, "python.md", None, 0)
    )
    assert tried and not failed


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", ["tutorial.md", "mining.md"])
def test_commands_print_what_the_page_shows(compiled, name):
    examples = 0
    for language, text in blocks(name):
        if language == "python":
            exec(text, {})
        elif language == "toml":
            Path(text.split()[1]).write_text(text)
        elif language == "console":
            for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = example.partition("\n")
                printed = shell(command)
                assert doctest.OutputChecker().check_output(shown, printed, LENIENT), f"{command}\n{printed}"
                examples += 1
    assert examples


def test_the_example_of_basket_size():
    draw, shown = random.Random(0), re.search(r"^\| 49 \|.*", page("measures.md"), re.MULTILINE)[0].split()[1::2]
    baskets = [draw.sample(range(40), size) for size in [1] * 800 + [20] * 200]
    rules = streammine.mine(baskets, min_count=1, min_confidence=0, max_length=2).to_pandas()
    count, lift, adjusted = rules[["count", "lift", "adjusted_lift"]].mean()
    assert f"{count:.0f} {count / lift:.0f} {lift:.1f} {count / adjusted:.0f} {adjusted:.1f}".split() == shown
    assert len(rules) == 2 * 780 and rules["lift"].min() > 2


def test_the_table_of_misleading_measures():
    rows = re.findall(r"^\| \d \|.*?\|(.*)\|$", page("measures.md"), re.MULTILINE)
    assert len(rows) == 6
    for row in rows:
        both, only_x, only_y, neither, *shown = row.replace(",", "").replace("|", " ").split()
        baskets = [["x", "y"]] * int(both) + [["x"]] * int(only_x) + [["y"]] * int(only_y) + [["z"]] * int(neither)
        [rule] = streammine.mine(baskets, min_count=1, min_confidence=0, antecedent_has="x")
        assert [
            f"{value:.2f}" for value in (rule.confidence, rule.lift, rule.kulczynski, rule.imbalance_ratio)
        ] == shown
