"""The guide to measuring one's own agent, followed on a copy of its example."""

import json
import shlex
import shutil
import subprocess

import pytest

from tare import environments
from tare.frameworks.adapter import BUNDLED
from tests.checks import ROOT, code_blocks

EXAMPLE = ROOT / "examples/helpdesk"
GUIDE = (ROOT / "docs/adapters.md").read_text(encoding="utf-8")
TINY = ("-N", 2, "-K", 3, "-T", 2, "--warmup", 1, "--json")


def command_in_guide(name):
    [line] = [block for block in code_blocks(GUIDE, "sh") if block.startswith(f"tare {name} ")]
    return shlex.split(line)[1:]


@pytest.fixture(scope="module")
def environment():
    """A locked environment with the example's packages stands in for the user's own."""
    return environments.ensure(BUNDLED / "langgraph-latest").root


@pytest.fixture
def app(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "my app", ignore=shutil.ignore_patterns(".*"))


@pytest.mark.parametrize(("language", "name"), [("toml", "adapter.toml"), ("python", "adapter.py")])
def test_the_guide_shows_the_examples_files(language, name):
    assert code_blocks(GUIDE, language) == [(EXAMPLE / "bench" / name).read_text()]


@pytest.mark.field
@pytest.mark.parametrize("named_by", ["setting", "flag"])
def test_the_app_is_measured_in_its_own_environment(tare, app, environment, named_by):
    flags = ["--python", environment] if named_by == "flag" else []
    if named_by == "setting":
        (app / ".venv").symlink_to(environment)
    finished = tare(*command_in_guide("frameworks"), *flags, "--trials", 1, *TINY, cwd=app)
    assert finished.returncode == 0, finished.stderr
    row, _ = json.loads(finished.stdout)["results"]
    assert (row["framework"], row["status"], row["call_outs"]) == ("bench", "ok", {})
    installed = {f"{name}=={version}" for name, version in row["packages"].items()}
    assert installed == set((EXAMPLE / "requirements.txt").read_text().split())


@pytest.mark.field
def test_a_change_to_the_app_is_compared_with_its_last_commit(tare, app, environment):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in ("init",), ("add", "."), (*identity, "commit", "-m", "Start"):
        subprocess.run(["git", *arguments], cwd=app, check=True, capture_output=True)
    (app / ".venv").symlink_to(environment)
    graph = app / "helpdesk/graph.py"
    graph.write_text(graph.read_text() + '\nBALLAST = b"x" * 200 * 2**20\n')
    finished = tare(*command_in_guide("compare"), "--budget", 1, *TINY, cwd=app)
    [pair] = json.loads(finished.stdout)["pairs"]
    old, new = (pair[side]["dimensions"]["RSS-peak"]["median"] for side in ("old", "new"))
    assert new - old == pytest.approx(200, abs=20)
