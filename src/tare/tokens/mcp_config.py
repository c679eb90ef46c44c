"""Reading the MCP servers that Claude Code, its plugins, VS Code, Cursor or Windsurf list."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from tare.errors import InputError, unknown_name
from tare.hosts.mcp_client import McpServer
from tare.inputs import convert, read_text

MAX_SERVERS = 100
"""Each server is started several times, so a longer list is refused."""
MAX_LOOSE_CHARACTERS = 100_000
"""A file with comments may be this long, since the parser that allows them is slow."""
_LISTS = ("mcpServers", "servers", "mcp")
_SETTINGS_FOLDERS = (".vscode", ".cursor", ".claude-plugin")
_VARIABLE = re.compile(r"\$\{(?:([a-z]+):(?![-+?=]))?([^}:]+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class McpConfig:
    """The servers that the file of `--mcp-config` lists."""

    folder: Path
    """Where its servers start."""
    servers: dict[str, McpServer | str]
    """How to start each, or why it cannot be measured."""
    secrets: frozenset[str]
    """The values that it took from the user's variables."""


class _Entry(msgspec.Struct, rename="camel"):
    """One server's entry. Agents add keys, so an unknown one passes unless it looks misspelt."""

    command: str = ""
    args: tuple[str | int, ...] = ()
    env: dict[str, str | bool | int | float | None] = {}
    env_file: str = ""
    cwd: str = ""
    url: str = ""
    server_url: str = ""
    http_url: str = ""
    disabled: bool = False
    enabled: bool = True


def read_mcp_config(path: Path) -> McpConfig:
    entries = _entries(_parse(path), path)
    folder = path.absolute().parent
    folder = folder.parent if folder.name in _SETTINGS_FOLDERS else folder
    servers: dict[str, McpServer | str] = {}
    secrets: set[str] = set()
    faults = []
    for name, data in entries.items():
        try:
            servers[name] = _server(_entry(data, name), folder, secrets)
        except InputError as error:
            servers[name] = f"its entry is faulty: {error}"
            faults.append(error)
    if len(faults) == len(entries):
        raise InputError(f"{path}: {faults[0]}")
    return McpConfig(folder, servers, frozenset(secrets))


def _parse(path: Path) -> object:
    text = read_text(path)
    try:
        with suppress(ValueError):
            return json.loads(text)
        if len(text) > MAX_LOOSE_CHARACTERS:
            raise ValueError(f"comments are read only up to {MAX_LOOSE_CHARACTERS:,} characters")
        import json5

        return json5.loads(text)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise InputError(f"{path}: not valid JSON: {cause}") from error


def _entries(document: object, path: Path) -> dict[str, Any]:
    """Finds the list of servers, which is a plugin's whole file, and VS Code's `mcp.servers`."""
    table = convert(document, dict[str, Any], str(path))
    keys = [key for key in _LISTS if key in table and not _is_entry(table[key])]
    if keys == ["mcp"]:
        return _entries(table["mcp"], path)
    if keys:
        table = convert(table[keys[0]], dict[str, Any], f"{path}: {keys[0]}")
    elif not any(map(_is_entry, table.values())):
        found = f"; it has {', '.join(map(repr, list(table)[:5]))}" if table else ""
        raise InputError(f"{path}: needs the key {_LISTS[0]!r}{found}")
    table.pop("$schema", None)
    if not 0 < len(table) <= MAX_SERVERS:
        raise InputError(f"{path}: names {len(table)} servers; it needs 1 to {MAX_SERVERS}")
    return table


def _is_entry(data: object) -> bool:
    keys = ("command", "url", "serverUrl", "httpUrl")
    return isinstance(data, dict) and any(isinstance(data.get(key), str) for key in keys)


def _entry(data: Any, place: str) -> _Entry:
    entry, known = convert(data, _Entry, place), _Entry.__struct_encode_fields__
    for key in data:
        if key not in known and get_close_matches(key.lower(), known, cutoff=0.8):
            raise InputError(f"{place}: {unknown_name('key', key, known)}")
    if not (entry.command or entry.url or entry.server_url or entry.http_url):
        raise InputError(f"{place}: needs a `command` or a `url`")
    return entry


def _server(entry: _Entry, folder: Path, secrets: set[str]) -> McpServer | str:
    here = ("workspaceFolder", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR")
    known = dict.fromkeys(here, str(folder)) | dict.fromkeys(("pathSeparator", "/"), os.sep)
    known |= {"workspaceFolderBasename": folder.name, "userHome": str(Path.home())}

    def value(variable: re.Match[str]) -> str:
        kind, name, default = variable.groups()
        if kind not in (None, "env"):
            raise LookupError(f"only its editor can fill in {variable[0]}; use a variable")
        if not kind and name in known:
            return known[name]
        if default is not None and not os.environ.get(name):
            return default
        if not re.fullmatch(r"\w+", name):  # a shell's own, such as ${PWD##*/}
            return variable[0]
        if name not in os.environ:
            raise LookupError(f"the variable {name} is not set")
        secrets.add(os.environ[name])
        return os.environ[name]

    def filled(word: object) -> str:
        return _VARIABLE.sub(value, word) if isinstance(word, str) else json.dumps(word)

    if entry.disabled or not entry.enabled:
        return "it is disabled"
    if not entry.command:
        return "it is a remote server, and tare stays off the network"
    if entry.env_file:
        return "tare reads no `envFile`; name its variables under `env`"
    try:
        argv = [filled(word) for word in (entry.command, *entry.args)]
        env = {name: filled(text) for name, text in entry.env.items() if text is not None}
        if entry.cwd:
            cwd = str(folder / os.path.expanduser(filled(entry.cwd)))  # noqa: PTH111
            argv = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', cwd, *argv]
    except LookupError as lack:
        return str(lack)
    return McpServer(argv[0], tuple(argv[1:]), env)
