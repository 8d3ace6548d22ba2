"""`mine` and `explain` as commands. What needs no process of its own runs in this one, which is far quicker."""

import csv
import io
import json
import os
import pty
import random
import re
import resource
import signal
import socket
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from tests import naive
from tests.runtime.program import as_lines
from tests.stream.support import random_baskets, shop

SHOP = as_lines(shop("6x tea,jam; 2x tea; 2x oil"))


def test_rules_have_the_published_fields_and_come_best_first(command):
    status, out, _ = command(SHOP, "mine", "--sort", "confidence")
    first, second = map(json.loads, out.splitlines())
    counts = {"count": 6, "antecedent_count": 6, "consequent_count": 8, "baskets": 10}
    measures = {name: pytest.approx(value) for name, value in naive.measures(6, 6, 8, 10).items()}
    measures |= {"adjusted_lift": pytest.approx(1.2, abs=0.1), "conviction": None}
    assert first == {"segment": None, "antecedent": ["jam"], "consequent": ["tea"], **counts, **measures}
    assert (status, second["confidence"]) == (0, 0.75)


def test_itemsets_have_three_fields(command):
    _, out, _ = command(SHOP, "mine", "--patterns", "closed", "--top", "2")
    assert out == '{"items":["tea"],"count":8,"support":0.8}\n{"items":["jam","tea"],"count":6,"support":0.6}\n'


@pytest.mark.parametrize("patterns", ["rules", "closed"])
def test_csv_holds_no_formula_and_has_the_catalogs_names(command, patterns):
    Path("catalog.csv").write_text("code,name\n17,@Crème\n")
    flags = ["--output-format", "csv", "--patterns", patterns, "--catalog", "catalog.csv"]
    _, out, _ = command(as_lines([["=1+1", "17"]] * 2), "mine", *flags)
    rows = list(csv.reader(io.StringIO(out.removeprefix("\ufeff"))))
    assert out.startswith("\ufeff")
    assert any(cell.startswith("'@Crème") for cell in rows[1])
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)


def test_a_name_with_a_plus_is_told_from_two_names_and_can_be_pasted_back(command):
    baskets = as_lines([["salt + pepper", "oil"]] * 2 + [["salt", "pepper", "oil"]] * 3)
    _, out, _ = command(baskets, "mine", "--patterns", "closed", "--output-format", "csv")
    cells = [row["items"] for row in csv.DictReader(io.StringIO(out.removeprefix("\ufeff")))]
    assert cells == ["oil", "oil + pepper + salt", 'oil + "salt + pepper"']
    assert json.loads(command(baskets, "explain", '"salt + pepper" => oil')[1])["count"] == 2


@pytest.mark.parametrize("output", ["json", "csv", "table"])
@pytest.mark.parametrize("patterns", ["bundles", "companions"])
def test_bundles_and_companions_come_by_name_in_each_format(command, patterns, output):
    Path("catalog.csv").write_text("code,name\n17,Gin\n18,Tonic\n")
    baskets = as_lines(random_baskets(0, 300) + [["17", "18"]] * 25)
    flags = ["--patterns", patterns, "--output-format", output, "--catalog", "catalog.csv", "--antecedent-has", "Gin"]
    status, out, _ = command(baskets, "mine", *flags)
    last = out.splitlines()[-1]
    assert status == 0 and "25" in last and "Tonic" in last and "Gin" in out


def test_a_table_shows_control_codes_as_text(command):
    sale = json.dumps({"store": "\x1b[2J", "items": ["[red]tea", "\x1b]0;jam\x07"]}) + "\n"
    for arguments in ["mine"], ["explain", "[red]tea => \x1b]0;jam\x07", "--consequent-lacks", "\x1b]0;jam\x07"]:
        _, out, _ = command(2 * sale, *arguments, "--output-format", "table", "--segment-field", "store")
        assert "[red]tea => \\x1b]0;jam\\x07" in out
        assert "\x1b" not in out


def test_a_bad_record_stops_it_unless_skipped(command):
    text = SHOP + '["tea",\n' + SHOP
    status, out, err = command(text, "mine")
    assert (status, out) == (1, "")
    assert "in.jsonl line 11" in err and "--skip-bad" in err

    status, out, err = command(text, "mine", "--skip-bad", "--rejects", "bad.jsonl")
    assert (status, json.loads(out.splitlines()[0])["baskets"]) == (0, 20)
    assert json.loads(Path("bad.jsonl").read_text())["record"] == '["tea",'


