"""Which filter of `rtk pipe` can stand in for a command that rtk would have run."""

import re

from tare.conversation.families import QUIET, pipelines, subcommand

_SILENT = QUIET - {"echo", "printf", "pwd"}

# rtk runs some commands with flags of its own (`git log`, `git status`, `go test`, `ruff check`,
# `vitest`), and their filters misread any other output: they are left out. The rest are used
# only on output of the shape that they parse, since they reduce anything else to a false line.
_FILTERS = {
    "git diff": ("git-diff", r"^diff --git "),
    "git show": ("git-diff", r"^diff --git "),
    "pytest": ("pytest", r"\b\d+ (passed|failed)\b.* in [\d.]+s"),
    "cargo test": ("cargo-test", r"^test result: "),
    "go build": ("go-build", r"^\S+\.go:\d+"),
    "grep": ("grep", r"\A[^:\n]+:\d+:"),
    "rg": ("rg", r"\A[^:\n]+:\d+:"),
    "find": ("find", r"\A[^\s:]*/[^\s:]+$"),
    "mypy": ("mypy", r"^\S+:\d+.*: error: |^Success: "),
    "tsc": ("tsc", r"\(\d+,\d+\): error TS\d+"),
    "ctest": ("ctest", r"% tests passed"),
    "phpunit": ("phpunit", r"^PHPUnit \d"),
}
_CUT_BY_HOST = re.compile(
    r"<persisted-output>|\d+ (characters|chars|lines|tokens) truncated|\[\.\.\. omitted \d+ of"
)


def choose_filter(rewritten: str, output: str) -> str | None:
    """None unless `output` is the whole output of one command that rtk would filter last."""
    printing = [stages for stages in pipelines(rewritten) if stages[0][0] not in _SILENT]
    if len(printing) != 1 or "rtk" not in (words := printing[0][-1])[:-1]:
        return None
    program, *arguments = words[words.index("rtk") + 1 :]
    found = _FILTERS.get(program) or _FILTERS.get(f"{program} {subcommand(arguments)}")
    if not found or _CUT_BY_HOST.search(output):
        return None
    name, shape = found
    return name if re.search(shape, output, re.MULTILINE) else None
