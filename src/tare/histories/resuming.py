"""Sessions that were resumed into a new file, which holds none of the earlier requests."""

from collections.abc import Sequence

from tare.conversation import Conversation


def link_resumed(conversations: Sequence[Conversation]) -> None:
    """Gives each such conversation the requests that came before its first."""
    ending_in = {row: x for x in conversations for row in x.last_rows}
    for conversation in conversations:
        earlier = ending_in.get(conversation.parent_row or "")
        if earlier and earlier is not conversation and not conversation.subagent:
            conversation.resumed = earlier.requests
