"""The rows of a Codex rollout, as far as the audit reads them."""

import msgspec

from tare.conversation.reported import InclusiveCounts
from tare.histories.readers.base import NOTHING

ROW_TYPES = frozenset(
    {
        "compacted",
        "dynamic_tools_updated",
        "event_msg",
        "inter_agent_communication",
        "inter_agent_communication_metadata",
        "realtime_item",
        "response_item",
        "security_risk_score",
        "session_meta",
        "token_usage_record",
        "turn_context",
        "world_state",
    }
)
CALLS = frozenset({"custom_tool_call", "function_call", "local_shell_call", "tool_search_call"})
RESULTS = frozenset({"custom_tool_call_output", "function_call_output", "tool_search_output"})
ITEM_TYPES = {
    *CALLS,
    *RESULTS,
    "additional_tools",
    "agent_message",
    "compaction",
    "compaction_summary",
    "compaction_trigger",
    "configuration_update",
    "context_compaction",
    "ghost_snapshot",
    "image_generation_call",
    "message",
    "reasoning",
    "web_search_call",
}


class Info(msgspec.Struct, gc=False):
    last_token_usage: InclusiveCounts | None = None
    total_token_usage: InclusiveCounts | None = None


class ThreadSettings(msgspec.Struct, gc=False):
    service_tier: str | None = None


class Completed(msgspec.Struct, gc=False):
    """An item that Codex showed to the user, such as a command that it ran."""

    type: object = None
    command: object = None
    server: object = None


class Payload(msgspec.Struct, gc=False):
    """The fields of every kind of payload. One name can hold different things in each."""

    type: str | None = None
    id: object = None
    forked_from_id: str | None = None
    source: object = None
    cwd: object = None
    model: str | None = None
    effort: object = None
    base_instructions: object = None
    info: Info | None = None
    usage: InclusiveCounts | None = None
    thread_id: object = None
    response_id: str | None = None
    compaction_response_id: str | None = None
    item: msgspec.Raw = NOTHING
    thread_settings: ThreadSettings | None = None
    role: str | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: msgspec.Raw = NOTHING
    input: msgspec.Raw = NOTHING
    action: msgspec.Raw = NOTHING
    content: msgspec.Raw = NOTHING
    summary: msgspec.Raw = NOTHING
    output: msgspec.Raw = NOTHING
    tools: msgspec.Raw = NOTHING


class RolloutRow(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: object = None
    payload: Payload = msgspec.field(default_factory=Payload)


class RolloutText(msgspec.Struct, gc=False):
    type: str | None = None
    text: str | None = None
    content: object = None


ROW = msgspec.json.Decoder(RolloutRow, strict=False)
CONTENT: msgspec.json.Decoder[str | RolloutText | list[RolloutText] | None] = msgspec.json.Decoder(
    str | RolloutText | list[RolloutText] | None
)
COMPLETED: msgspec.json.Decoder[Completed | None] = msgspec.json.Decoder(Completed | None)
