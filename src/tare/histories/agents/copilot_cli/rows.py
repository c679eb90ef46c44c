"""The events of a Copilot CLI session, as far as the audit reads them."""

import msgspec

from tare.conversation import Usage
from tare.conversation.cache import HOUR
from tare.conversation.reported import Count
from tare.histories.readers.base import NOTHING
from tare.histories.readers.lines import Unreadable
from tare.histories.readers.lump_sums import usage_from_context


class Accounting(msgspec.Struct, gc=False, rename="camel"):
    usage_id: str | None = None


class Counts(msgspec.Struct, gc=False, rename="camel"):
    input_tokens: Count = None
    """Includes both caches."""
    output_tokens: Count = None
    """Includes reasoning."""
    cache_read_tokens: Count = None
    cache_write_tokens: Count = None
    cache_ttl_seconds: float | None = None
    request_count: Count = None
    """Of a compaction, which may take several."""
    model: str | None = None
    interaction_type: str | None = None
    reasoning_effort: object = None
    tool_token_count: Count = None
    duration: float | None = None
    """In milliseconds."""
    api_call_id: str | None = None
    accounting: Accounting | None = None

    def usage(self) -> Usage:
        context, output = self.input_tokens, self.output_tokens
        read, written = self.cache_read_tokens, self.cache_write_tokens
        if context is None or read is None or written is None or output is None:
            raise Unreadable("a usage record that lacks a count")
        usage = usage_from_context(context, read, written, output)
        if (self.cache_ttl_seconds or 0) < HOUR:
            return usage
        return msgspec.structs.replace(usage, cache_write_1h=usage.cache_write)


class RequestCount(msgspec.Struct, gc=False):
    count: Count = 0


class ModelTotal(msgspec.Struct, gc=False):
    usage: Counts
    requests: RequestCount = msgspec.field(default_factory=RequestCount)


class ToolRequest(msgspec.Struct, gc=False, rename="camel"):
    tool_call_id: str = ""
    name: str = ""
    arguments: msgspec.Raw = NOTHING
    mcp_server_name: str | None = None


class ToolResult(msgspec.Struct, gc=False):
    content: object = None
    message: object = None


class EventData(msgspec.Struct, gc=False, rename="camel"):
    """The fields of every kind of event. Those that most audits leave unread stay raw."""

    usage: Counts | None = None
    session_id: object = None
    version: object = None
    context: object = None
    model: object = None
    new_model: object = None
    selected_model: object = None
    parent_tool_call_id: object = None
    output_tokens: Count = None
    api_call_id: object = None
    content: msgspec.Raw = NOTHING
    transformed_content: msgspec.Raw = NOTHING
    reasoning_text: msgspec.Raw = NOTHING
    tool_requests: msgspec.Raw = NOTHING
    tool_call_id: object = None
    result: msgspec.Raw = NOTHING
    error: msgspec.Raw = NOTHING
    success: object = None
    summary_content: object = None
    compaction_tokens_used: Counts | None = None
    model_metrics: dict[str, ModelTotal] | None = None


class Event(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    timestamp: object = None
    agent_id: str | None = None
    data: EventData = msgspec.field(default_factory=EventData)


EVENT = msgspec.json.Decoder(Event, strict=False)
TOOL_REQUESTS: msgspec.json.Decoder[list[ToolRequest] | None] = msgspec.json.Decoder(
    list[ToolRequest] | None
)
TOOL_RESULT: msgspec.json.Decoder[ToolResult | str | None] = msgspec.json.Decoder(
    ToolResult | str | None
)
