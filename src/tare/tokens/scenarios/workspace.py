"""Where scenarios run: a repository, and the environment that its commands see."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tare import processes
from tare.errors import InputError
from tare.git import READ_ONLY, Git
from tare.hosts.mcp_client import McpServer
from tare.isolation import isolate
from tare.terminal import Progress, plain, quiet
from tare.tokens.scenarios import sample
from tare.tokens.scenarios.derived import derive
from tare.tokens.scenarios.loader import check, load
from tare.tokens.scenarios.records import MAX_FACTS, Scenario, Suite

_READ_ONLY = {**READ_ONLY, "PYTHONDONTWRITEBYTECODE": "1"}
_USER_SETTINGS = ("HOME", "PATH", "VIRTUAL_ENV", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")


@dataclass(frozen=True)
class Workspace:
    """A repository that is ready for its scenarios to be run in it."""

    name: str
    """`sample`, or the repository's folder name."""
    repository: Path
    """The absolute working folder of every command and server. It may be a subfolder."""
    scenarios: tuple[Scenario, ...]
    """Each `expect_from` has been run, and its lines stand in `expect`."""
    servers: Mapping[str, McpServer]
    env: Mapping[str, str]
    """The whole environment of a command, on both arms. A server's own `env` goes on top."""
    call_outs: Counter[str]
    """The attempts of commands and servers to reach the network, by host."""
    derived: bool = False
    """The scenarios were derived from the repository, so none runs its tests or reads a log."""

    @property
    def git(self) -> Git:
        return Git(self.repository, self.env)


@contextmanager
def open_repository(
    folder: Path, own: Suite | None = None, progress: Progress = quiet
) -> Iterator[Workspace]:
    """The user's repository, with their scenarios or else with ones derived from it."""
    folder = Path(os.path.realpath(folder))
    name = plain(folder.name)
    with isolate() as isolation:
        settings = {key: os.environ[key] for key in _USER_SETTINGS if key in os.environ}
        env = {**isolation.env(), **settings, **_READ_ONLY}
        repository = Git(folder, env)
        repository.require_work_tree()
        if not own:
            progress(f"deriving scenarios from {name}")
        suite = own or Suite(derive(repository))
        found = _with_facts(suite, folder, env)
        yield Workspace(name, folder, found, suite.servers, env, isolation.call_outs, not own)


@contextmanager
def open_sample(own: Suite | None = None, progress: Progress = quiet) -> Iterator[Workspace]:
    """A scratch copy of the sample repository, with its own scenarios or else with these."""
    suite = own or load(sample.SCENARIOS)
    with isolate() as isolation, processes.scratch_folder() as scratch:
        folder, env = sample.copy_to(scratch, isolation, progress)
        env |= _READ_ONLY
        found = _with_facts(suite, folder, env)
        yield Workspace("sample", folder, found, suite.servers, env, isolation.call_outs)


def _with_facts(suite: Suite, folder: Path, env: Mapping[str, str]) -> tuple[Scenario, ...]:
    return tuple(
        _ask_for_facts(scenario, suite.places[scenario.id], folder, env)
        if scenario.expect_from
        else scenario
        for scenario in suite.scenarios
    )


def _ask_for_facts(
    scenario: Scenario, place: str, folder: Path, env: Mapping[str, str]
) -> Scenario:
    argv = ["bash", "-c", str(scenario.expect_from)]
    finished = processes.run(argv, env=env, cwd=folder, timeout=scenario.timeout)
    lines = [line.strip() for line in finished.stdout.splitlines() if line.strip()]
    if finished.exit_code is None:
        raise InputError(f"{place}: `expect_from` timed out")
    if not lines:
        cause = f": {finished.complaint()}" if finished.stderr else ""
        raise InputError(f"{place}: `expect_from` printed nothing{cause}")
    if len(lines) > MAX_FACTS:
        raise InputError(f"{place}: `expect_from` printed over the limit of {MAX_FACTS:,} facts")
    known = msgspec.structs.replace(scenario, expect=tuple(dict.fromkeys(lines)), expect_from=None)
    check(known, place)
    return known
