"""`saver.toml`: what it may hold."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tare.errors import InputError, unknown_name
from tare.inputs import read_toml
from tare.savers.interface import ROLES, Role
from tare.savers.placeholders import names_in, texts_in

Command = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=3600)]

MAX_NAME_LENGTH = 40
_EVERYWHERE = ("folder", "repository", "scratch", "environment")
_TABLE_ROLES: dict[str, Role] = {
    "rewriter": "rewriter",
    "filter": "rewriter",
    "router": "router",
    "proxy": "proxy",
}


class _Strict(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class RewriterTable(_Strict, frozen=True, kw_only=True):
    command: Command
    rewrites: tuple[int, ...] = (0,)
    """The exit statuses with which it prints a new command."""
    leaves: tuple[int, ...] = (1,)
    """The statuses with which it leaves the command alone. Any other status is a crash."""
    follow_up: str | None = None
    timeout: Seconds = 10


class FilterTable(_Strict, frozen=True, kw_only=True):
    command: Command
    match: str = ""


class CallTable(_Strict, frozen=True, kw_only=True):
    tool: Annotated[str, msgspec.Meta(min_length=1)]
    arguments: dict[str, Any] = {}


class RouterTable(_Strict, frozen=True, kw_only=True):
    command: Command
    invoke: CallTable
    look_up: CallTable | None = None


class ProxyTable(_Strict, frozen=True, kw_only=True):
    command: Command
    env: dict[str, str] = {}
    """Variables that hold `{port}` or `{upstream}`."""
    timeout: Seconds = 30
    """The seconds that it has to open its port, and to answer each request."""
    offers_more: str | None = None
    """Finds the words with which a cut result says how to get the rest."""


class Manifest(_Strict, frozen=True, kw_only=True):
    """The keys of `saver.toml`, which docs/savers.md describes."""

    name: str = ""
    role: str = ""
    priority: int = 0
    default: bool = False
    program: str = ""
    package: str = ""
    prefer_path: bool = False
    origin: str = ""
    install: str = ""
    version_flag: str = ""
    instructions: str = ""
    caveat: str = ""
    strategies: tuple[str, ...] = ()
    env: dict[str, str] = {}
    rewriter: RewriterTable | None = None
    filter: FilterTable | None = None
    router: RouterTable | None = None
    proxy: ProxyTable | None = None

    @property
    def tables(self) -> dict[str, RewriterTable | FilterTable | RouterTable | ProxyTable]:
        return {name: table for name in _TABLE_ROLES if (table := getattr(self, name))}

    @property
    def implied_role(self) -> Role:
        return next((_TABLE_ROLES[name] for name in self.tables), "instructions")


def read_manifest(path: Path, *, has_code: bool) -> tuple[Manifest, Role]:
    manifest = read_toml(path, Manifest)
    for place, cause in _faults(manifest, has_code):
        raise InputError(": ".join(filter(None, (str(path), place, cause))))
    return manifest, next((x for x in ROLES if x == manifest.role), manifest.implied_role)


def _faults(manifest: Manifest, has_code: bool) -> Iterator[tuple[str, str]]:
    """Each thing that is wrong with a manifest, as the key and the cause."""
    tables = manifest.tables
    if len(tables) > 1:
        yield "", f"[{'] and ['.join(tables)}] cannot share a file; write a saver for each"
    if not tables and not has_code and not manifest.instructions.strip():
        kinds = "a [rewriter], [filter], [router] or [proxy] table"
        yield "", f"needs {kinds}, `instructions`, or a saver.py beside it"
    if not tables and has_code and not manifest.role:
        yield "role", f"is missing; choose from: {', '.join(ROLES)}"
    if manifest.role and manifest.role not in ROLES:
        yield "role", unknown_name("role", manifest.role, ROLES)
    if (tables or not has_code) and manifest.role not in ("", manifest.implied_role):
        has = f"a [{next(iter(tables))}] table" if tables else "no table and no saver.py"
        yield "role", f"a saver with {has} has the role {manifest.implied_role!r}"
    if has_code and (manifest.proxy or manifest.role == "proxy"):
        yield "", "a proxy is a [proxy] table alone; rename the saver.py beside it"
    if manifest.strategies and not has_code:
        yield "strategies", "only a saver.py can tell them apart; write a saver for each"
    if len(set(manifest.strategies) - {""}) < len(manifest.strategies):
        yield "strategies", "each needs a name of its own"
    if not re.fullmatch(rf"[\w-]{{0,{MAX_NAME_LENGTH}}}", manifest.name, re.ASCII):
        yield "name", f"may hold only a-z, A-Z, 0-9, - and _, and at most {MAX_NAME_LENGTH} of them"
    if manifest.program and not re.fullmatch(r"\w[\w.+-]*", manifest.program):
        yield "program", "must be a command's name, without a folder or arguments"
    for name in (*manifest.env, *(manifest.proxy.env if manifest.proxy else ())):
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield "env", f"{name!r} is not a variable's name"
    yield from _text_faults("env", manifest.env)
    for name, table in tables.items():
        if not table.command[0].strip():
            yield f"{name}.command", "its first word, the program, is empty"
        yield from _text_faults(f"{name}.command[0]", table.command[0])
    yield from _text_faults("version_flag", manifest.version_flag)
    if rewriter := manifest.rewriter:
        yield from _text_faults("rewriter.command", rewriter.command, "command")
        yield from _pattern_faults("rewriter.follow_up", rewriter.follow_up)
    if manifest.proxy:
        yield from _pattern_faults("proxy.offers_more", manifest.proxy.offers_more)
    if output_filter := manifest.filter:
        yield from _text_faults("filter.command", output_filter.command, "command")
        yield from _pattern_faults("filter.match", output_filter.match)
    if router := manifest.router:
        yield from _router_faults(router)
    if proxy := manifest.proxy:
        yield from _text_faults("proxy.command", proxy.command, "port", "upstream")
        yield from _text_faults("proxy.env", proxy.env, "port", "upstream")
        for name in sorted({"port", "upstream"} - names_in([proxy.command, proxy.env])):
            yield "proxy", f"needs {{{name}}} in its `command` or its `env`"


def _router_faults(router: RouterTable) -> Iterator[tuple[str, str]]:
    yield from _text_faults("router.command", router.command, "launch", "config", "server")
    used = names_in(router.command)
    if "launch" not in used and ("config" not in used or "server" in used):
        yield "router.command", "needs {launch}, or else {config} without {server}"
    for name, call in (("look_up", router.look_up), ("invoke", router.invoke)):
        parts = [call.tool, call.arguments] if call else []
        yield from _text_faults(f"router.{name}", parts, "server", "tool", "arguments", "keywords")
        try:
            json.dumps(parts, allow_nan=False)
        except (TypeError, ValueError):
            yield f"router.{name}.arguments", "JSON has no dates, `nan` or `inf`; quote the value"


def _text_faults(place: str, value: object, *allowed: str) -> Iterator[tuple[str, str]]:
    if any("\0" in text for text in texts_in(value)):
        yield place, "holds a NUL character"
    for name in sorted(names_in(value)):
        if name not in (*allowed, *_EVERYWHERE):
            cause = unknown_name("placeholder", name, (*allowed, *_EVERYWHERE))
            yield place, f"{cause} (for the text itself, double the braces)"


def _pattern_faults(place: str, pattern: str | None) -> Iterator[tuple[str, str]]:
    try:
        re.compile(pattern or "")
    except (re.error, OverflowError, RecursionError) as error:
        yield place, f"not a regular expression: {error}"
