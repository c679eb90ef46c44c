"""Claude Code's fixed prompt: `api-request-shape` rows, and the attachments that list things."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import PureWindowsPath

import msgspec

from tare.conversation.record import BreakCause, FixedItem, ItemKind
from tare.counting.rough import rough_count
from tare.histories.agents.claude_code import rows
from tare.histories.readers.base import NOTHING, Context, all_strings, safe_name
from tare.histories.readers.fixed_prompt import entries, loaded_tools, server_of, tool_items
from tare.histories.readers.lines import ANY, decode

BUNDLED_SKILLS = frozenset(
    """
    batch claude-api claude-in-chrome code-review dataviz debug fewer-permission-prompts init
    keybindings-help loop plugin-authoring review run schedule security-review simplify
    update-config verify workflow-authoring
    """.split()  # noqa: SIM905
)
"""The skills that come with Claude Code. A transcript does not tell them from the user's."""
_BUNDLED_AGENTS = frozenset(
    {"Explore", "Plan", "claude-code-guide", "general-purpose", "statusline-setup"}
)
_NAMING_ARGUMENTS = {
    "Skill": (ItemKind.SKILL, "skill"),
    **dict.fromkeys(("Agent", "Task"), (ItemKind.AGENT, "subagent_type")),
    **dict.fromkeys(("ListMcpResourcesTool", "ReadMcpResourceTool"), (ItemKind.SERVER, "server")),
}
_COMMAND = re.compile(r"<command-name>/?([^<\s]+)")
_MISS_REASONS = {
    "model_changed": BreakCause.MODEL,
    "system_changed": BreakCause.PROMPT,
    "tools_changed": BreakCause.TOOLS,
    "messages_changed": BreakCause.MESSAGES,
}
"""Anthropic's two other reasons only say that it could not compare the requests."""
_LABEL = re.compile(r"[\w .:@-]{1,128}")


class _Shape(msgspec.Struct, gc=False):
    system: msgspec.Raw = NOTHING
    tools: list[msgspec.Raw] = []


_SHAPE: msgspec.json.Decoder[_Shape | None] = msgspec.json.Decoder(_Shape | None)


class PromptTracker:
    """Follows one file's rows, to learn each request's fixed prompt and any rewind."""

    def __init__(self) -> None:
        self._shapes: dict[object, tuple[int, list[FixedItem], int, FixedItem]] = {}
        self._shape_of: dict[str, str | None] = {}
        self._last: object = None
        self._turn_of: dict[str | None, int] = {}

    def request(self, row: rows.SessionRow) -> None:
        if row.type == "api-request":
            self._shape_of[str(row.id)] = row.shape_hash
        elif shape := decode(_SHAPE, row.shape):
            tools = loaded_tools(shape.tools)
            system = "".join(all_strings(decode(ANY, shape.system)))
            self._shapes[row.shape_hash] = (
                hash(tuple(tools)),
                list(tool_items(tools)),
                hash(system),
                FixedItem(ItemKind.PROMPT, "", rough_count(system)),
            )

    def before_reply(self, context: Context, row: rows.SessionRow) -> None:
        fixed = context.fixed
        if row.request_ref and (shape := self._shapes.get(self._shape_of.get(row.request_ref))):
            tools_key, tools, system_key, system = shape
            if fixed.set(BreakCause.TOOLS, tools_key):
                fixed.put("tools", tools)
            if fixed.set(BreakCause.PROMPT, system_key):
                fixed.put("system", [system])
        if self._last != (now := (context, row.effort, row.version)):
            self._last = now
            fixed.set(BreakCause.EFFORT, row.effort)
            fixed.set(BreakCause.VERSION, row.version)

    def place(self, context: Context, row: rows.SessionRow) -> None:
        """Notes which turn a row is in. One that follows on from an earlier turn is a rewind."""
        turn = len(context.conversation.requests)
        if row.subtype == "microcompact_boundary" or (
            row.type == "user" and self._turn_of.get(row.parent_uuid, turn) < turn
        ):
            context.fixed.note(BreakCause.CUT)
        if not turn and row.parent_uuid and row.parent_uuid not in self._turn_of:
            context.conversation.parent_row = context.conversation.parent_row or row.parent_uuid
        if row.uuid:
            self._turn_of[row.uuid] = turn

    def last_rows(self, context: Context) -> list[str]:
        """Gives the ids of the last turn's rows, or none if a compaction left no cache."""
        turn = len(context.conversation.requests)
        rows = takewhile(lambda x: self._turn_of[x] == turn, reversed(self._turn_of))
        return [] if context.compacted else [row for row in rows if row]


