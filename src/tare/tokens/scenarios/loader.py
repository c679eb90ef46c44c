"""Reading scenario files. Every fault names its file, its scenario and its cause."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tare.errors import InputError, unknown_name
from tare.hosts.mcp_client import McpServer
from tare.inputs import convert, parse_toml
from tare.tokens.facts import Fact, missing
from tare.tokens.scenarios.records import MAX_SCENARIOS, Scenario, Suite

MAX_ID_LENGTH = 100
"""An id stands in tables and messages, which a longer one would swamp."""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    scenario: list[dict[str, Any]] = []
    server: dict[str, dict[str, Any]] = {}


def load(path: Path) -> Suite:
    """The scenarios of one file, or of a folder's `.toml` files in the order of their names."""
    scenarios: list[Scenario] = []
    servers: dict[str, McpServer] = {}
    places: dict[str, str] = {}
    for file in _files(path):
        content = _read(file)
        if len(scenarios) + len(content.scenario) > MAX_SCENARIOS:
            raise InputError(f"{file}: more than the limit of {MAX_SCENARIOS:,} scenarios")
        for name, table in content.server.items():
            server = _server(name, table, f"{file}: server {name!r}")
            if servers.setdefault(name, server) != server:
                raise InputError(f"{file}: server {name!r}: another file defines it differently")
        for number, table in enumerate(content.scenario, 1):
            place = f"{file}: scenario {table.get('id') or number!r}"
            if table.get("noise", "low") not in ("low", "high"):
                raise InputError(f'{place}: `noise` is "low" or "high", not {table["noise"]!r}')
            scenario = convert(table, Scenario, place)
            check(scenario, place)
            if scenario.id in places:
                raise InputError(f"{place}: the id is already used, by {places[scenario.id]}")
            scenarios.append(scenario)
            places[scenario.id] = place
    if not scenarios:
        raise InputError(f"{path}: holds no [[scenario]]; `tare init scenarios` writes an example")
    for scenario in scenarios:
        if scenario.call and (name := scenario.call.server) not in servers:
            undefined = f"unknown server {name!r}; define it under [server.{name}]"
            cause = unknown_name("server", name, servers) if servers else undefined
            raise InputError(f"{places[scenario.id]}: {cause}")
    return Suite(tuple(scenarios), servers, places)


def check(scenario: Scenario, place: str) -> None:
    if fault := next(_faults(scenario), None):
        raise InputError(f"{place}: {fault}")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() == ".toml" and not file.name.startswith(".")
    )


def _read(file: Path) -> _File:
    document = parse_toml(file)
    if isinstance(document.get("scenario"), dict):
        raise InputError(f"{file}: write [[scenario]], with two brackets, above each scenario")
    return convert(document, _File, str(file))


def _server(name: str, table: dict[str, Any], place: str) -> McpServer:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise InputError(f"{place}: a name holds only letters, digits, `-` and `_`")
    if "url" in table or table.pop("type", "stdio") != "stdio":
        raise InputError(f"{place}: scenarios run offline, so only stdio servers can be used")
    return convert(table, McpServer, place)


def _faults(scenario: Scenario) -> Iterator[str]:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", scenario.id):
        yield "the id must be kebab-case, such as `failing-tests`"
    if len(scenario.id) > MAX_ID_LENGTH:
        yield f"the id is longer than the limit of {MAX_ID_LENGTH} characters"
    for key in ("ask", "run", "read", "keywords", "narrow", "expect_from", "symbol"):
        text = getattr(scenario, key)
        if text and not text.strip():
            yield f"`{key}` is blank"
        if text and "\0" in text:
            yield f"`{key}` holds a NUL character"
    actions = [f"`{key}`" for key in ("run", "read", "call") if getattr(scenario, key)]
    if len(actions) != 1:
        found = " and ".join(actions) or "none"
        yield f"needs exactly one of `run`, `read` and `call`, and has {found}"
    if scenario.lines and not scenario.read:
        yield "`lines` goes only with `read`"
    if scenario.lines and scenario.lines[0] > scenario.lines[1]:
        yield "`lines` is [first, last], and the first comes after the last"
    if scenario.exit and not scenario.run:
        yield "`exit` goes only with `run`"
    if scenario.expect and scenario.expect_from:
        yield "has both `expect` and `expect_from`; keep one"
    for fact in scenario.facts:
        if not fact or not all(atom.strip() for atom in fact):
            yield "`expect` holds an empty fact, which any reply would meet"
        if scenario.keywords and gives_away(scenario.keywords, fact):
            yield f"`keywords` holds the fact {' '.join(fact)!r}, which a saver must not be told"


def gives_away(words: str, fact: Fact) -> bool:
    """Whether `words` hold the whole fact, in any case: searches ignore case."""
    return not missing([tuple(atom.lower() for atom in fact)], [words.lower()])
