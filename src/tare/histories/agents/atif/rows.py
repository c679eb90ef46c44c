"""An ATIF trajectory, as far as the audit reads it."""

from typing import Literal

import msgspec

from tare.conversation.reported import Count
from tare.histories.readers.base import NOTHING


class CacheWrites(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class ExtraCounts(msgspec.Struct, gc=False):
    """ATIF has no field for cache writes, so each agent's converter has its own name for them."""

    cache_creation_input_tokens: Count = None
    cache_write_input_tokens: Count = None
    cache_write_tokens: Count = None
    total_cache_creation_input_tokens: Count = None
    total_cache_write_input_tokens: Count = None
    cache_creation: CacheWrites | None = None
    reasoning_tokens: Count = 0

    @property
    def cache_write(self) -> int | None:
        counts = (
            self.cache_creation_input_tokens,
            self.cache_write_input_tokens,
            self.cache_write_tokens,
            self.total_cache_creation_input_tokens,
            self.total_cache_write_input_tokens,
        )
        return next((x for x in counts if x is not None), None)


class Metrics(msgspec.Struct, gc=False):
    prompt_tokens: Count = None
    """Includes both caches."""
    completion_tokens: Count = None
    cached_tokens: Count = None
    extra: ExtraCounts | None = None


class FinalMetrics(msgspec.Struct, gc=False):
    total_prompt_tokens: Count = None
    total_completion_tokens: Count = None
    total_cached_tokens: Count = None
    total_cost_usd: float | None = None
    extra: ExtraCounts | None = None

    def as_metrics(self) -> Metrics:
        counts = self.total_prompt_tokens, self.total_completion_tokens, self.total_cached_tokens
        return Metrics(*counts, self.extra)


class ToolCall(msgspec.Struct, gc=False):
    tool_call_id: str = ""
    function_name: str = ""
    arguments: msgspec.Raw = NOTHING


class Result(msgspec.Struct, gc=False):
    source_call_id: str | None = None
    content: msgspec.Raw = NOTHING
    subagent_trajectory_ref: object = None


class Observation(msgspec.Struct, gc=False):
    results: list[Result] = []


class StepExtra(msgspec.Struct, gc=False):
    is_sidechain: object = None
    agent_id: object = None
    cwd: object = None
    context_management: object = None
    pi_event_type: object = None


class Step(msgspec.Struct, gc=False):
    source: Literal["system", "user", "agent"]
    timestamp: object = None
    model_name: str | None = None
    reasoning_effort: object = None
    message: msgspec.Raw = NOTHING
    reasoning_content: msgspec.Raw = NOTHING
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    is_copied_context: bool | None = None
    llm_call_count: Count = None
    extra: StepExtra | None = None


class AgentInfo(msgspec.Struct, gc=False):
    name: str = ""
    model_name: str | None = None


class Trajectory(msgspec.Struct, gc=False):
    schema_version: str = ""
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: AgentInfo | None = None
    steps: list[msgspec.Raw] | None = None
    final_metrics: FinalMetrics | None = None
    continued_trajectory_ref: object = None
    subagent_trajectories: "list[Trajectory] | None" = None


TRAJECTORY = msgspec.json.Decoder(Trajectory, strict=False)
STEP = msgspec.json.Decoder(Step, strict=False)