def miss_reason(diagnostics: object) -> BreakCause | None:
    match diagnostics:
        case {"cache_miss_reason": {"type": str(reason)}}:
            return _MISS_REASONS.get(reason)
    return None


def note_call(context: Context, block: rows.SessionBlock) -> None:
    if block.name.startswith("mcp__"):
        context.fixed.use(ItemKind.SERVER, server_of(block.name))
    elif naming := _NAMING_ARGUMENTS.get(block.name):
        kind, key = naming
        value = str((decode(rows.OBJECT, block.input) or {}).get(key)).removeprefix("/")
        context.fixed.use(kind, _wire_name(value) if kind is ItemKind.SERVER else value)
        if kind is ItemKind.SKILL and (skill := safe_name(value, "")):
            context.fixed.invoked = f"/{skill}"
    else:
        return
    context.fixed.credit(context.conversation.requests[-1])


def note_prompt(context: Context, text: str) -> None:
    for command in _COMMAND.findall(text):
        server = server_of(command)
        context.fixed.use(ItemKind.SERVER if server else ItemKind.SKILL, server or command)
        if text.startswith("<command-") and safe_name(command, ""):  # and not a quotation of one
            context.fixed.invoked = f"/{command}"


def note_attachment(context: Context, fields: Mapping[str, object], rendered: object) -> None:
    fixed, kind = context.fixed, str(fields.get("type"))
    items = list(_items(kind, fields))
    if kind == "deferred_tools_delta":  # it changes tool by tool
        for tool in all_strings(fields.get("addedNames")):
            if server := server_of(tool):
                items.append(FixedItem(ItemKind.SERVER, server, rough_count(f"{tool}\n")))
                fixed.put(tool, items[-1:])
        for tool in all_strings(fields.get("removedNames")):
            fixed.drop(tool, [server_of(tool)])
    elif items or "removedTypes" in fields or "removedNames" in fields:
        fixed.put(kind, items, whole=fields.get("isInitial") is True)
        fixed.drop(kind, all_strings(fields.get("removedTypes")))
        fixed.drop(kind, map(_wire_name, all_strings(fields.get("removedNames"))))
    if not context.conversation.requests:
        rest = sum(map(rough_count, all_strings(rendered))) - sum(item.tokens for item in items)
        if rest > 0:
            fixed.put(f"rest of {kind}", [FixedItem(ItemKind.OTHER, "", rest)])


def _items(kind: str, fields: Mapping[str, object]) -> Iterator[FixedItem]:
    match kind, fields:
        case "skill_listing", {"content": str(listing)}:
            for skill, text in entries(listing, all_strings(fields.get("names"))):
                yield FixedItem(ItemKind.SKILL, skill, rough_count(text), skill in BUNDLED_SKILLS)
        case "agent_listing_delta", _:
            own = (
                all_strings(fields["builtInTypes"]) if "builtInTypes" in fields else _BUNDLED_AGENTS
            )
            for agent, line in _pairs(fields, "addedTypes", "addedLines"):
                yield FixedItem(
                    ItemKind.AGENT, safe_name(agent, "unnamed"), rough_count(line), agent in own
                )
        case "mcp_instructions_delta", _:
            for server, text in _pairs(fields, "addedNames", "addedBlocks"):
                label = server if _LABEL.fullmatch(server) else ""
                yield FixedItem(ItemKind.SERVER, _wire_name(server), rough_count(text), label=label)
        case "instructions", {"files": list(files)}:
            sizes: dict[str, int] = {}
            for file in files:
                match file:
                    case {"path": str(path), "type": str(scope), "content": str(text)}:
                        file_name = safe_name(PureWindowsPath(path).name, "file")
                        title = f"{file_name} ({safe_name(scope, '?')})"
                        sizes[title] = sizes.get(title, 0) + rough_count(text)
            yield from (FixedItem(ItemKind.INSTRUCTIONS, *entry) for entry in sizes.items())


def _pairs(fields: Mapping[str, object], names: str, texts: str) -> Iterator[tuple[str, str]]:
    return zip(all_strings(fields.get(names)), all_strings(fields.get(texts)), strict=False)


def _wire_name(server: str) -> str:
    """Spells a server's name as it stands in its tools' names."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)
