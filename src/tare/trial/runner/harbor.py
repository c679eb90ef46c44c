"""Harbor, in its locked environment, making one run at a time in tare's sandbox."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from tare import environments, processes
from tare.errors import InputError, SetupError
from tare.isolation import isolate
from tare.terminal import Progress, one_line, quiet
from tare.trial.judge.harbor_job import main_reward
from tare.trial.tasks.dependencies import Mount, mounts

Json = dict[str, Any]

FOLDER = Path(__file__).parents[1] / "harbor"
"""Harbor's lock, and the modules of tare's that run in Harbor's Python."""
BUBBLEWRAP_FOLDER = FOLDER.with_name("bubblewrap")
SETTINGS = {
    "HARBOR_TELEMETRY": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PYTHONDONTWRITEBYTECODE": "1",
}


class HarborError(msgspec.Struct, frozen=True):
    exception_type: str
    exception_message: str = ""

    def __str__(self) -> str:
        return f"{self.exception_type}: {one_line(self.exception_message)[-300:]}"


class _Rewards(msgspec.Struct, frozen=True):
    rewards: dict[str, float] | None = None


class Timing(msgspec.Struct, frozen=True):
    started_at: datetime | None = None


class HarborOutcome(msgspec.Struct, frozen=True):
    """What tare takes from Harbor's result of a run. Harbor's tokens and dollars are not used."""

    exception_info: HarborError | None = None
    verifier_result: _Rewards | None = None
    agent_execution: Timing | None = None
    """None if the agent never began."""

    @property
    def reward(self) -> float | None:
        rewards = self.verifier_result.rewards if self.verifier_result else None
        return main_reward(rewards) if rewards else None

    @property
    def timed_out(self) -> bool:
        error = self.exception_info
        return error is not None and error.exception_type == "AgentTimeoutError"

    @property
    def solved(self) -> bool:
        return (self.reward or 0) >= 1 and not self.timed_out


@dataclass(frozen=True)
class SandboxAccess:
    """All that one run may see of this machine, beside the system's programs."""

    read_only: Sequence[Path] = ()
    path: Sequence[Path] = ()
    ports: Sequence[int] = ()
    mounts: Sequence[Mount] = ()


def install_bubblewrap(progress: Progress = quiet) -> Path:
    return environments.ensure(BUBBLEWRAP_FOLDER, progress).program("bwrap")


def why_no_sandbox(bubblewrap: Path) -> str:
    """Try to make a sandbox. Return bubblewrap's complaint, or nothing if it worked."""
    options = ["--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc"]
    tried = processes.run([bubblewrap, *options, "/bin/true"], env={}, timeout=60)
    return "" if tried.ok else tried.complaint()


def find_bubblewrap(progress: Progress = quiet) -> Path:
    """Install bubblewrap, and raise `InputError` unless it can really make a sandbox here."""
    cause = "bubblewrap runs only on Linux"
    if sys.platform == "linux":
        try:
            program = install_bubblewrap(progress)
        except SetupError as error:
            cause = str(error)
        else:
            cause = why_no_sandbox(program)
            if not cause:
                return program
    raise InputError(
        f"no sandbox works here ({cause}), and an agent never runs without one; "
        "use --export FILE to write a Harbor job for containers or a cloud"
    )


def sandbox(bubblewrap: Path, access: SandboxAccess, hidden: Sequence[Path] = ()) -> Json:
    """tare's sandbox, as the `environment` of a Harbor job."""
    return {
        "import_path": "tare_sandbox:Sandbox",
        "kwargs": {
            "bubblewrap": str(bubblewrap),
            "read_only": [str(x) for x in access.read_only],
            "dependencies": [[str(x.source), x.target] for x in access.mounts],
            "hidden": [str(x.resolve()) for x in (Path.home(), Path.cwd(), *hidden)],
            "path": [str(x) for x in access.path],
            "ports": list(access.ports),
        },
    }


class Harbor:
    def __init__(self, worker: subprocess.Popen[bytes], log: Path, bubblewrap: Path) -> None:
        self._worker, self._log, self._bubblewrap = worker, log, bubblewrap

    def run(self, task: Path, agent: Json, access: SandboxAccess, folder: Path) -> HarborOutcome:
        """One agent on one task. Harbor's logs and the agent's transcript go to `folder`."""
        access = replace(access, mounts=mounts(task))
        shutil.rmtree(folder, ignore_errors=True)  # what an interrupted run has left
        config = {
            "task": {"path": str(task.absolute())},
            "agent": agent,
            "environment": sandbox(self._bubblewrap, access, [task.parent, folder.parent]),
            "trials_dir": str(folder.absolute().parent),
            "trial_name": folder.name,
        }
        assert self._worker.stdin and self._worker.stdout
        with suppress(BrokenPipeError):
            self._worker.stdin.write(json.dumps(config).encode() + b"\n")
        if not (answer := self._worker.stdout.readline()):
            said = processes.last_lines(self._log.read_text(errors="replace")) or "its log is empty"
            raise SetupError(f"Harbor ended in the middle of a run: {said}")
        if refusal := json.loads(answer):
            return HarborOutcome(HarborError("Harbor cannot load it", refusal))
        return msgspec.json.decode((folder / "result.json").read_bytes(), type=HarborOutcome)


@contextmanager
def open_harbor(progress: Progress = quiet) -> Iterator[Harbor]:
    """Start Harbor with none of the user's variables, since a task may ask for any by name."""
    bubblewrap = find_bubblewrap(progress)
    python = environments.ensure(FOLDER, progress).program("python")
    with isolate() as isolation, ExitStack() as stack:
        log = isolation.home / "harbor.log"
        worker = processes.spawn(
            [python, FOLDER / "tare_worker.py"],
            env=isolation.env() | SETTINGS,
            cwd=isolation.home,  # Harbor loads any .env where it starts
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stack.enter_context(log.open("wb")),
        )
        stack.enter_context(worker)
        stack.callback(processes.end_tree, worker)
        yield Harbor(worker, log, bubblewrap)
