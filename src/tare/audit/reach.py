"""What each kind of saver can touch at all, and the signs that one was already in use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from tare.conversation import Conversation, Kind, Source
from tare.conversation.families import CODE_READERS, SEVERAL

OTHER_SAVERS = {"lean-ctx": "lean-ctx", "mcp-compressor": "get-tool-schema"}
"""Savers that the audit does not weigh but can recognise, each by a name that it leaves."""
_CODE_FAMILIES = CODE_READERS | {"git grep", "git ls-files", SEVERAL}


@cache
def reaches(role: str, source: Source, schemas_in_prompt: bool) -> bool:
    """`schemas_in_prompt`: the fixed prompt holds MCP schemas, of a size that is not recorded."""
    kind = source.kind
    if role == "rewriter":
        return kind is Kind.SHELL
    if role == "sandbox":
        return kind in (Kind.SHELL, Kind.CODE, Kind.WEB)
    if role == "graph":
        return kind is Kind.CODE or source.family in _CODE_FAMILIES
    return kind in (Kind.MCP, Kind.MCP_LISTING) or (kind is Kind.FIXED and schemas_in_prompt)


def has_schemas_in_prompt(conversation: Conversation) -> bool:
    loads_all = not conversation.defers_schemas
    return loads_all and any(name.startswith("mcp__") for name in conversation.names)


def savers_in_use(conversations: Sequence[Conversation], savers: Iterable[str]) -> list[set[str]]:
    """For each conversation, the savers that it or another of its session shows."""
    signs = {**OTHER_SAVERS, **{saver: saver for saver in savers}}

    @cache
    def shown_by(name: str) -> list[str]:
        spelled = f"-{re.sub('[^a-z0-9]+', '-', name.lower())}-"
        return [saver for saver, sign in signs.items() if f"-{sign}-" in spelled]

    sessions: defaultdict[str, set[str]] = defaultdict(set)
    for conversation in conversations:
        shown = sessions[conversation.id or conversation.path]
        shown.update(saver for name in conversation.names for saver in shown_by(name))
    return [sessions[conversation.id or conversation.path] for conversation in conversations]
