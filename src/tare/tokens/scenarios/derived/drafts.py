"""From a question to a scenario: its facts are picked from what the plain call really shows."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from tare import processes
from tare.terminal import plain
from tare.tokens.facts import Fact, missing
from tare.tokens.scenarios.loader import gives_away
from tare.tokens.scenarios.records import Scenario

T = TypeVar("T")

FACTS_A_SCENARIO = 3
"""This many facts are enough to check the start, the middle and the end of a reply."""
UNCUT_BYTES = 28_000
"""No host cuts a successful command's output of this size."""


@dataclass(frozen=True)
class Draft:
    """A scenario whose facts are yet to be picked."""

    scenario: Scenario
    answers: Callable[[str], Iterable[Fact]]
    """Every fact that would answer the question, given the reply."""


def with_facts(draft: Draft, folder: Path, env: Mapping[str, str]) -> Scenario | None:
    """Runs the plain call and picks facts from its reply, or gives None if it shows none."""
    scenario = draft.scenario
    if scenario.read:
        first, last = scenario.lines or (1, None)
        reply = "\n".join(lines_of(folder / scenario.read)[first - 1 : last])
    else:
        reply = _uncut_reply(scenario.run, folder, env)
        if reply:
            scenario = msgspec.structs.replace(scenario, narrow=None)
        else:
            reply = _uncut_reply(scenario.narrow, folder, env)
    known = f"{scenario.ask} {scenario.keywords or ''}"
    facts = [
        fact
        for fact in dict.fromkeys(draft.answers(reply))
        if all(atom.strip(". ") and atom.isprintable() and atom in reply for atom in fact)
        and not missing([fact], [reply])
        and not gives_away(known, fact)
    ]
    return msgspec.structs.replace(scenario, expect=tuple(evenly_spaced(facts))) if facts else None


def evenly_spaced(items: Sequence[T], count: int = FACTS_A_SCENARIO) -> list[T]:
    """Picks the middles of `count` equal parts, which favours neither a head nor a tail."""
    count = min(count, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def lines_of(file: Path) -> list[str]:
    """Reads a file's lines as grep numbers them: only a line feed ends a line."""
    return file.read_bytes().decode("utf-8-sig", errors="replace").split("\n")


def words(text: str) -> list[str]:
    """The identifiers and words that are long enough not to turn up by chance."""
    return re.findall(r"(?<![\w\\])[^\W\d]\w{5,59}(?!\w)", text)


def operand(path: str) -> str:
    """A path as one word of a command, which no program takes for an option."""
    return shlex.quote(f"./{path}" if path[0] in "-+!()," else path)


def _uncut_reply(command: str | None, folder: Path, env: Mapping[str, str]) -> str:
    """Runs a command. Gives nothing if it fails, or prints more than a host would show."""
    if not command:
        return ""
    argv = ["bash", "-c", f"{{ {command}\n}} | head -c {UNCUT_BYTES + 1}; exit $PIPESTATUS"]
    finished = processes.run(argv, env=env, cwd=folder, timeout=60)
    fits = len(finished.stdout.encode()) <= UNCUT_BYTES
    return plain(finished.stdout) if finished.ok and fits else ""