@pytest.mark.parametrize(
    "command_line", ["mine", "run", "feed --bootstrap-servers 127.0.0.1:{port} --input-topic sales"]
)
@pytest.mark.parametrize(
    "arguments", ["in.jsonl --rejects in.jsonl", "--rejects in.jsonl", "--catalog names.csv --rejects names.csv"]
)
def test_no_input_is_taken_for_the_rejects_file(start, command_line, arguments):
    Path("in.jsonl").write_text(SHOP)
    Path("names.csv").write_text("sku,name\ntea,Green tea\n")
    with Path("in.jsonl").open() as stdin, socket.create_server(("127.0.0.1", 0)) as broker:
        program = start(*command_line.format(port=broker.getsockname()[1]).split(), *arguments.split(), stdin=stdin)
        program.wait_for_log("is an input")
    assert program.process.wait() == 2


def test_a_filter_that_names_no_item_is_pointed_out(command):
    status, out, err = command(SHOP, "mine", "--consequent-lacks", "Tea", "--antecedent-lacks", "oil")
    assert (status, len(out.splitlines())) == (0, 2)
    assert err == "warning: --consequent-lacks names 'Tea', which is in no basket\n"


def test_past_the_limit_it_prints_nothing_and_its_advice_works(command):
    text = "".join(json.dumps({"store": "b", "items": basket}) + "\n" for basket in random_baskets(0, 300))
    text += json.dumps({"store": "a", "items": ["tea", "jam"]}) + "\n"
    flags = ["mine", "--max-patterns", "40", "--segment-field", "store", "--min-count"]
    status, out, err = command(text, *flags, "1")
    assert (status, out) == (1, "")
    assert "segment 'b'" in err
    assert command(text, *flags, err.split("--min-count ")[1].split()[0])[0] == 0


@pytest.mark.parametrize(
    ("text", "flags", "note"),
    [
        ("", [], "the input holds no baskets"),
        (SHOP, ["--min-count", "7"], "no two items are together in 7 of the 10 baskets"),
        (SHOP, ["--min-count", "9", "--patterns", "maximal", "--algorithm", "apriori"], "none is in 9 of the 10"),
    ],
)
def test_an_empty_result_says_why(command, text, flags, note):
    status, out, err = command(text, "mine", *flags)
    assert (status, out) == (0, "")
    assert note in err


def test_explain_gives_a_rule_as_mine_does_and_the_verdict(command):
    rule = json.loads(command(SHOP, "mine", "--antecedent-has", "tea")[1])
    verdict = {"selected": False, "kept_out_by": [{"setting": "min_lift", "why": "its lift is 1.25, under 2"}]}
    verdict["expected"] = pytest.approx(rule["count"] / rule["adjusted_lift"], rel=1e-3)
    assert json.loads(command(SHOP, "explain", "tea => jam", "--min-lift", "2")[1]) == rule | verdict
    header, row = csv.reader(command(SHOP, "explain", "tea => jam", "--output-format", "csv")[1].splitlines())
    assert dict(zip(header, row, strict=True))["selected"] == "True"


def test_a_pipe_can_be_read_once_for_each_level(start):
    baskets = random_baskets(0, 300)
    program = start("mine", "--algorithm", "apriori", "--patterns", "frequent", "--min-count", 3)
    program.send(as_lines(baskets))
    assert program.finish() == 0
    assert {tuple(each["items"]): each["count"] for each in program.records} == naive.frequent(baskets, 3)


def on_a_terminal(start, baskets, *flags):
    Path("in.jsonl").write_text(as_lines(baskets))
    ours, theirs = pty.openpty()
    program = start("mine", "in.jsonl", *flags, stdout=theirs, read=False)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    assert program.finish() == 0
    return shown.decode()


