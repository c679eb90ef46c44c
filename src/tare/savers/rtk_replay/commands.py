"""The commands that rtk rewrites, and the fixed arguments with which each is replayed.

A recorded command only picks a row. Every word that rtk is then given is written here.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tare.savers.rtk_replay import forms, sections


class CommandFamily(NamedTuple):
    """How to replay the output of one kind of command, such as `git diff`."""

    arguments: str
    """The arguments that rtk is run with. Empty where it shows the output as it is."""
    in_forms: Callable[[str], forms.Forms] = forms.plain
    find_own: Callable[[str], Iterator[sections.Span]] | None = None
    """Finds its output among that of other commands."""
    shape: str = ""
    """A pattern that the output must match to be replayed, since rtk would misread any other."""


UNCHANGED = CommandFamily("")
SEARCH = CommandFamily("grep", forms.search, sections.searches)
DIFF = CommandFamily("git diff", forms.diff, sections.diffs, "^diff --git ")

_GIT_OPTIONS = re.compile(r"(?<=^git)(?: -[Cc] \S+| --no-pager| --git-dir\S*| --work-tree\S*)+")
_SUMMARIES = "stat|numstat|shortstat|name-only|name-status|check|quiet"
_AS_RUN = """
    bun install, bun test, cargo build, cargo check, cargo clippy, cargo test, ctest, git fetch,
    git pull, git push, go build, go vet, make, mypy, phpunit, pnpm install, ps, tsc
"""
"""rtk reads these as they print for a user, so the recorded text serves as it is."""
FAMILIES: dict[str, CommandFamily | None] = {
    r"read|curl|gh api|gh run (watch|view .*--log(-failed)?)|gh \w+ view .*--comments": UNCHANGED,
    rf"git (diff|show) (.* )?--({_SUMMARIES})": UNCHANGED,
    r"git (diff|show) (.* )?--(color-words|word-diff)|git show (.* )?--(format|pretty)": UNCHANGED,
    r"git status (.* )?(--short|--porcelain\S*|-sb?)": UNCHANGED,
    r"git log (.* )?--(oneline|format|pretty|stat|name-only|name-status)": UNCHANGED,
    r"git (branch --show-current|worktree list)": UNCHANGED,
    r"(grep|rg) (.* )?(-[a-zA-Z]*[coq][a-zA-Z]*|--(count|only|json)\S*)": UNCHANGED,
    r"(grep|rg) (.* )?(-[a-zA-Z]*l[a-zA-Z]*|--files\S*)": CommandFamily("grep -rl -e pattern ."),
    r"grep|rg": SEARCH,
    r"git diff": DIFF,
    r"git show (.* )?[^\s-]\S*:\S+": CommandFamily("git show HEAD:file", forms.file),
    r"git show": CommandFamily("git show", forms.show, sections.diffs, "^diff --git "),
    r"gh pr diff": CommandFamily("gh pr diff 1", shape="^diff --git "),
    r"git log (.* )?(-p|--patch|--graph)": None,
    r"git log (.* )?(-n? ?\d+|--max-count)": CommandFamily(
        "git log -9999", forms.log, shape="^commit "
    ),
    r"git log": CommandFamily("git log", forms.log, shape="^commit "),
    r"git status": CommandFamily("git status", forms.status, shape="^(On branch|HEAD detached) "),
    r"git commit": CommandFamily("git commit -m message"),
    r"gh pr checks": CommandFamily("gh pr checks 1"),
    r"gh run view": CommandFamily("gh run view 1"),
    r"go test (.* )?-(json|bench)": None,
    r"go test": CommandFamily("go test", forms.go_test, shape=r"^(ok|FAIL|\?) *\t|^\s*--- \w+: "),
    # rtk walks the folders itself, unless the search has a test that only `find` knows.
    r"find (.* )?-(exec|printf|ls|delete)": None,
    r"find": CommandFamily("find . -size +0", forms.paths, shape=r"\A(\S*/.*\n)+\Z"),
    r"ls (.* )?-\w*(a\w*l|l\w*a)\w*": CommandFamily("ls -la", shape="^[-dl][-r][-w]"),
    r"ls (.* )?-\w*l\w*": CommandFamily("ls -l", shape="^[-dl][-r][-w]"),
    r"wc -l": CommandFamily("wc -l one two"),
    r"pytest": CommandFamily("pytest", forms.pytest, shape=r"\b\d+ (passed|failed)\b.* in [\d.]+s"),
    r"bun run": CommandFamily("bun run script"),
    r"npm run": CommandFamily("npm run script"),
    r"npx": CommandFamily("npx program"),
    r"mise run": CommandFamily("mise run task"),
    **{name.strip(): CommandFamily(name.strip()) for name in _AS_RUN.split(",")},
}
PROGRAMS = {x.arguments.split()[0] for x in FAMILIES.values() if x and x.arguments}


def family_of(words: list[str]) -> CommandFamily | None:
    """The family of the `words` after `rtk` in a rewritten command. None if it cannot
    be replayed.
    """
    command = _GIT_OPTIONS.sub("", " ".join(words))
    rows = (x for start, x in FAMILIES.items() if re.match(rf"(?:{start})(?=[ =]|$)", command))
    return next(rows, None)


def arguments_for(family: CommandFamily, text: str) -> list[str]:
    """rtk's arguments. A search asks for the files, numbers and context that the text has."""
    if family is not SEARCH:
        return family.arguments.split()
    lines = list(filter(None, sections.search_lines(text)))
    numbers = ["-n"] if any(x.number for x in lines) else []
    context = [] if all(x.matches for x in lines) else ["-C1"]
    place = ["-r", "."] if any(x.file for x in lines) else ["plain"]
    return ["grep", *numbers, *context, "-e", "no-such-pattern", *place]
