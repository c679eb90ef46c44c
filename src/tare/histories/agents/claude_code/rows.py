"""The rows of a Claude Code transcript, as far as the audit reads them."""

import msgspec

from tare.conversation.reported import AnthropicCounts, Count
from tare.histories.readers.base import NOTHING

ROW_TYPES = frozenset(
    """
    assistant attachment progress system user
    agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route
    api-request-shape atis-latch attribution-snapshot bridge-session call-started
    content-replacement cost-state custom-title file-history-delta file-history-snapshot
    last-prompt mode permission-mode pr-link queue-operation speculation-accept summary tag
    task-summary tools-used worktree-state continued-in fork-context-ref observer-ref
    """.split()  # noqa: SIM905
)


class StopDetails(msgspec.Struct, gc=False):
    category: str | None = None


class ModelTotal(msgspec.Struct, gc=False, rename="camel"):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0


class SessionMessage(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: AnthropicCounts | None = None
    stop_reason: str | None = None
    stop_details: StopDetails | None = None
    diagnostics: object = None
    content: msgspec.Raw = NOTHING


class SessionRow(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    message: SessionMessage | str | None = None
    request_id: str | None = None
    session_id: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    timestamp: object = None
    cwd: str | None = None
    attachment: msgspec.Raw = NOTHING
    rendered: msgspec.Raw = NOTHING
    """The attachment as the model saw it, in newer releases."""
    data: "ProgressData | str | list[object] | None" = None
    hook_infos: msgspec.Raw = NOTHING
    version: object = None
    effort: object = None
    id: object = None
    request_ref: str | None = None
    """The `id` of the `api-request` row that a reply answers."""
    shape_hash: str | None = None
    shape: msgspec.Raw = NOTHING
    model_usage: dict[str, ModelTotal] | None = None
    total_cost: float | None = msgspec.field(default=None, name="totalCostUSD")


class ProgressData(msgspec.Struct, gc=False, rename="camel"):
    """What a `progress` row holds: a hook's command, or a copy of a subagent's row."""

    message: SessionRow | str | None = None
    agent_id: str | None = None
    command: str | None = None


class SessionBlock(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: msgspec.Raw = NOTHING
    id: str = ""
    name: str = ""
    input: msgspec.Raw = NOTHING
    tool_use_id: str = ""
    content: object = None


class HookRun(msgspec.Struct, gc=False):
    command: object = None


ROW = msgspec.json.Decoder(SessionRow, strict=False)
WORDS: msgspec.json.Decoder[str | None] = msgspec.json.Decoder(str | None)
CONTENT: msgspec.json.Decoder[str | list[SessionBlock] | None] = msgspec.json.Decoder(
    str | list[SessionBlock] | None
)
OBJECT: msgspec.json.Decoder[dict[str, object] | None] = msgspec.json.Decoder(
    dict[str, object] | None
)
HOOKS: msgspec.json.Decoder[list[HookRun] | None] = msgspec.json.Decoder(list[HookRun] | None)
