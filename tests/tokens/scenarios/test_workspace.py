import os
import sys

import pytest

from tare.errors import InputError
from tare.tokens.scenarios import load, open_repository, scaffold
from tests.tokens.repositories import git, repository, write
from tests.tokens.scenarios.shapes import PYTHON, shell, unanswered

LISTING = '[[scenario]]\nid = "listing"\nask = "What is here?"\nrun = "ls"\n'


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "project", PYTHON)


def opened(project, text):
    write(project.parent, {"mine.toml": text})
    return open_repository(project, load(project.parent / "mine.toml"))


def test_expect_from_gives_a_fact_a_line(project):
    with opened(project, LISTING + "expect_from = 'ls src/shop; echo; ls src/shop'") as workspace:
        assert workspace.scenarios[0].facts == (("cart.py",), ("views.py",))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("expect_from = 'true'", "printed nothing"),
        ("expect_from = 'no-such-program'", "printed nothing: .*no-such-program"),
        ("expect_from = 'sleep 60'\ntimeout = 0.1", "timed out"),
        ("expect_from = 'seq 2000'", "limit of 1,000 facts"),
        ("expect_from = 'echo src'\nkeywords = 'src folder'", "`keywords` holds the fact 'src'"),
    ],
)
def test_a_faulty_expect_from_names_its_scenario(project, keys, cause):
    message = rf"mine\.toml: scenario 'listing': .*{cause}"
    with pytest.raises(InputError, match=message), opened(project, LISTING + keys):
        pass


def test_commands_see_the_users_home_and_path_but_no_key(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    with opened(project, LISTING) as workspace:
        seen = shell(workspace, 'echo "$HOME $PATH $ANTHROPIC_API_KEY."').stdout
    assert seen == f"{os.environ['HOME']} {os.environ['PATH']} .\n"


def test_python_leaves_no_bytecode(project):
    with opened(project, LISTING) as workspace:
        assert shell(workspace, f"cd src && '{sys.executable}' -c 'import shop.cart'").ok
    assert list(project.rglob("__pycache__")) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("plain", "not a git repository; name one with --repo, or try --sample"),
        ("absent", "no such folder"),
        ("plain/file", "not a folder"),
        ("bare", "without a work tree"),
        ("orphan", "git cannot read it"),
    ],
)
def test_a_folder_that_is_no_repository_is_refused(tmp_path, name, cause):
    write(tmp_path, {"plain/file": "", "orphan/.git": "gitdir: ../gone\n"})
    git(tmp_path, "init", "--bare", "bare")
    with pytest.raises(InputError, match=f"{name}: .*{cause}"), open_repository(tmp_path / name):
        pass


@pytest.mark.parametrize("state", ["committed", "detached", "empty"])
def test_the_template_already_runs(tmp_path, state):
    files = {} if state == "empty" else PYTHON
    project = repository(tmp_path, files, commit=bool(files))
    if state == "detached":
        git(project, "switch", "--detach")
    with open_repository(project, load(scaffold(project / "scenarios"))) as workspace:
        assert all(scenario.facts for scenario in workspace.scenarios)
        assert unanswered(workspace) == []


def test_the_templates_examples_load_when_uncommented(project, tmp_path):
    text = scaffold(tmp_path / "new.toml").read_text().partition("\n\n")[2]
    with opened(project, text.replace("\n# ", "\n")) as workspace:
        assert (len(workspace.scenarios), list(workspace.servers)) == (6, ["git"])


def test_scaffolding_replaces_no_file(tmp_path):
    write(tmp_path, {"mine.toml": "kept"})
    with pytest.raises(InputError, match="already exists"):
        scaffold(tmp_path / "mine.toml")
    assert (tmp_path / "mine.toml").read_text() == "kept"
