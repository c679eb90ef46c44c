"""Keeping track of what a host puts before a conversation, and of when it changes that."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from tare.conversation import Request
from tare.conversation.record import BreakCause, FixedItem, ItemKind
from tare.counting.rough import rough_count
from tare.histories.readers.lines import decode

_SERVER = re.compile(r"mcp__([\w-]{1,128}?)(?:__|$)")
_ENTRY = re.compile(r"^- ([\w.:/@-]{1,128}?)(?=: | \(|$)", re.M)


class _Schema(msgspec.Struct, gc=False):
    name: object = None
    defer_loading: object = None


_SCHEMA = msgspec.json.Decoder(_Schema)


class FixedPrompt:
    """Follows the fixed prompt while a file is read, and notes its changes on each request."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, FixedItem]] = {"tools": {}, "system": {}}
        self._is_new = False
        self._settings: dict[BreakCause, object] = {}
        self._change: BreakCause | None = None
        self.invoked = ""
        """The slash command or skill that the next request follows."""
        self._uses: set[tuple[ItemKind, str]] = set()

    def put(self, group: str, items: Iterable[FixedItem], *, whole: bool = True) -> None:
        """Adds items to a group, or with `whole` replaces its items. Groups keep their order."""
        held = {} if whole else self._groups.get(group, {})
        self._groups[group] = held | {item.name: item for item in items}
        self._is_new = True

    def drop(self, group: str, names: Iterable[str]) -> None:
        for name in names:
            self._is_new |= bool(self._groups.get(group, {}).pop(name, None))

    def forget_listings(self) -> None:
        self._groups = {group: self._groups[group] for group in ("tools", "system")}
        self._is_new = True

    def set(self, subject: BreakCause, value: object) -> bool:
        """Notes a setting, and says whether its value is new. A change may break the cache."""
        earlier, self._settings[subject] = self._settings.get(subject), value
        if earlier not in (None, value):
            self.note(subject)
        return earlier != value

    def note(self, change: BreakCause) -> None:
        self._change = change if change is BreakCause.CUT else self._change or change

    def use(self, kind: ItemKind, name: str) -> None:
        self._uses.add((kind, name))

    def stamp(self, request: Request) -> None:
        """Writes on a request what has changed since the one before."""
        if self._is_new:
            request.fixed = tuple(x for group in self._groups.values() for x in group.values())
        request.change, self._change, self._is_new = self._change, None, False
        request.invoked, self.invoked = self.invoked, ""
        if self._uses:
            self.credit(request)

    def credit(self, request: Request) -> None:
        """Gives a request the uses that were noted since the last."""
        request.uses += tuple(self._uses)
        self._uses.clear()

    def take_back(self, request: Request) -> None:
        """Undoes `stamp`, so that the next request gets those changes."""
        self._is_new |= request.fixed is not None
        self._change = self._change or request.change
        self.invoked = self.invoked or request.invoked
        self._uses.update(request.uses)


def server_of(tool: str) -> str:
    found = _SERVER.match(tool)
    return found[1] if found else ""


def loaded_tools(schemas: Sequence[msgspec.Raw]) -> list[tuple[str, str]]:
    """Each schema with its tool's name. A deferred one is no part of the fixed prompt."""
    decoded = ((decode(_SCHEMA, raw), raw) for raw in schemas)
    return [
        (str(schema.name), bytes(raw).decode(errors="replace"))
        for schema, raw in decoded
        if not schema.defer_loading
    ]


def tool_items(schemas: Iterable[tuple[str, str]]) -> Iterator[FixedItem]:
    """The host's own tools as one item, and each MCP server's as another."""
    servers = Counter[str]()
    for tool, schema in schemas:
        servers[server_of(tool)] += rough_count(schema)
    for server, tokens in servers.items():
        yield FixedItem(ItemKind.SERVER if server else ItemKind.TOOLS, server, tokens)


def entries(listing: str, names: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    """Each `- name: ...` of a list, with its text. Given `names`, no other begins an entry."""
    starts = [x for x in _ENTRY.finditer(listing) if not names or x[1] in names]
    ends = [*(x.start() for x in starts[1:]), len(listing)]
    return ((x[1], listing[x.start() : end]) for x, end in zip(starts, ends, strict=False))
