"""The free checks, on the real agents and savers."""

import pytest

from tare import api
from tare.errors import InputError
from tests.checks import ROOT
from tests.golden import check_shown
from tests.trial.runner.provider import serve_provider
from tests.trial.runner.tasks import make_task, make_tasks

pytestmark = pytest.mark.field


@pytest.fixture
def tasks(tmp_path):
    return make_tasks(tmp_path / "tasks", 1)


def test_the_sample_needs_no_key_and_warns_that_rtk_saves_too_little(tare):
    done = tare("trial", "--sample", "--with", "rtk", "--dry-run")
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[0].startswith("The dry run passed: rtk changes the agent's requests, and 4 of 4")
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    said = " ".join(done.stdout.split())
    assert "With 4 pairs, expect to detect a saving of" in said
    assert "less than this trial can detect" in said
    check_shown("tare trial --sample --with rtk --dry-run", done.stdout, ROOT / "docs/trials.md")


def test_each_broken_task_is_left_out_with_its_cause(tasks, tmp_path, monkeypatch):
    make_task(tasks, "unsolvable", solve="true", test="echo no; echo 0 >/logs/verifier/reward.txt")
    make_task(tasks, "silent", test="echo pytest: not found")
    make_task(tasks, "misspelt", toml="[[")
    (make_task(tasks, "unproved") / "solution/solve.sh").unlink()
    (tmp_path / "private").write_text("the user's own")
    (make_task(tasks, "nosy") / "tests/data").symlink_to(tmp_path / "private")
    with serve_provider(None, monkeypatch) as provider:
        result = api.trial(tasks, what_ifs=["effort=low"], dry_run=True, max_cost=0.5)
    assert not provider.steps and not provider.warm_ups and result.spent_usd == 0
    causes = dict(result.left_out)
    assert causes.pop("misspelt").startswith("it cannot be started (Harbor cannot load it")
    assert causes == {
        "unsolvable": "its tests fail with its own solution (no)",
        "silent": "its tests give no reward (pytest: not found)",
        "unproved": "it has no solution/solve.sh",
        "nosy": "tests/data is a link that leads out of the task",
    }
    assert result.dry_run.tasks == 1
    assert result.dry_run.warnings[0].startswith("--max-cost 0.5 lets no request through")


@pytest.mark.parametrize(
    ("agent", "what_ifs", "files"),
    [
        (
            "claude-code",
            ["output-cap=4000"],
            {"idle": '{"cleanupPeriodDays": 90}', "window": '{"autoCompactWindow": 200000}'},
        ),
        ("codex", ["compact-at=110k", "model=gpt-5.5"], {"idle": 'file_opener = "none"'}),
    ],
    ids=["claude-code", "codex"],
)
def test_it_tells_changes_that_reach_the_model_from_one_that_does_not(
    agent, what_ifs, files, tasks, tmp_path
):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
    result = api.trial(
        tasks, agent=agent, what_ifs=what_ifs, settings=[*files], dry_run=True, allow_unseen=True
    )
    assert result.dry_run.unseen == ("idle",)


def test_a_paid_trial_of_equal_arms_is_refused_before_any_spending(tasks, monkeypatch):
    with (
        serve_provider(None, monkeypatch) as provider,
        pytest.raises(InputError, match="effort=medium changed nothing that Claude Code sends"),
    ):
        api.trial(tasks, what_ifs=["effort=medium"], max_cost=50)
    assert not provider.steps and not provider.warm_ups


def test_a_saver_whose_hook_crashes_is_refused(tasks, tmp_path):
    (tmp_path / "broken.toml").write_text('[rewriter]\ncommand = ["sh", "-c", "exit 7"]\n')
    with pytest.raises(InputError, match=r"broken does not work.*its hook ended with status 1"):
        api.trial(tasks, savers=["broken.toml"], dry_run=True)
