"""The audit's result file. It holds counts, tool names and command families, and no other text."""

from typing import Literal

import msgspec

from tare.audit.actions.result import Action, FixedPromptLine, Spending
from tare.audit.observed import ObservedSettings
from tare.audit.plan.result import Plan, WhatIf, WindowCurve
from tare.evidence import Mix, Verdict
from tare.evidence.findings import SaverFindings
from tare.histories.transcript import Skipped
from tare.prices import Price
from tare.results import ResultFile


class _Frozen(msgspec.Struct, frozen=True, kw_only=True):
    pass


class UsageTotals(_Frozen, frozen=True, kw_only=True):
    """The provider's counts for some requests, and what they cost."""

    input_tokens: int
    """Excludes both caches."""
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    requests: int = 0
    cost_usd: float | None = None
    """None if a model among them has no known price."""

    @property
    def tokens(self) -> int:
        read = self.input_tokens + self.cache_write_tokens + self.cache_read_tokens
        return read + self.output_tokens


class CarriedCost(_Frozen, frozen=True, kw_only=True):
    """A part of the bill. A token counts once for every request that carried it."""

    tokens: int = 0
    cost_usd: float = 0.0
    """The dollars, on the models that have a known price."""


class AttributionLine(_Frozen, frozen=True, kw_only=True):
    """What one part of the context, one tool or one command family cost."""

    name: str
    count: int
    """How many results, or other texts, it sums."""
    entered_tokens: int
    """Their size, with each token counted once."""
    carried: CarriedCost


class Attribution(_Frozen, frozen=True, kw_only=True):
    """Where the tokens went, summed in three ways."""

    token_source: Literal["estimated"] = "estimated"
    parts: tuple[AttributionLine, ...]
    """These add up to the totals."""
    tools: tuple[AttributionLine, ...]
    families: tuple[AttributionLine, ...]


class ReplayCoverage(_Frozen, frozen=True, kw_only=True):
    """The sampled results that fared alike in a replay, and what they stand for."""

    results: int = 0
    carried: CarriedCost = CarriedCost()


class SaverReplay(_Frozen, frozen=True, kw_only=True):
    """Recorded output through rtk or a filter. Where a sample was taken, amounts are scaled up."""

    version: str
    origin: str
    shell_results: int
    """How many the history has. The counts below are of those that were tried."""
    replayed: ReplayCoverage
    not_replayable: ReplayCoverage
    """rtk would have taken the command, but `rtk pipe` cannot stand in for it."""
    left_alone: ReplayCoverage
    unchecked: ReplayCoverage
    """The command was not recorded, or the saver failed on it."""
    saved: CarriedCost
    """What it took off, before its standing cost."""


class SaverOutlook(_Frozen, frozen=True, kw_only=True):
    """What one saver can reach and what it adds, before any miss is paid for."""

    role: str
    ceiling: CarriedCost
    standing: CarriedCost | None
    """None if the saver could not be started; `reason` says why."""
    standing_tokens: tuple[int, ...] = ()
    """What it adds to a request: two figures if some hosts deferred MCP schemas and some not."""
    reason: str | None = None
    version: str = ""
    replay: SaverReplay | None = None


class Outlook(_Frozen, frozen=True, kw_only=True):
    """What the savers can reach in this history. The verdicts say what they are worth."""

    token_source: Literal["estimated"] = "estimated"
    ceiling: CarriedCost
    """What at least one saver can reach."""
    savers: dict[str, SaverOutlook]
    already_used: dict[str, int] = {}
    """The number of conversations that show each saver."""
    asked_for: bool = False
    """The user named the savers."""


class HistorySummary(_Frozen, frozen=True, kw_only=True):
    """What the audit read: the files, the conversations and the period."""

    transcripts: dict[str, int] = {}
    """The number of files, by host."""
    other_files: int = 0
    """How many files were of unknown kinds."""
    not_recorded: dict[str, int] = {}
    """The number of requests whose `input`, `cache writes` or `context` the host left out."""
    other_rows: int = 0
    """How many rows were of unknown types, and held no token counts."""
    conversations: int = 0
    subagents: int = 0
    """Those of the conversations that a subagent held."""
    compactions: int | None = None
    """None when only the totals were read."""
    first_day: str | None = None
    last_day: str | None = None
    oldest_days: dict[str, str] = {}
    """For each host, the last day of the transcript that ended first, in the period or not."""
    since: str | None = None
    until: str | None = None
    project: str | None = None
    skipped: Skipped | None = None


class Shortfall(_Frozen, frozen=True, kw_only=True):
    """Signs that more was paid than the totals hold."""

    sessions: int = 0
    """The sessions for which the host's own total is higher."""
    host_cost_usd: float = 0.0
    counted_cost_usd: float | None = None
    """What the totals hold of those sessions."""
    unfinished_requests: int = 0
    """The requests whose output count is far below their own text."""
    unfinished_tokens: int = 0
    """An estimate of the output that they lack."""
    uncounted_replies: int = 0
    miscounted_replies: int = 0
    """The replies whose own total disagrees with its parts."""
    underpriced_tokens: int = 0
    """Long cache writes that were priced as short ones, since `--prices` has no rate for them."""


class AuditResult(ResultFile, frozen=True, kw_only=True, tag="audit"):
    """The result of `tare audit`: what was paid, where it went, and what would lower it."""

    token_source: Literal["provider"] = "provider"
    totals: UsageTotals
    models: dict[str, UsageTotals] = {}
    prices: tuple[Price, ...] = ()
    prices_version: str = ""
    """The release of genai-prices."""
    history: HistorySummary = HistorySummary()
    shortfall: Shortfall | None = None
    plan: Plan | None = None
    """None if nothing is advised, and nothing that was asked for could be priced."""
    what_ifs: tuple[WhatIf, ...] = ()
    windows: tuple[WindowCurve, ...] = ()
    """One for each agent for which a plan was looked for."""
    actions: tuple[Action, ...] | None = None
    """Dearest first, without those that cost nothing. None if they were not looked for."""
    fixed_prompt: tuple[FixedPromptLine, ...] = ()
    spending: Spending | None = None
    observed: tuple[ObservedSettings, ...] = ()
    """What `tare compare` needs to tell whether a setting changed."""
    attribution: Attribution | None = None
    outlook: Outlook | None = None
    verdicts: dict[str, Verdict] = {}
    findings: dict[str, SaverFindings] = {}
    stack_verdict: Verdict | None = None
    """The savers that could be started, together and as installed."""
    stack_findings: SaverFindings | None = None
    mix: Mix | None = None

    @property
    def known_cost(self) -> float:
        return sum(paid.cost_usd or 0 for paid in self.models.values())

    @property
    def unpriced_tokens(self) -> int:
        return sum(paid.tokens for paid in self.models.values() if paid.cost_usd is None)

    @property
    def priced(self) -> bool:
        """Whether most tokens have a price. If not, shares are of tokens."""
        return self.known_cost > 0 and 2 * self.unpriced_tokens <= self.totals.tokens

    def share(self, amount: CarriedCost) -> float:
        """Gives a cost in per cent of the bill, or of all tokens if most have no price."""
        if self.priced:
            return 100 * amount.cost_usd / self.known_cost
        return 100 * amount.tokens / (self.totals.tokens or 1)
