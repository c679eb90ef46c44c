import sys

import pytest

from tare import environments
from tare.environments import ToolStatus
from tare.trial import status
from tare.trial.runner import harbor


@pytest.mark.parametrize(
    ("platform", "exit_code", "state", "remedy"),
    [
        ("linux", 0, "ready", ""),
        ("linux", 1, "unavailable", "no sandbox works here; use `tare trial --export`"),
        ("darwin", 0, "unavailable", "it needs Linux; use `tare trial --export`"),
    ],
)
def test_bubblewrap_is_ready_only_if_it_can_make_a_sandbox(
    tmp_path, monkeypatch, platform, exit_code, state, remedy
):
    program = tmp_path / "bwrap"
    program.write_text(f"#!/bin/sh\nexit {exit_code}\n")
    program.chmod(0o755)
    monkeypatch.setattr(harbor, "install_bubblewrap", lambda: program)
    monkeypatch.setattr(environments, "status", lambda x, role, *_: ToolStatus(x, role, "ready"))
    monkeypatch.setattr(sys, "platform", platform)
    [found] = [x for x in status.statuses() if x.name == "bubblewrap"]
    assert (found.state, found.remedy) == (state, remedy)
