"""The gateway's side of the pytest plugin: which scope each process is in.

A scope is a part of a run whose requests are matched and judged on their own: a test, by its id,
or something that tests share, by a name in angle brackets.
"""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec

from tare.counting.offline import utf8
from tare.gateway.recording.masking import REDACTED, Mask

WHOLE_RUN = ""
"""The scope of every request that no pytest process made."""
COLLECTION = "<collection>"
"""The scope of what pytest does outside tests and fixtures, such as importing the suite."""
_MODULE = "tare_pytest_plugin"


def is_test(scope: str) -> bool:
    return scope != WHOLE_RUN and not scope.startswith("<")


@dataclass(eq=False)
class Visit:
    """One process's pass through a scope. Under xdist, each worker sets a shared fixture up."""

    scope: str
    number: int
    outcome: Literal["", "passed", "failed", "skipped"] = ""
    """Empty until it ends."""


class _Collected(msgspec.Struct):
    """What a process found, if it took every test below its `paths`."""

    root: str
    paths: list[str]
    files: set[str]
    tests: list[str]


class PytestWatch:
    """Follows the plugin's events. Only the server's thread may touch it while that runs."""

    def __init__(self, folder: Path, events: BinaryIO, mask: Mask) -> None:
        self._folder, self._events, self._mask = folder, events, mask
        self._half_line = b""
        self.visits = [Visit(WHOLE_RUN, 0)]
        self._stacks = {"": [self.visits[0]]}
        self._collected: list[_Collected] = []

    def environment(self, url: str, command: Sequence[str]) -> dict[str, str]:
        """The variables with which any pytest below `command` loads the plugin.

        It is found as an installed plugin is. PYTEST_PLUGINS would stop a pytest that cannot import
        it, as under `PYTHONPATH=src pytest`, so that is used only where the other way is shut.
        """

        def extended(name: str, separator: str, value: str) -> dict[str, str]:
            return {name: separator.join(filter(None, (os.environ.get(name), value)))}

        env = {"TARE_PYTEST_GATEWAY": url, "TARE_PYTEST_EVENTS": str(self._folder / "events")}
        env |= extended("PYTHONPATH", os.pathsep, str(self._folder))
        if _shuts_out_plugins(command):
            env |= extended("PYTEST_PLUGINS", ",", _MODULE)
        return env

    def visit_of(self, process: str) -> Visit:
        self.catch_up()
        return self._stack(process)[-1]

    def catch_up(self) -> None:
        *lines, self._half_line = (self._half_line + self._events.read()).split(b"\n")
        for line in lines:
            process, event, value = json.loads(line)
            stack = self._stack(process)
            if event == "enter":
                stack.append(self._begin(self._masked(value)))
            elif event == "leave" and len(stack) > 1:
                stack.pop().outcome = value
            elif event == "collected":
                self._collected.append(msgspec.convert(value, _Collected))

    def gone(self, tests: Collection[str]) -> list[str]:
        """The `tests` that no longer exist: this run would have collected them, and did not."""
        found = {self._masked(test) for x in self._collected for test in x.tests}
        missing = (test for test in tests if test not in found)
        return sorted(x for x in missing if any(_would_find(y, x) for y in self._collected))

    def _stack(self, process: str) -> list[Visit]:
        if process not in self._stacks:
            self._stacks[process] = [self._begin(COLLECTION)]
        return self._stacks[process]

    def _begin(self, scope: str) -> Visit:
        self.visits.append(visit := Visit(scope, len(self.visits)))
        return visit

    def _masked(self, scope: str) -> str:
        """Mask a test's id, which holds its parameters. A checksum keeps redacted ids apart."""
        masked = scope = utf8(scope).decode()
        for span in reversed(self._mask.spans(scope)):
            masked = masked[: span.start] + span.placeholder + masked[span.end :]
        if masked != scope and REDACTED in masked:
            masked += f"#{zlib.crc32(scope.encode()) & 0xFFFFFF:06x}"
        return masked


def _would_find(collected: _Collected, test: str) -> bool:
    name = test.partition("::")[0]
    file = Path(os.path.normpath(Path(collected.root, name)))
    if REDACTED in name or not any(
        file.is_relative_to(os.path.normpath(path)) for path in collected.paths
    ):
        return False
    return name in collected.files or not os.path.lexists(file)


def _shuts_out_plugins(command: Sequence[str]) -> bool:
    said = " ".join([*command, os.environ.get("PYTEST_ADDOPTS", "")])
    switches = "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "--disable-plugin-autoload"
    return bool(os.environ.get(switches[0])) or any(x in said for x in switches)


@contextmanager
def watching_pytest(mask: Mask) -> Iterator[PytestWatch]:
    """Install the plugin in a folder of its own, so that the app can import nothing
    else of tare.
    """
    with tempfile.TemporaryDirectory(prefix="tare-pytest-") as name:
        folder = Path(name)
        shutil.copy(Path(__file__).with_name("plugin.py"), folder / f"{_MODULE}.py")
        (metadata := folder / f"{_MODULE}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_MODULE}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[pytest11]\n{_MODULE} = {_MODULE}\n")
        with (folder / "events").open("w+b", buffering=0) as events:
            yield PytestWatch(folder, events, mask)
