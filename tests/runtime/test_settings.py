"""Flags, variables and the settings file, seen through `streammine check`."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from streammine.cli.app import app
from streammine.cli.flags import show
from streammine.settings.commands import RELOADABLE, RunSettings
from streammine.settings.urls import split_login
from streammine.settings.values import flag
from tests.runtime.program import ROOT

SECRET = "hunter2-s3cret"


def check(*arguments, config=None, **variables):
    if config is not None:
        Path("s.toml").write_bytes(config if isinstance(config, bytes) else config.encode())
        arguments = ("--config", "s.toml", *arguments)
    env = {f"STREAMMINE_{name.upper()}": value for name, value in variables.items()}
    return CliRunner().invoke(app, ["check", *arguments], env=env, catch_exceptions=False)


def test_flags_beat_variables_which_beat_the_file():
    config = "window = 100\nmin_count = 1\ntop = 1\ntrend = true"
    result = check("--top", "3", "--no-trend", config=config, min_count="2", top="2")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.splitlines()[:-1] == [
        "--window 100  (window in s.toml)",
        "--min-count 2  (STREAMMINE_MIN_COUNT)",
        "--top 3",
        "--trend false",
    ]


def test_a_variable_can_name_the_file():
    Path("other.toml").write_text("window = 77")
    result = CliRunner().invoke(app, ["check"], env={"STREAMMINE_CONFIG": "other.toml"})
    assert "a window of 77 baskets" in result.stderr


def test_an_empty_variable_is_not_set():
    assert "a window of 5 baskets" in check(config="window = 5", window="").stderr


@pytest.mark.parametrize(
    ("arguments", "others", "shown"),
    [
        (["--ignore-item", "a,b", "--ignore-item", "c"], {}, "a,b, c"),
        ([], {"ignore_item": "BAG*"}, "BAG*"),
        ([], {"ignore_item": '["a", 41]'}, "a, 41"),
        ([], {"config": 'ignore_item = ["a", 41]'}, "a, 41"),
        ([], {"config": 'ignore-item = "[old] tea"'}, "[old] tea"),
    ],
)
def test_lists(arguments, others, shown):
    assert re.match(rf"--ignore-item {re.escape(shown)}(  \(|\n)", check(*arguments, **others).stderr)


def test_a_file_saved_by_notepad_reads_the_same():
    assert "a window of 28d" in check(config=b'\xef\xbb\xbfwindow = "28d"\r\n').stderr


def test_another_commands_key_is_no_error():
    assert check(config="seed = 3").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "others", "message"),
    [
        (["--config", "nowhere.toml"], {}, "cannot read the settings file nowhere.toml: No such file"),
        ([], {"config": "min_suport = 0.1"}, "unknown setting min_suport in s.toml: did you mean min_support?"),
        ([], {"config": "[kafka]\ngroup = 'a'"}, "has a section [kafka]"),
        ([], {"config": "[window]\nslide = 5"}, "has a section [window]"),
        ([], {"config": "window = 28d"}, "not valid TOML"),
        ([], {"config": "top = 1".encode("utf-16")}, "not UTF-8"),
        ([], {"config": "min-count = 1\nmin_count = 2"}, "twice"),
        ([], {"config": "min_support = 5"}, "min_support in s.toml: expected a fraction"),
        ([], {"config": "min_count = true"}, "min_count in s.toml: expected"),
        ([], {"min_count": "many"}, "STREAMMINE_MIN_COUNT: expected a valid integer"),
        (["--sort", "lifted"], {}, "--sort: expected 'support'"),
        (["--min-suport", "1%"], {}, "--min-support"),
        (["--window", "10", "--slide", "20"], {}, "--slide must not be longer than --window"),
        (["--timezone", "Mars/Olympus"], {}, "--timezone"),
        (["--state", "no/such/folder.db"], {}, "folder that exists"),
        (["--state", "a.db", "--rejects", "./a.db"], {}, "different files"),
        (["missing.csv"], {}, "cannot read missing.csv: No such file"),
        (["."], {}, "is a folder"),
        (["--bootstrap-servers", "127.0.0.1:1", "--input-topic", "t", "--state", "s.db"], {}, "--state is for files"),
        (["--bootstrap-servers", "127.0.0.1:1", "--input-topic", "t", "a.csv"], {}, "not both"),
    ],
)
def test_wrong_settings_are_named(arguments, others, message):
    result = check(*arguments, **others)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_input_is_never_written_to():
    Path("a.csv").write_text("tea,jam\n")
    assert "is an input" in check("a.csv", "--rejects", "./a.csv").stderr


def test_only_a_near_miss_among_the_variables_is_pointed_out():
    result = check(min_suport="1%", service_host="x", port="tcp://x:9470")
    assert result.exit_code == 0
    assert re.findall("warning: .*", result.stderr) == [
        "warning: STREAMMINE_MIN_SUPORT is no setting: did you mean STREAMMINE_MIN_SUPPORT?"
    ]


@pytest.mark.parametrize(
    ("arguments", "others"),
    [
        (["--web-token", SECRET, "--kafka-option", f"ssl_password={SECRET}"], {}),
        (["--schema-registry", f"https://me:{SECRET}@registry"], {}),
        (["--schema-registry", f"ftp://me:{SECRET}@registry"], {}),
        (["--bootstrap-servers", f"me:{SECRET}@broker"], {}),
        (["--kafka-option", SECRET], {}),
        ([f"--sasl-pasword={SECRET}"], {}),
        ([], {"sasl_password": SECRET}),
        ([], {"sasl_password": SECRET, "sasl_username": "me"}),
        ([], {"sasl_password_file": SECRET}),
        ([], {"config": f"sasl_password = ['{SECRET}']"}),
        ([], {"config": f"sasl_pasword = '{SECRET}'"}),
        ([], {"config": f"sasl_password = {SECRET}"}),
    ],
)
def test_secrets_are_never_printed(arguments, others):
    result = check(*arguments, **others)
    assert result.output
    assert SECRET not in result.output


def test_help_groups_every_flag_and_loads_nothing_heavy():
    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "streammine", *arguments]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
        assert not re.search(r"\| +(numba|numpy|kafka|rich|pydantic_settings)$", result.stderr, re.MULTILINE)
        return result.stdout

    assert re.findall(r"^  (\w+)  ", run("--help"), re.MULTILINE)[:2] == ["demo", "run"]
    assert re.fullmatch(r"streammine \d+\.\d+\.\d+\n", run("--version"))
    run("check")
    assert all(app.get_command(None, name).name == name for name in app.list_commands(None))
    text = run("run", "--help")
    assert re.findall(r"^([\w ]+):\n  (--[a-z-]+)", text, re.MULTILINE)[0] == ("What most people need", "--window")
    assert re.search(r"^Thresholds:\n  --min-count N ", text, re.MULTILINE)
    assert set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)) == {"--config", *map(flag, RunSettings.model_fields)}


def test_the_shipped_file_is_valid_and_complete():
    path = ROOT / "config" / "streammine.toml"
    assert check("--config", str(path)).exit_code == 0
    assert tomllib.loads(path.read_text())["trend"] is True
    examples = tomllib.loads("\n".join(re.findall(r"^#?(\w+ = .*)$", path.read_text(), re.MULTILINE)))
    assert examples.keys() == RunSettings.model_fields.keys()


def test_the_manual_gives_every_setting_with_its_default():
    listed = {}
    for section in (ROOT / "docs" / "settings.md").read_text().split("\n## "):
        heading = section.partition("\n")[0]
        for name, default in re.findall(r"^\| `(--[a-z-]+)` \| (.*?) ?\|", section, re.M):
            listed[name] = (default, "reloadable" in heading)
    expected = {
        flag(name): (
            "" if field.default in (None, (), {}) else f"`{show(field.default)}`",
            name in RELOADABLE,
        )
        for name, field in RunSettings.model_fields.items()
    }
    assert listed == expected


@pytest.mark.parametrize("password", ["a[b]c", "a[b", "a\uff03b", "a@b"])
def test_any_password_is_cut_from_its_address(password):
    url = RunSettings(webhook=f"https://ann:{password}@example.org/hook?a=1").webhook.get_secret_value()
    assert split_login(url) == ("https://example.org/hook?a=1", f"ann:{password}")