def test_a_terminal_gets_a_screenful_of_different_findings(start):
    kits = [[f"{kit}{part}" for part in "abcd"] for kit in range(40)]
    shown = on_a_terminal(start, kits * 3, "--min-count", 3)
    rules = re.findall(r"(\w+) => (\w+)", shown)
    assert len(rules) == len(set(map(frozenset, rules))) == 30
    assert max(Counter(item for rule in rules for item in rule).values()) <= 2
    assert f"and {40 * 12 - 30} more" in shown and "bundle" not in shown


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_a_terminal_obeys_no_item_name_in_any_format(start, output_format):
    shown = on_a_terminal(start, [["tea\x1b]0;x\x07", "jam\x9b2J\rx"]] * 3, "--output-format", output_format)
    assert "jam\\" in shown and not re.search("\x1b]|[\x07\x9b]|\rx", shown)


def test_a_newcomer_sees_bundles_first(start):
    shown = on_a_terminal(start, random_baskets(0, 300) + [["gin", "lime", "tonic"]] * 20)
    assert shown.index("gin + lime + tonic") < shown.index(" => ")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143), (None, 0)])
def test_a_signal_fails_it_a_closed_stdout_ends_it_and_neither_leaves_a_file(start, tmp_path, number, status):
    draw = random.Random(0)
    Path("dense.jsonl").write_text(as_lines([draw.sample(range(60), 50) for _ in range(20_000)]) + "[]\n")
    (tmp_path / "scratch").mkdir()
    flags = ["--algorithm", "apriori", "--min-count", 1, "--max-patterns", 100_000_000]
    program = start("mine", "dense.jsonl", *flags, env={"TMPDIR": str(tmp_path / "scratch")}, read=False)
    program.wait_for_log("no items")  # Said when the last line has been read. Hours of mining follow.
    program.process.send_signal(number) if number else program.process.stdout.close()
    assert program.wait() == status
    assert not list((tmp_path / "scratch").iterdir())


def test_a_full_disk_is_named(start):
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    Path("in.jsonl").write_text(as_lines([list(range(100))] * 20_000))
    flags = ["--algorithm", "partition", "--min-count", 30_000]
    program = start("mine", "in.jsonl", *flags, preexec_fn=allow_only_small_files)
    assert program.finish() == 1
    assert "TMPDIR" in program.log


def test_check_shows_the_plan_the_first_baskets_and_what_became_of_the_rows(command):
    rows = ["1,41,Green \x1b tea,1,", "1,42,jam,1,", "2,41,tea,1,yes", "3,42,jam,lots,"]
    status, out, _ = command(
        "\n".join(["Order No,sku,description,qty,voided", *rows]), "check", "--input-format", "long"
    )
    shown = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, shown[4:6]) == (0, ["--basket-field 'Order No'", "--item-field sku"])
    assert shown[-4:-1] == [
        r"first baskets 1 Green \x1b tea (41) + jam (42)",
        "read 1 basket",
        "left out 1 row whose 'voided' is 'yes'",
    ]
    assert re.fullmatch(r"rejected 1 record \(bad_quantity\), first at .* line 5: 'lots' is not a quantity", shown[-1])


@pytest.mark.parametrize(
    "arguments",
    [["mine"], ["mine", "--algorithm=apriori", "--min-count=1"], ["explain", "a=>b"], ["report", "--output=out.html"]],
)
def test_more_stores_than_the_limit_are_refused(command, arguments):
    sales = as_lines({"store": f"s{number % 4}", "items": ["tea", "jam"]} for number in range(40))
    status, out, log = command(sales, *arguments, "--segment-field=store", "--max-segments=3")
    assert (status, out) == (1, "")
    assert "--segment-field store has over 3 values" in log
    assert "--max-segments" not in command(sales, *arguments, "--segment-field=store", "--max-segments=4")[2]


def test_a_pipe_that_does_not_fit_in_the_temporary_folder_is_not_blamed(start, tmp_path):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    program = start("mine", env={"TMPDIR": str(tmp_path)}, preexec_fn=fill_the_disk)
    program.send("tea,jam\n" * 5_000)
    assert program.finish() == 1
    assert f"cannot write to the temporary folder {tmp_path}: File too large" in program.log


@pytest.mark.parametrize("megabytes", [150, 250, 700])
def test_running_out_of_memory_is_said_in_one_line(start, megabytes):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    draw = random.Random(0)
    Path("dense.jsonl").write_text(as_lines(draw.sample(range(100), 80) for _ in range(500)))
    program = start("mine", "dense.jsonl", "--min-count=5", preexec_fn=limit_memory)
    assert program.finish() == 1
    assert "out of memory" in program.log
