"""What a saver is handed when it starts."""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tare import processes
from tare.environments import Environment
from tare.errors import SetupError
from tare.inputs import MIB
from tare.isolation import Isolation
from tare.savers import placeholders
from tare.savers.interface import SaverFault, Workplace
from tare.savers.manifest import Manifest
from tare.terminal import Progress

_PIPE_SECONDS = 20
"""A filter takes milliseconds on one result, so one that takes this long has hung."""
_MAX_GROWTH_BYTES = 8 * MIB
"""How much more than it read a saver may print before it counts as flooding."""


@dataclass(frozen=True, kw_only=True)
class Site:
    """A saver's files, programs and scratch folders, with helpers to run its programs."""

    name: str
    folder: Path
    manifest: Manifest
    program: Path | None
    """Where the manifest's `program` was found."""
    environment: Environment | None
    """What its locks installed, unless the user's own program was preferred."""
    workplace: Workplace
    isolation: Isolation
    scratch: Path
    cleanup: ExitStack
    """The place to register what must be closed when the saver is no longer needed."""
    progress: Progress

    def fill(self, template: object, **values: object) -> Any:
        """A part of the manifest, with its placeholders filled in."""
        places = {"folder": self.folder, "scratch": self.scratch}
        places["repository"] = self.workplace.repository
        places["environment"] = self.environment.root if self.environment else self.folder
        return placeholders.fill(template, {name: str(x) for name, x in places.items()} | values)

    @property
    def settings(self) -> dict[str, str]:
        """The manifest's `[env]`."""
        return dict(self.fill(self.manifest.env))

    @property
    def env(self) -> dict[str, str]:
        """The whole environment of its own programs: a scratch HOME, and no network."""
        path = [*(self.environment.path if self.environment else ())]
        path += map(Path, filter(None, self.workplace.env.get("PATH", "").split(":")))
        return self.isolation.env(path) | self.settings

    def locate(self, command: str) -> Path:
        """Find the program that a command's first word names. Raises `SetupError`."""
        if self.program and command == self.manifest.program:
            return self.program
        name = self.fill(command)
        wanted = self.folder / name if "/" in name else name
        if found := shutil.which(wanted, path=self.env["PATH"]) or shutil.which(wanted):
            return Path(found).absolute()
        remedy = self.manifest.install or "install it, or correct the saver's `command`"
        raise SetupError(f"{name} is missing or not executable; {remedy}")

    def run(self, *arguments: str | Path, timeout: float = 60, cwd: Path | None = None) -> str:
        """Run the saver's program in its own environment, and return stdout. Raises
        `SetupError`.
        """
        assert self.program, "the manifest names no `program`"
        argv = [self.program, *arguments]
        finished = processes.run(argv, env=self.env, cwd=cwd or self.scratch, timeout=timeout)
        if not finished.ok:
            shown = " ".join(map(str, [self.program.name, *arguments[:2]]))
            raise SetupError(f"`{shown}` failed: {finished.complaint()}")
        return finished.stdout

    def pipe(
        self,
        argv: Sequence[str | Path],
        text: str = "",
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        reads: int = 0,
    ) -> processes.Finished:
        """Run a program on `text`. Raises `SaverFault` if it hangs or floods.

        `reads` is the size of any text that it gets in another way.
        """
        given, printed = text.encode(errors="replace"), bytearray()
        name = Path(argv[0]).name

        def keep(chunk: bytes) -> None:
            printed.extend(chunk)
            if len(printed) > _MAX_GROWTH_BYTES + len(given) + reads:
                excess = f"{_MAX_GROWTH_BYTES // MIB} MiB more than it read"
                raise SaverFault(f"{name} printed {excess}", "flooded")

        env, cwd = env or self.env, cwd or self.scratch
        finished = processes.run(
            argv, env=env, cwd=cwd, timeout=_PIPE_SECONDS, stdin=given, stdout=keep
        )
        if finished.exit_code is None:
            raise SaverFault(f"{name} did not finish within {_PIPE_SECONDS} s", "timed out")
        return replace(finished, stdout=printed.decode(errors="replace"))

    def launcher(self, name: str, argv: Sequence[str | Path], env: Mapping[str, str]) -> Path:
        """Write a script that runs `argv`, with `env` added to its caller's environment."""
        exports = [f"export {key}={shlex.quote(value)}" for key, value in env.items()]
        return self._script(name, *exports, f'exec {shlex.join(map(str, argv))} "$@"')

    def restorer(self, name: str, env: Mapping[str, str], argv: Sequence[str | Path]) -> Path:
        """Write a script that runs `argv` in the repository with exactly `env`, whoever
        calls it.
        """
        settings = [f"{key}={value}" for key, value in env.items()]
        # The shell stands between, since `env` would take a path with `=` for a setting.
        words = ["/usr/bin/env", "-i", *settings, "/bin/sh", "-c", 'exec "$@"', "-", *argv]
        change_folder = f"cd {shlex.quote(str(self.workplace.repository))} || exit"
        return self._script(name, change_folder, f'exec {shlex.join(map(str, words))} "$@"')

    def _script(self, name: str, *lines: str) -> Path:
        path = self.scratch / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(["#!/bin/sh", *lines, ""]), errors="surrogateescape")
        path.chmod(0o755)
        return path
