"""From a recorded command to its family, such as `git diff`.

A family is built only from the words listed here, so that no argument, script name or secret
can reach a report through it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

OTHER = "other command"
SEVERAL = "several commands"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CODE_READERS = _words("ack ag bat cat egrep fd find grep head less ls nl rg sed tail tree wc")
_PROGRAMS = CODE_READERS | _words("""
    ansible apply_patch apt apt-get awk aws az base64 bash bazel biome black brew bundle chmod
    clang cmake composer cp ctest curl cut date df diff dotnet du env eslint file flake8 gcc gcloud
    gradle gradlew graphify g++ helm java javac jest journalctl jq just kill ln lsof make mkdir mv
    mvn mypy mysql ninja node nox pest php phpstan phpunit playwright pre-commit prettier ps psql
    pylint pyright pytest python rake rm rspec rsync rtk rubocop ruby rustc scp seq sh shellcheck
    sort sqlite3 ssh stat swift systemctl tar terraform touch tox tr tsc tsx uniq unittest unzip
    vite vitest wget which xargs xcodebuild yq zsh
""")
_PACKAGE_VERBS = _words("add audit build ci install list ls outdated remove run test update")
_SUBCOMMANDS = {
    "git": _words("""
        add apply blame branch checkout cherry-pick clone commit config diff fetch grep log
        ls-files merge pull push rebase remote reset restore rev-parse rm show stash status switch
        tag worktree
    """),
    "gh": _words("api issue pr release repo run search workflow"),
    "cargo": _words("add bench build check clippy doc fmt install nextest run test tree"),
    "go": _words("build fmt generate get list mod run test vet"),
    "docker": _words("build compose exec images inspect logs ps pull run"),
    "kubectl": _words("apply describe exec get logs"),
    "ruff": _words("check format"),
    "pip": _words("freeze install list show"),
    "uv": _words("add lock pip run sync"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "poetry", "deno"), _PACKAGE_VERBS),
}
QUIET = _words("""
    . : [ [[ cd done echo esac exit export false fi for popd printf pushd pwd set sleep source
    test true unset wait }
""")
"""Shell words that print little or nothing beside the command that does the work."""
_WRAPPERS = _words("""
    ! { bunx command do elif else env exec if nice nohup npx rtk sudo then time timeout until uvx
    while
""")
_RUNNERS = {("uv", "run"), ("poetry", "run"), ("pnpm", "exec"), ("bundle", "exec")}
_OPTIONS_WITH_VALUE = _words("-C -c --git-dir --work-tree --prefix -n --namespace")

_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-?\s*["'\\]?([A-Za-z_]\w*)["']?([^\n]*)\n.*?(?:^\t*\1$|\Z)""", re.S | re.M
)
_QUOTED = re.compile(
    r"""'[^']*+'|"(?:[^"\\]++|\\.)*+"|\$\([^()]*+\)|`[^`]*+`|\\.|(?<!\S)#[^\n]*""", re.S
)
_SEPARATOR = re.compile(r"&&|\|\||[;\n()]")
_PREFIX = re.compile(r"[A-Za-z_]\w*=.*|-.*|\d+[smh]?")
_VERSION = re.compile(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$")
_MAX_CHARACTERS = 4000
"""A command's programs stand near its start, and this bounds the time for a huge one."""


def pipelines(command: str) -> Iterator[list[list[str]]]:
    """Splits a command into pipelines, stages and words, with quoted text blanked out."""
    if "<<" in command:
        command = _HERE_DOCUMENT.sub(r"\2", command)
    command = command[:_MAX_CHARACTERS]
    for part in _SEPARATOR.split(_QUOTED.sub(_blank, command)):
        if stages := [words for stage in part.split("|") if (words := stage.split())]:
            yield stages


def _blank(match: re.Match[str]) -> str:
    return " " if match[0][0] == "#" or match[0] == "\\\n" else "_"


class Classified(NamedTuple):
    """What a shell command is, in words that hold none of its arguments."""

    family: str
    programs: frozenset[str]
    """Every program that the command starts. These are never reported."""


@lru_cache(maxsize=1024)
def classify(command: str) -> Classified:
    families: set[str] = set()
    programs: set[str] = set()
    for first, *_ in pipelines(command):
        wrappers, words = _unwrap(first)
        programs.update(wrappers, words[:1])
        if words and words[0] not in QUIET:
            families.add(_family(words))
    family = SEVERAL if len(families) > 1 else next(iter(families), OTHER)
    return Classified(family, frozenset(programs))


def _unwrap(words: list[str]) -> tuple[list[str], list[str]]:
    """Split off what only starts the real program: `sudo`, `X=1`, `uv run`, `python -m`."""
    wrappers, at = [], 0
    while at < len(words):
        name = _VERSION.sub("", words[at].rpartition("/")[2])
        following = words[at + 1] if at + 1 < len(words) else None
        if (name, following) in _RUNNERS or (name, following) == ("python", "-m"):
            at += 2
        elif name in _WRAPPERS and following:
            wrappers.append(name)
            at += 1
        elif _PREFIX.fullmatch(words[at]):
            at += 1
        else:
            return wrappers, [name, *words[at + 1 :]]
    return wrappers, []


def _family(words: list[str]) -> str:
    program, *arguments = words
    if program not in _SUBCOMMANDS:
        return program if program in _PROGRAMS else OTHER
    verb = subcommand(arguments)
    return f"{program} {verb}" if verb in _SUBCOMMANDS[program] else program


def subcommand(arguments: list[str]) -> str:
    """Finds the first argument that is neither an option nor an option's value."""
    for before, word in pairwise(["", *arguments]):
        if not word.startswith(("-", "+")) and before not in _OPTIONS_WITH_VALUE:
            return word
    return ""
