"""Questions that an agent answers by listing and searching."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from tare.tokens.facts import Fact
from tare.tokens.scenarios.derived.definitions import Definition, definitions
from tare.tokens.scenarios.derived.drafts import Draft, evenly_spaced, operand, words
from tare.tokens.scenarios.derived.survey import Survey
from tare.tokens.scenarios.records import Scenario

_MOST_USERS = 10
"""An agent would not ask for the users of a name that stands in more files."""
_MOST_FILES_OF_RARE_WORD = 3
"""Where nothing is defined, a word in at most this many files makes a narrow search."""
_FIRST_HUNDRED = " | head -n 100"


def drafts(tree: Survey) -> Iterator[Draft]:
    ask = "How is this project laid out?"
    top_level = [(path.partition("/")[0],) for path in tree.files if path[0] != "."]
    listing = Scenario("list-root", ask, run="ls -la", narrow="ls" + _FIRST_HUNDRED)
    yield Draft(listing, lambda _: top_level)
    if not tree.sources:
        return
    depth = " -maxdepth 1" if tree.scope == "." else ""
    find = f"find {operand(tree.scope)}{depth} -name {shlex.quote('*' + tree.suffix)}"
    ask = "Which source files are there?"
    yield Draft(Scenario("find-files", ask, find, narrow=f"{find} | sort{_FIRST_HUNDRED}"), _files)

    ask = "Where, and how, does the code deal with errors?"
    scenario = Scenario(
        "broad-search",
        ask,
        run=_grep(tree, "-ni", "error"),
        noise="high",
        keywords="error handling",
        narrow=f"{_grep(tree, '-li', 'error')} | sort{_FIRST_HUNDRED}",
    )
    yield Draft(scenario, _files)
    yield from _about_names(tree)


def _about_names(tree: Survey) -> Iterator[Draft]:
    files_with = Counter(x for lines in tree.sources.values() for x in set(words("\n".join(lines))))
    defined = definitions(tree.sources)
    # A name that is also an everyday word, or is used everywhere, would not be searched for.
    distinct = [x for x in defined if re.search("[a-z0-9][_A-Z]", x.name)] or defined
    shared = [x for x in distinct if 2 <= files_with[x.name] <= _MOST_USERS]
    picks = evenly_spaced(shared or distinct)

    rare = sorted(word for word in files_with if files_with[word] <= _MOST_FILES_OF_RARE_WORD)
    for name in [x.name for x in picks[:1]] or evenly_spaced(rare, 1):
        run = _grep(tree, "-n", name)
        ask = f"On which lines does {name} occur?"
        yield Draft(Scenario("narrow-search", ask, run, narrow=run + _FIRST_HUNDRED), _places)
    for definition in evenly_spaced(picks, 1):
        yield _where_defined(tree, definition)
    for definition in picks[-1:] if shared else []:
        scenario = Scenario(
            "find-users",
            f"Which files use {definition.name}?",
            run=_grep(tree, "-lw", definition.name),
            narrow=f"{_grep(tree, '-lw', definition.name)} | sort{_FIRST_HUNDRED}",
            symbol=definition.name,
        )
        yield Draft(scenario, _files)


def _where_defined(tree: Survey, definition: Definition) -> Draft:
    scenario = Scenario(
        "find-definition",
        f"Where is {definition.name} defined?",
        run=_grep(tree, "-n", definition.phrase),
        symbol=definition.name,
    )
    return Draft(scenario, lambda _: [(PurePosixPath(definition.path).name, str(definition.line))])


def _grep(tree: Survey, flags: str, text: str) -> str:
    if tree.scope == ".":
        return f"grep {flags}H {shlex.quote(text)} ./*{shlex.quote(tree.suffix)}"
    only = shlex.quote(f"*{tree.suffix}")
    return f"grep -r{flags[1:]} --include={only} {shlex.quote(text)} {operand(tree.scope)}"


def _files(reply: str) -> list[Fact]:
    """Sorted, because grep and find list files in the order of the disk."""
    paths = sorted({re.split(r":\d+:", line)[0] for line in reply.split("\n")})
    return [(PurePosixPath(path).name,) for path in paths]


def _places(reply: str) -> list[Fact]:
    places = sorted((x, int(n)) for x, n in re.findall(r"^(.*?):(\d+):", reply, re.MULTILINE))
    return [(PurePosixPath(path).name, str(line)) for path, line in places]
