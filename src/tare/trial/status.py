"""The state of the programs that a trial needs, for `tare doctor`. Nothing is installed."""

import sys

from msgspec.structs import replace

from tare import environments
from tare.environments import ToolStatus
from tare.hosts import codex_cli
from tare.trial.runner import harbor

_SETS_THEM_UP = "tare trial --sample --with rtk --dry-run"


def statuses() -> list[ToolStatus]:
    """Claude Code is not among them, since `tare tokens` lists the same program as a host."""
    return [
        environments.status("harbor", "trial", harbor.FOLDER, "harbor", _SETS_THEM_UP),
        _bubblewrap(),
        environments.status(
            "codex", "trial", codex_cli.FOLDER, "@openai/codex", f"{_SETS_THEM_UP} --agent codex"
        ),
    ]


def _bubblewrap() -> ToolStatus:
    """It is ready only if it can make a sandbox, which a container or a kernel may forbid."""
    status = environments.status(
        "bubblewrap", "trial", harbor.BUBBLEWRAP_FOLDER, None, _SETS_THEM_UP
    )
    if sys.platform != "linux":
        cause = "it needs Linux"
    elif status.state == "ready" and harbor.why_no_sandbox(harbor.install_bubblewrap()):
        cause = "no sandbox works here"
    else:
        return status
    return replace(status, state="unavailable", remedy=f"{cause}; use `tare trial --export`")
