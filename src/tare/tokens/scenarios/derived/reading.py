"""Questions that an agent answers by reading."""

from collections.abc import Iterator

from tare.tokens.facts import Fact
from tare.tokens.scenarios.derived.definitions import definitions
from tare.tokens.scenarios.derived.drafts import UNCUT_BYTES, Draft, evenly_spaced, operand, words
from tare.tokens.scenarios.derived.survey import Survey, source_lines
from tare.tokens.scenarios.records import Scenario

_WHOLE_FILE_LINES = 400
"""An agent reads a file of up to this many lines whole."""
_PART_LINES = 60
"""Of a longer file it reads this many lines, about one function's worth."""
_BUILD_FILES = """
    pyproject.toml package.json Cargo.toml go.mod pom.xml build.gradle Gemfile composer.json
    CMakeLists.txt meson.build Makefile setup.py
""".split()  # noqa: SIM905


def drafts(tree: Survey) -> Iterator[Draft]:
    by_length = sorted(tree.sources, key=lambda path: len(tree.sources[path]))
    short = [path for path in by_length if _fits(tree.sources[path], _WHOLE_FILE_LINES)]
    with_code = {definition.path for definition in definitions(tree.sources)}
    for path in evenly_spaced([path for path in short if path in with_code] or short, 1):
        yield _whole_file(path, tree.sources[path])
    for path in by_length[-1:]:
        lines = tree.sources[path]
        first = len(lines) // 2
        if first > _PART_LINES and _fits(lines[first - 1 :][:_PART_LINES], _PART_LINES):
            part = (first, first + _PART_LINES - 1)
            ask = "What happens in this part of the longest file?"
            yield Draft(Scenario("read-part", ask, read=path, lines=part), _words)

    for name in _BUILD_FILES:
        if name in tree.files and source_lines(tree.folder / name):
            ask, path = "How is the project built?", operand(name)
            yield Draft(
                Scenario("cat-settings", ask, f"cat {path}", narrow=f"head -n 100 {path}"), _words
            )
            break


def _whole_file(path: str, lines: list[str]) -> Draft:
    defined: list[Fact] = [(definition.name,) for definition in definitions({path: lines})]
    scenario = Scenario("read-file", "What does this file hold?", read=path)
    return Draft(scenario, lambda reply: defined or _words(reply))


def _fits(lines: list[str], limit: int) -> bool:
    return len(lines) <= limit and len("\n".join(lines).encode()) <= UNCUT_BYTES


def _words(reply: str) -> list[Fact]:
    return [(word,) for word in words(reply)]
