"""Follows the manual's pages as a reader would. UPDATE_GOLDEN=1 rewrites the output they show."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tare.evidence.history import public_teams
from tests.audit.actions.test_apps import Recorded
from tests.audit.rows import needs_samples
from tests.checks import ROOT, code_blocks
from tests.golden import check_golden
from tests.teams import unpacked

FENCE = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\S+\.(?:py|toml))\n")
"""A block that begins with such a comment is a file for the reader to write."""
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def run_command(command, folder, tare):
    program, *arguments = shlex.split(command)
    if program == "python3":
        argv = [sys.executable, ROOT / arguments[0], *arguments[1:]]
        run = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    else:
        assert program == "tare"
        run = tare(*arguments, cwd=folder)
    assert run.returncode == 0, run.stderr
    return run.stdout


def followed(page, folder, tare):
    """The page with today's output, after writing its files and running its `console` blocks."""

    def do_step(block):
        language, text = block.groups()
        if named := FILE_NAME.match(text):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(text, encoding="utf-8")
        if language != "console":
            return block[0]
        commands = re.findall(r"^\$ (.*)", text, re.MULTILINE)
        shown = [f"$ {x}\n{run_command(x, folder, tare)}".rstrip() for x in commands]
        return "\n".join(["```console", *shown, "```"])

    assert code_blocks(read(page), "console")
    return FENCE.sub(do_step, read(page))


def assert_shows_part_of(page, printed):
    """Each line of the page's `console` block was printed. Dots stand for the lines left out."""
    [block] = code_blocks(read(page), "console")
    shown = [x for x in block.splitlines() if x != "..." and not x.startswith("$ ")]
    assert shown
    assert [x for x in shown if x not in printed.splitlines()] == []


def assert_shows_table_of(page, heading, report):
    table = re.search(rf"^\| {heading} \|.*?\n(?=\n)", read(page), re.MULTILINE | re.DOTALL)
    assert table[0] in report.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", ["saver-tutorial.md", "plan.md", "prompt-caching.md"])
def test_a_page_does_what_it_shows(page, tare, tmp_path):
    check_golden(ROOT / "docs" / page, followed(page, tmp_path, tare))


def test_the_first_audit_does_what_it_shows(tare, tmp_path):
    check_golden(ROOT / "docs/audit.md", followed("audit.md", tmp_path, tare))
    assert_shows_table_of("audit.md", "Part", tmp_path / "audit.md")
    worked_by_hand = re.search(r"less \$[\d.]+ is (\$[\d.]+), or (\d+%)", read("plan.md"))
    assert "saved about {} ({})".format(*worked_by_hand.groups()) in read("audit.md")


@pytest.mark.field
@pytest.mark.parametrize("page", ["tokens.md", "savers.md"])
def test_a_page_that_runs_the_samples_tests_does_nearly_what_it_shows(page, tare, tmp_path):
    """pytest prints timings and paths, so its tokens differ a little between runs."""
    today = followed(page, tmp_path, tare)
    if os.environ.get("UPDATE_GOLDEN"):
        check_golden(ROOT / "docs" / page, today)
    [printed], [shown] = code_blocks(today, "console"), code_blocks(read(page), "console")
    assert NUMBER.sub("N", printed).split() == NUMBER.sub("N", shown).split()
    saved, shown_saved = (float(re.search(r"([\d.]+)%, estim", x)[1]) for x in (printed, shown))
    assert saved == pytest.approx(shown_saved, abs=2)


def test_the_help_desk_gets_the_advice_shown(tmp_path):
    assert_shows_part_of("app-advice.md", Recorded(tmp_path, chats=30, idle_tools=20).screen)


def test_the_worked_verdict_adds_up_to_the_teams():
    [team] = [x for x in public_teams("raw") if "oh-my-posh" in x.credit]
    verdict = team.savers["rtk"].verdict
    table = re.search(r"^\| In points \|.*?\n\n", read("verdicts.md"), re.MULTILINE | re.DOTALL)
    rows = table[0].strip().splitlines()[2:]
    *parts, total = ([float(cell) for cell in row.split("|")[2:5]] for row in rows)
    assert total == [verdict.low, verdict.likely, verdict.high]
    assert [sum(column) for column in zip(*parts, strict=True)] == pytest.approx(total)


@pytest.mark.field
@needs_samples
def test_a_teams_problems_are_those_shown(tare, tmp_path, tmp_path_factory):
    history = unpacked("ohmyposh", tmp_path_factory.getbasetemp())
    run = tare("audit", history, "--no-replay", "--out", "audit.json")
    assert_shows_part_of("actions.md", run.stdout)
    assert_shows_table_of("actions.md", "Cause", tmp_path / "audit.md")


@pytest.mark.field
@needs_samples
def test_a_teams_two_periods_compare_as_shown(tare, tmp_path, tmp_path_factory):
    history = unpacked("team", tmp_path_factory.getbasetemp())
    [audits] = code_blocks(read("before-and-after.md"), "sh")
    for command in audits.splitlines():
        tare(*command.split()[1:], history, "--no-replay", env={"TZ": "UTC"})
    page = ROOT / "docs/before-and-after.md"
    check_golden(page, followed(page.name, tmp_path, tare))
