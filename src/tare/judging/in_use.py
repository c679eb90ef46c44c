"""What a history shows to have been installed already."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from tare.conversation import Conversation
from tare.savers import bundled

_SIGNS = {"lean-ctx": "lean-ctx", "mcp-compressor": "get-tool-schema"}
"""The word in a transcript that shows a saver in use, where that is not a bundled one's name.

The user's own savers are never looked for, since one may be called `cat`.
"""


def has_schemas_in_prompt(conversation: Conversation) -> bool:
    loads_all = not conversation.defers_schemas
    return loads_all and any(name.startswith("mcp__") for name in conversation.names)


def savers_in_use(conversations: Sequence[Conversation]) -> list[set[str]]:
    """For each conversation, the savers that it or another of its session shows."""
    signs = {saver.name: saver.name for saver in bundled()} | _SIGNS

    @cache
    def shown_by(name: str) -> list[str]:
        spelled = f"-{re.sub('[^a-z0-9]+', '-', name.lower())}-"
        return [saver for saver, sign in signs.items() if f"-{sign}-" in spelled]

    sessions: defaultdict[str, set[str]] = defaultdict(set)
    for conversation in conversations:
        shown = sessions[conversation.id or conversation.path]
        shown.update(saver for name in conversation.names for saver in shown_by(name))
    return [sessions[conversation.id or conversation.path] for conversation in conversations]
