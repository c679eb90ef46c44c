"""The part of an audit's result that says what to change. Unknown is None, and never zero."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from tare.conversation.record import ItemKind

ActionId = Literal[
    "cache-expired", "cache-lost", "cache-off", "unused-context", "long-context", "subagent-model"
]
UNRECORDED = "not recorded"
TOPICS: dict[ActionId, str] = {
    "cache-expired": "Cache that expired",
    "cache-lost": "Cache lost with no pause",
    "cache-off": "Caching switched off",
    "unused-context": "Unused skills, agents and MCP servers",
    "long-context": "Context above 100,000 tokens",
    "subagent-model": "Subagents on a large model",
}


class Remedy(msgspec.Struct, frozen=True):
    """One step that the user can take."""

    host: str
    brief: str
    """The step in a few words, for one cell of the terminal's table."""
    text: str
    paste: str = ""
    language: str = ""


class LostCacheCause(msgspec.Struct, frozen=True, kw_only=True):
    """One reason why the cache was lost, over all the times that it was."""

    name: str
    count: int
    tokens: int
    cost_usd: float | None
    from_provider: int = 0
    """How many times the provider gave this reason. The rest are read from the requests."""
    after: str | None = None
    """The slash command, skill or tool that came just before most of them."""
    after_count: int = 0
    after_runs: int | None = None
    """How often that command or skill ran in all."""

    @property
    def likely_command(self) -> str | None:
        """The command before most of them, unless it mostly ran without this effect."""
        return self.after if (self.after_runs or 0) <= 2 * self.after_count else None


def sizes_of(causes: Sequence[LostCacheCause]) -> list[float]:
    """Gives each cause's cost in dollars, or in tokens unless all have a price."""
    priced = all(x.cost_usd is not None for x in causes)
    return [(x.cost_usd or 0) if priced else x.tokens for x in causes]


class Action(msgspec.Struct, frozen=True, kw_only=True):
    """One problem that the audit found, with what it cost and the steps against it."""

    id: ActionId
    title: str
    evidence: str
    cost_usd: float | None = None
    """What the problem cost, on the models that have a price."""
    saving_usd: float | None = None
    """What the step would have saved, net of its own cost."""
    tokens: int | None = None
    """None where the transcripts do not record it."""
    steps: tuple[Remedy, ...] = ()
    causes: tuple[LostCacheCause, ...] = ()
    """Why the cache was lost, with the dearest cause first."""


class FixedPromptLine(msgspec.Struct, frozen=True, kw_only=True):
    """One item of the fixed prompt, over the requests that carried it."""

    host: str
    kind: ItemKind
    name: str
    built_in: bool
    requests: int
    tokens_a_request: int
    cost_usd: float | None
    used: bool | None
    """Whether it was ever called. None for an item that is only read, such as instructions."""


class Subtotal(msgspec.Struct, frozen=True, kw_only=True):
    """What a day, a project or a session came to."""

    name: str
    requests: int
    tokens: int
    cost_usd: float | None


class SessionSubtotal(Subtotal, frozen=True, kw_only=True):
    """What a session came to, with its subagents. Its name is the session's id."""

    host: str
    project: str
    day: str | None
    largest_context: int


class ContextCurve(msgspec.Struct, frozen=True):
    """The size of one session's context at each request, for a chart."""

    session: str
    contexts: tuple[int, ...]
    """The tokens that each request sent."""
    breaks: tuple[tuple[int, int], ...]
    """A position in `contexts`, and the tokens that it paid for again."""


class Spending(msgspec.Struct, frozen=True, kw_only=True):
    """The bill by day, by project and by session."""

    days: tuple[Subtotal, ...]
    projects: tuple[Subtotal, ...]
    conversations: tuple[SessionSubtotal, ...]
    """The dearest few sessions."""
    dearest: ContextCurve | None
