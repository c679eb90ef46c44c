"""The repository's scripts, workflows and charts, under the real checkers."""

import re

import pytest

from tests.checks import ROOT, assert_mermaid_parses, code_blocks, run_checker, tracked

WORKFLOW = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: echo ok\n"


def documents():
    return {path: path.read_text(encoding="utf-8") for path in tracked("*.md")}


def is_shell_script(path):
    with path.open("rb") as file:
        return path.suffix == ".sh" or re.match(rb"#!.*\b(ba)?sh\b", file.readline())


def assert_passes(checker, *arguments, stdin=""):
    finished = run_checker(checker, *arguments, stdin=stdin)
    assert finished.returncode == 0, finished.stdout + finished.stderr + stdin


def test_every_shell_script_passes_shellcheck():
    scripts = list(filter(is_shell_script, tracked()))
    assert {ROOT / "tare", ROOT / ".ci/run"} <= set(scripts)
    assert_passes("shellcheck", *scripts)


def test_every_workflow_passes_actionlint():
    workflows = tracked(".github/workflows")
    assert workflows
    assert_passes("actionlint", *workflows)


def test_every_workflow_in_the_docs_passes_actionlint():
    blocks = [block for text in documents().values() for block in code_blocks(text, "yaml")]
    assert blocks
    for block in blocks:
        assert_passes("actionlint", "-", stdin=block)


@pytest.mark.field
def test_mermaid_accepts_every_chart():
    assert_mermaid_parses(*documents().values())


def test_shellcheck_can_fail():
    with pytest.raises(AssertionError, match="SC2086"):
        assert_passes("shellcheck", "-", stdin="#!/bin/sh\necho $1\n")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [("runs-on", "run-on", "unexpected key"), ("echo ok", "echo $X", "SC2086")],
)
def test_actionlint_can_fail(right, wrong, complaint):
    assert_passes("actionlint", "-", stdin=WORKFLOW)
    with pytest.raises(AssertionError, match=complaint):
        assert_passes("actionlint", "-", stdin=WORKFLOW.replace(right, wrong))


@pytest.mark.field
def test_both_versions_of_mermaid_can_fail():
    chart = '```mermaid\nxychart-beta\n  x-axis ["a"b]"]\n  bar [1]\n```'
    with pytest.raises(AssertionError, match=r"(?s)mermaid: .*mermaid-11: "):
        assert_mermaid_parses(chart)


def test_a_document_without_a_chart_does_not_pass_for_one():
    with pytest.raises(AssertionError, match="no chart"):
        assert_mermaid_parses("# A title\n")
