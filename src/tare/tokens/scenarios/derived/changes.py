"""Questions about the work in progress and the history."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from tare.git import Git
from tare.tokens.facts import Fact
from tare.tokens.scenarios.derived.drafts import Draft, evenly_spaced, words
from tare.tokens.scenarios.records import Scenario

_MAX_FILES_SHOWN = 20
"""An agent asks for a larger commit's list of files, not for its whole patch."""


def drafts(git: Git) -> Iterator[Draft]:
    here = ["--", "."] if git.text("rev-parse", "--show-prefix").strip() else []
    yield _status(git, here)
    if edited := git.names("diff", "--name-only", "--relative"):
        ask = "Which files have uncommitted edits, and what are they?"
        yield _patch(git, Scenario("git-diff", ask, run=_command("diff", *here)), ["diff"], edited)

    log = ["log", "--no-show-signature", "--format=%H %s"]
    if commits := git.text(*log, "-n", "10", *here).split("\n")[:-1]:
        scenario = Scenario(
            "git-log",
            "What were the latest commits?",
            run=_command("log", "-n", "10", *here),
            narrow=_command("log", "--oneline", "-n", "10", *here),
        )
        yield Draft(scenario, lambda _: [(x[:7], *words(x.partition(" ")[2])[:1]) for x in commits])
    last = git.text(*log, "-n", "1", "--no-merges", *here).strip()
    if last and not _is_cut_off(git, last.partition(" ")[0]):
        yield from _last_commit(git, last[:12], last.partition(" ")[2], here)


def _is_cut_off(git: Git, commit: str) -> bool:
    """Whether this is a shallow clone's oldest commit, which seems to have added every file."""
    is_shallow = git.text("rev-parse", "--is-shallow-repository").strip() == "true"
    return is_shallow and not git.text("rev-parse", "--verify", f"{commit}^")


def _status(git: Git, here: list[str]) -> Draft:
    entries = git.names("status", "--porcelain", "--no-renames", *here)
    branch = git.text("branch", "--show-current").strip()
    names = [PurePosixPath(entry[3:]).name for entry in entries]
    scenario = Scenario(
        "git-status",
        "Which branch is this, and what is uncommitted?",
        run=_command("status", *here),
        narrow=_command("status", "--short", "--branch", *here) + " | head -n 100",
    )
    return Draft(scenario, lambda _: [(name,) for name in (branch, *names)])


def _last_commit(git: Git, commit: str, subject: str, here: list[str]) -> Iterator[Draft]:
    show = ["show", "--no-show-signature", "--format=", commit]
    touched = git.names(*show, "--name-only", "--relative")
    run = _command("show", "--stat", commit, *here)
    ask = "Which files did the last commit touch?"
    scenario = Scenario("last-commit-files", ask, run=run, narrow=f"{run} | head -n 100")
    yield Draft(scenario, lambda _: [(PurePosixPath(path).name,) for path in touched])
    if 0 < len(touched) <= _MAX_FILES_SHOWN:
        scenario = Scenario(
            "last-commit",
            "Which files did the last commit change, and how?",
            run=_command("show", commit, *here),
            noise="high",
            keywords=" ".join(re.findall(r"\w+", subject)[:10]) or None,
        )
        yield _patch(git, scenario, ["show", commit], touched)


def _patch(git: Git, scenario: Scenario, command: list[str], paths: list[str]) -> Draft:
    """Drafts a question on a patch. Each fact is a file's name with a long word that changed."""
    facts: dict[str, Fact] = {}
    for path in evenly_spaced(paths):
        spec = f":(literal){path}" if re.search(r"^:|[*?[\\]", path) else path
        lines = git.head(*command, "--no-color", "--no-ext-diff", "--", spec).partition("\n@@")[2]
        changed = words("\n".join(re.findall(r"^[-+](.*)", lines, re.MULTILINE)))
        if changed and path.isprintable():
            name, word = PurePosixPath(path).name, max(changed[:20], key=len)
            # git writes other names with escapes.
            is_written = name.isascii() and not re.search(r'["\\]', name)
            facts[spec] = (name, word) if is_written else (word,)
    narrow = f"{_command(*command, '--', *evenly_spaced(list(facts), 1))} | head -n 200"
    return Draft(replace(scenario, narrow=narrow), lambda _: facts.values())


def _command(*arguments: str) -> str:
    return shlex.join(["git", *arguments])
