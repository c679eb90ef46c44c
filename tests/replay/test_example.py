"""The manual's example, followed on a copy that is recorded anew. UPDATE_GOLDEN=1 rewrites both."""

import os
import re
import shutil

import pytest

from tare import api, environments
from tare.frameworks.adapter import BUNDLED
from tare.gateway import Call, Reply
from tare.gateway.recording import read_recording
from tare.replay.report import layout
from tare.reporting import to_screen
from tests.checks import ROOT, code_blocks
from tests.golden import check_golden, check_shown
from tests.replay.shop import provider
from tests.replay.suite import locked_pytest

EXAMPLE, GUIDE = ROOT / "examples/helpdesk", ROOT / "docs/replay.md"
SUITES = ROOT / "docs/suites.md"


def clerk(request):
    last = request.prompt.pieces[-1]
    if last.kind == "result":
        return Reply(f"Your order: {last.text}.")
    return Reply(calls=(Call("find_order", {"number": re.search(r"\d+", last.text)[0]}),))


def exchanges(path):
    return [(x.request.prompt, x.reply) for x in read_recording(path).exchanges]


@pytest.mark.field
def test_the_example_does_what_the_manual_shows(tare, tmp_path):
    app = shutil.copytree(EXAMPLE, tmp_path / "app", ignore=shutil.ignore_patterns(".*", "*.tare"))
    (app / ".venv").symlink_to(environments.ensure(BUNDLED / "langgraph-latest").root)
    guide = GUIDE.read_text(encoding="utf-8")
    [line] = re.findall(r"^tare (replay helpdesk\.tare .*)", guide, re.MULTILINE)
    command = line.split()[3:]
    with provider(clerk):
        env = {"ANTHROPIC_API_KEY": "a-dummy-key", "LANGSMITH_TRACING": "false"}
        run = tare("record", "--out", "app.tare", "--", *command, cwd=app, env=env)
    assert run.returncode == 0, run.stderr
    recording = f"tare record --out app.tare -- {' '.join(command)}"
    check_shown(recording, run.stdout + run.stderr, ROOT / "docs/recording.md")
    (app / "app.tare").rename(app / "helpdesk.tare")
    if os.environ.get("UPDATE_GOLDEN"):
        shutil.copy(app / "helpdesk.tare", EXAMPLE)
    assert exchanges(app / "helpdesk.tare") == exchanges(EXAMPLE / "helpdesk.tare")
    assert "costs the same" in tare(*line.split(), cwd=app).stdout

    [change] = code_blocks(guide, "diff")
    before, after = (row[1:] for row in change.splitlines())
    (app / "app.py").write_text((app / "app.py").read_text().replace(before, after))
    run = tare(*line.split(), cwd=app)
    assert run.returncode == 1
    [shown] = code_blocks(guide, "text")
    check_golden(GUIDE, guide.replace(shown, run.stdout))
    check_shown(f"tare {line}", run.stdout)


@pytest.mark.field
def test_the_examples_suite_does_what_the_manual_shows(tare, tmp_path):
    app = shutil.copytree(EXAMPLE, tmp_path / "app", ignore=shutil.ignore_patterns(".*"))
    python = environments.ensure(BUNDLED / "langgraph-latest").root / "bin/python"
    command = "--", *locked_pytest(str(python)), "-p", "no:randomly"
    env = {"ANTHROPIC_API_KEY": "a-dummy-key", "LANGSMITH_TRACING": "false"}
    source, guide = (app / "app.py").read_text(), SUITES.read_text(encoding="utf-8")

    def record(name):
        with provider(clerk):
            run = tare("record", "--out", name, *command, cwd=app, env=env)
        assert run.returncode == 0, run.stdout

    if os.environ.get("UPDATE_GOLDEN"):
        (app / "suite.tare").unlink(missing_ok=True)
        record("suite.tare")
        shutil.copy(app / "suite.tare", EXAMPLE)

    before, after = (row[1:] for row in code_blocks(guide, "diff")[0].splitlines())
    (app / "app.py").write_text(source.replace(before, after))
    run = tare("replay", "suite.tare", "--out", "replay.json", *command, cwd=app)
    assert run.returncode == 1 and "3 passed" in run.stdout
    replayed = to_screen(layout(api.load(app / "replay.json"))) + "\n"

    (app / "app.py").write_text(source.replace("claude-sonnet-4-5", "claude-opus-4-5"))
    record("opus.tare")
    compared = tare("compare", "suite.tare", "opus.tare", cwd=app).stdout
    shown = tare("show", "suite.tare", cwd=app).stdout
    first_test = "== test_app" + shown.split("== test_app")[1].rstrip() + "\n"
    for old, new in zip(code_blocks(guide, "text"), (replayed, compared, first_test), strict=True):
        guide = guide.replace(old, new)
    check_golden(SUITES, guide)
