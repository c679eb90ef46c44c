"""How each host switches off a skill, an agent or an MCP server. The tests try each on the host."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from tare.audit.actions.remedies import (
    CLAUDE_CODE,
    CODEX,
    CONFIG_FILE,
    SETTINGS_FILE,
    claude_code_setting,
)
from tare.audit.actions.result import Remedy
from tare.conversation.record import FixedItem, ItemKind

_BRIEF = "in the report, ready to paste"
_DEARER_WITHOUT = frozenset({"workflow-authoring"})
"""Without this skill, Claude Code puts its whole text in a tool, at 4,150 tokens more."""


def is_optional(host: str, item: FixedItem) -> bool:
    """Whether an item may go. The user's own and the bundled skills may, but no other built-in."""
    if not item.built_in:
        return True
    has_switch = host in (CLAUDE_CODE, CODEX) and item.name not in _DEARER_WITHOUT
    return item.kind is ItemKind.SKILL and has_switch


def has_switch(host: str, item: FixedItem, used: Collection[str]) -> bool:
    """Whether the host can switch the item off.

    Claude Code has no switch for one skill of a plugin, which stays if any of it is `used`.
    """
    if host != CLAUDE_CODE:
        return host == CODEX
    if item.kind is not ItemKind.SKILL or not (plugin := plugin_of(item.name)):
        return True
    servers = f"plugin_{re.sub(r'[^A-Za-z0-9_-]', '_', plugin)}_"
    return not any(name.startswith((f"{plugin}:", servers)) for name in used)


def plugin_of(skill: str) -> str:
    """Names a skill's plugin, if it has one. Such a skill is called PLUGIN:NAME."""
    return skill.partition(":")[0] if ":" in skill else ""


def switch_off(host: str, items: Sequence[FixedItem], one_project: bool) -> tuple[Remedy, ...]:
    if host == CODEX:
        return (_off_in_codex(items, one_project),)
    return tuple(_off_in_claude_code(items, one_project))


def _off_in_claude_code(items: Sequence[FixedItem], one_project: bool) -> Iterator[Remedy]:
    skills = [x.name for x in items if x.kind is ItemKind.SKILL]
    servers = [x for x in items if x.kind is ItemKind.SERVER]
    # A rule against a server's tools would leave its instructions in the prompt.
    denied = [f"Agent({x.name})" for x in items if x.kind is ItemKind.AGENT]
    denied += [f"mcp__{x.name}" for x in servers if not x.label]
    settings = {
        "deniedMcpServers": [{"serverName": x.label} for x in servers if x.label],
        "permissions": denied and {"deny": denied},
        "skillOverrides": {x: "user-invocable-only" for x in skills if not plugin_of(x)},
    }
    if wanted := {key: value for key, value in settings.items() if value}:
        file = "the project's .claude/settings.local.json" if one_project else SETTINGS_FILE
        still = " You can still call a skill by /NAME." if "skillOverrides" in wanted else ""
        yield claude_code_setting(_BRIEF, f"Merge this into {file}.{still}", wanted)
    if plugins := sorted({plugin_of(x) for x in skills} - {""}):
        command = "claude plugin disable --scope local" if one_project else "claude plugin disable"
        paste = "\n".join(f"{command} {shlex.quote(x)}" for x in plugins)
        text = "A plugin's skills go only with the whole plugin. Unless you need its hooks:"
        yield Remedy(CLAUDE_CODE, _BRIEF, text, paste, "sh")


def _off_in_codex(items: Sequence[FixedItem], one_project: bool) -> Remedy:
    tables = [
        f"[[skills.config]]\nname = {json.dumps(x.name)}"
        if x.kind is ItemKind.SKILL
        else f"[mcp_servers.{x.name}]"
        for x in items
    ]
    unless = "Unless another project needs them, add" if one_project else "Add"
    text = f"{unless} this to {CONFIG_FILE}."
    if any(x.kind is ItemKind.SERVER for x in items):
        text += " A server has its table there already: add only the line."
    paste = "\n\n".join(f"{x}\nenabled = false" for x in tables)
    return Remedy(CODEX, _BRIEF, text, paste, "toml")
