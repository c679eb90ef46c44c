"""The tokens of one Harbor run: by request from its trajectory, or as its totals."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from tare.conversation import Usage
from tare.conversation.reported import Count


class ModelUsage(NamedTuple):
    model: str
    usage: Usage
    tier: str = ""
    """The tier of service, if that has a price of its own."""


class RunUsage(NamedTuple):
    """The tokens of one run: a line for each request, or else for each model."""

    lines: Sequence[ModelUsage]
    usage: Usage
    is_by_request: bool


class _Counts(msgspec.Struct):
    n_input_tokens: Count = None
    """All input tokens, the cached ones included."""
    n_cache_tokens: Count = None
    n_output_tokens: Count = None


class Tokens(_Counts):
    """Harbor's totals, which do not tell cache writes from plain input."""

    model_usage: dict[str, _Counts] | None = None


class _CacheCreation(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: Count = None


class _Extra(msgspec.Struct, gc=False):
    cache_creation_input_tokens: Count = None
    """Claude Code's name for cache writes."""
    cache_write_input_tokens: Count = None
    """Codex's name for cache writes."""
    cache_creation: _CacheCreation | None = None
    speed: str | None = None


class _Metrics(msgspec.Struct, gc=False):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    cached_tokens: Count = None
    extra: _Extra | None = None

    def usage(self) -> Usage:
        extra, read = self.extra or _Extra(), self.cached_tokens or 0
        written = extra.cache_creation_input_tokens or extra.cache_write_input_tokens or 0
        for_an_hour = extra.cache_creation.ephemeral_1h_input_tokens if extra.cache_creation else 0
        uncached = max(0, (self.prompt_tokens or 0) - read - written)
        output = self.completion_tokens or 0
        return Usage(uncached, written, read, output, min(written, for_an_hour or 0))


class _Step(msgspec.Struct, gc=False):
    model_name: str | None = None
    metrics: _Metrics | None = None
    is_copied_context: bool | None = None


class _Trajectory(msgspec.Struct):
    steps: list[_Step] = []
    subagent_trajectories: "list[_Trajectory] | None" = None

    def lines(self, model: str) -> Iterator[ModelUsage]:
        for step in self.steps:
            if (metrics := step.metrics) and not step.is_copied_context:
                is_fast = metrics.extra and metrics.extra.speed == "fast"
                yield ModelUsage(
                    step.model_name or model, metrics.usage(), "fast" if is_fast else ""
                )
        for subagent in self.subagent_trajectories or ():
            yield from subagent.lines(model)


_DECODER = msgspec.json.Decoder(_Trajectory)


def usage_by_request(trajectory: Path, model: str) -> RunUsage:
    """Read each request's tokens from a trajectory, if any. `model` is for steps that name none."""
    try:
        lines = list(_DECODER.decode(trajectory.read_bytes()).lines(model))
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        lines = []
    return _bill(lines, is_by_request=True)


def usage_by_totals(totals: Sequence[Tokens], model: str) -> RunUsage:
    lines = []
    for tokens in totals:
        for name, counts in (tokens.model_usage or {model: tokens}).items():
            read = counts.n_cache_tokens or 0
            uncached = max(0, (counts.n_input_tokens or 0) - read)
            lines.append(ModelUsage(name, Usage(uncached, 0, read, counts.n_output_tokens or 0)))
    return _bill(lines, is_by_request=False)


def _bill(lines: Sequence[ModelUsage], *, is_by_request: bool) -> RunUsage:
    # Claude Code notes its own error messages as replies of a made-up model, with no tokens.
    paid = [line for line in lines if line.usage.total]
    return RunUsage(paid, Usage.sum(line.usage for line in paid), is_by_request)
