"""Chooses the changes that make up the plan, and prices them together."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest

import msgspec

from tare.audit.actions.fixed_prompt import droppable
from tare.audit.plan.actions import with_savings
from tare.audit.plan.candidates import Candidate, asked_for, own_candidates, own_window
from tare.audit.plan.result import (
    TOP_SESSIONS,
    UNUSED,
    Plan,
    SettingsText,
    WhatIf,
    WindowCurve,
    WindowPoint,
)
from tare.audit.plan.settings import as_file, entries_of, on_one_line
from tare.audit.plan.windows import WindowPrices, WindowSearch, price_windows
from tare.audit.result import AuditResult
from tare.conversation import RELATIVE_RATES, Conversation, Pricing, cost, requests_of
from tare.errors import InputError
from tare.histories.agents import AGENTS
from tare.histories.parallel import in_background, usable_cores
from tare.prices import Prices
from tare.whatifs import Choice
from tare.whatifs.change import Case, Change, Saving, saving, saving_by_session, saving_in
from tare.whatifs.choices import MODEL
from tare.whatifs.compact_at import RECOVERY, CompactAt, CompactionSizes, count_compactions
from tare.whatifs.history import AgentHistory

_LEAST_OF_THE_WHOLE = 0.005
"""A change that saves less of the whole bill is not worth a line, even if it helps its agent."""
_FEWEST_STEPS_TO_FORK = 1000
"""With fewer, pricing the windows takes hardly longer than starting a process for it."""


class PlanFindings(msgspec.Struct, frozen=True):
    """The fields of an audit's result that the plan fills in."""

    what_ifs: tuple[WhatIf, ...] = ()
    windows: tuple[WindowCurve, ...] = ()
    plan: Plan | None = None


@dataclass
class _AgentPlan:
    history: AgentHistory
    search: WindowSearch
    candidates: list[Candidate]
    chosen: list[Candidate]
    together: Saving

    @property
    def changes(self) -> list[Change]:
        return [x.change for x in self.chosen if x.change]


def check_choices(choices: Sequence[Choice], prices: Prices) -> None:
    for key, name in choices:
        if key == MODEL and not prices.of(str(name)):
            raise InputError(
                f"--what-if model={name}: this model has no price. Give its full name, such as "
                "claude-sonnet-4-6 or gpt-5.6-terra, or give its price with --prices."
            )


def with_plan(result: AuditResult, planned: PlanFindings) -> AuditResult:
    actions = result.actions and with_savings(result.actions, planned.what_ifs)
    return msgspec.structs.replace(result, actions=actions, **msgspec.structs.asdict(planned))


def make_plan(
    result: AuditResult,
    conversations: Sequence[Conversation],
    prices: Pricing,
    choices: Sequence[Choice] = (),
) -> PlanFindings:
    """Finds the settings worth changing, or prices exactly `choices`. An app gets no plan."""
    pricing = prices if result.priced else lambda _: RELATIVE_RATES
    by_host = defaultdict(list)
    for conversation in conversations:
        by_host[conversation.host].append(conversation)
    histories = [AgentHistory(AGENTS[x], by_host[x], pricing) for x in AGENTS if x in by_host]
    if choices and not histories:
        raise InputError("--what-if is for a coding agent's history; for an app, use tare replay")
    of_apps = requests_of(x for x in conversations if x.host not in AGENTS)
    whole = sum(cost(x.usage, rates) for x in of_apps if x.billed and (rates := pricing(x)))
    whole += sum(history.bill for history in histories)
    plans = [
        _plan_for(history, by_host[history.agent.name], choices, result, whole)
        for history in histories
        if history.bill
    ]
    builder = _ResultBuilder(whole, result.priced)
    return PlanFindings(
        tuple(builder.what_if(plan, x, bool(choices)) for plan in plans for x in plan.candidates),
        tuple(builder.curve(plan) for plan in plans),
        builder.plan([plan for plan in plans if plan.chosen]),
    )


def _plan_for(
    history: AgentHistory,
    conversations: Sequence[Conversation],
    choices: Sequence[Choice],
    result: AuditResult,
    whole: float,
) -> _AgentPlan:
    sizes = CompactionSizes.of(history)
    fork = len(history.steps) >= _FEWEST_STEPS_TO_FORK and usable_cores() > 1
    with in_background(
        lambda: price_windows(history, sizes), WindowPrices, fork=fork
    ) as window_prices:
        if choices:
            candidates = [_asked_for(history, choice, sizes, result.priced) for choice in choices]
        else:
            unused = droppable(conversations, one_project=bool(result.history.project))
            own = own_candidates(history, sizes, unused)
            candidates = [x for x in own if result.priced or x.choice.key != MODEL]
        search = WindowSearch(history, sizes, window_prices())
    if choices:
        chosen = [x for x in candidates if x.change]
        together = saving(history, [x.change for x in chosen if x.change])
        return _AgentPlan(history, search, candidates, chosen, together)
    candidates = [*own_window(search), *candidates]
    plan = _AgentPlan(history, search, candidates, [], Saving(0, 0, 0))
    for candidate in sorted(candidates, key=lambda x: -(x.saving.low if x.saving else 0)):
        if candidate.is_safe:
            _add_if_it_helps(plan, candidate, whole)
    return plan


def _asked_for(
    history: AgentHistory, choice: Choice, sizes: CompactionSizes, priced: bool
) -> Candidate:
    if choice.key == MODEL and not priced:  # every model is given the same weights then
        return Candidate(
            choice, None, note="Most of these tokens have no price to compare it with."
        )
    return asked_for(history, choice, sizes)


def _add_if_it_helps(plan: _AgentPlan, candidate: Candidate, whole: float) -> None:
    """Adds a change to the plan only if the worst case gains by it, since savings overlap."""
    assert candidate.change and candidate.saving
    agent = plan.history.agent
    if candidate.choice.key != UNUSED and not entries_of(agent, candidate):
        candidate.note = f"tare has tried no such setting on {agent.title}."
    elif candidate.saving.low < _LEAST_OF_THE_WHOLE * whole:
        candidate.note = "It saves too little of the whole bill."
    else:
        changes = [*plan.changes, candidate.change]
        together = saving(plan.history, changes) if plan.chosen else candidate.saving
        if together.low > plan.together.low:
            plan.chosen.append(candidate)
            plan.together = together
        else:
            candidate.note = "Beside the other changes, its worst case saves nothing."


@dataclass
class _ResultBuilder:
    """Makes the result's records, in which savings are per cent of the whole bill."""

    whole: float
    priced: bool

    def of(self, dollars: float) -> float:
        return round(100 * dollars / self.whole, 3) + 0.0

    def _dollars(self, amount: float) -> float | None:
        return round(amount, 6) + 0.0 if self.priced else None

    def what_if(self, plan: _AgentPlan, candidate: Candidate, asked: bool) -> WhatIf:
        agent, saved = plan.history.agent, candidate.saving
        highest = saved.high if saved else candidate.ceiling
        return WhatIf(
            host=agent.name,
            key=candidate.choice.key,
            value=candidate.choice.value,
            low=self.of(saved.low) if saved else None,
            likely=self.of(saved.likely) if saved else None,
            high=None if highest is None else self.of(highest),
            saving_usd=self._dollars(saved.likely) if saved else None,
            advised=not asked and candidate in plan.chosen,
            asked=asked,
            with_subagents=candidate.with_subagents,
            setting=on_one_line(agent, entries_of(agent, candidate)),
            note=candidate.note,
        )

    def curve(self, plan: _AgentPlan) -> WindowCurve:
        search = plan.search
        return WindowCurve(
            plan.history.agent.name,
            tuple(WindowPoint(x, *map(self.of, saved)) for x, saved in search.savings.items()),
            tuple((window, self.of(saved)) for window, saved in search.if_later.items()),
            search.smallest_safe,
        )

    def plan(self, plans: Sequence[_AgentPlan]) -> Plan | None:
        if not plans:
            return None
        together = Saving(*map(sum, zip(*(plan.together for plan in plans), strict=True)))
        windows = [(x.history, y) for x in plans for y in x.changes if isinstance(y, CompactAt)]
        sessions, top_three = _concentration(plans)
        return Plan(
            low=self.of(together.low),
            likely=self.of(together.likely),
            high=self.of(together.high),
            saving_usd=self._dollars(together.likely),
            settings=tuple(_settings(plans)),
            compactions=sum(count_compactions(*x) for x in windows) if windows else None,
            steps_to_erase=_steps_to_erase(plans),
            sessions=sessions,
            top_three_share=top_three,
        )


def _settings(plans: Sequence[_AgentPlan]) -> Iterator[SettingsText]:
    for plan in plans:
        agent = plan.history.agent
        if entries := {k: v for x in plan.chosen for k, v in entries_of(agent, x).items()}:
            yield SettingsText(agent.name, agent.settings_file, as_file(agent, entries))


def _steps_to_erase(plans: Sequence[_AgentPlan]) -> int | None:
    """Every extra step costs the same, so the savings with the likely steps and with none tell."""
    likely = with_none = 0.0
    for plan in plans:
        for candidate in plan.chosen:
            if isinstance(candidate.change, CompactAt) and candidate.saving:
                likely += candidate.saving.likely
                no_steps = replace(candidate.change, extra_steps=0)
                with_none += saving_in(plan.history, [no_steps], Case.LIKELY)
    step_cost = (with_none - likely) / RECOVERY[Case.LIKELY].extra_steps
    return math.ceil(with_none / step_cost) if with_none > 0 and step_cost > 0 else None


def _concentration(plans: Sequence[_AgentPlan]) -> tuple[int, float | None]:
    """Counts the sessions that the plan changes, and gives the dearest ones' share of it."""
    saved: dict[object, float] = {}
    paid: defaultdict[object, float] = defaultdict(float)
    for plan in plans:
        saved |= saving_by_session(plan.history, plan.changes, Case.LIKELY)
        for timeline in plan.history.timelines:
            paid[timeline.session] += timeline.bill
    if (total := sum(saved.values())) <= 0:
        return len(saved), None
    dearest = sum(
        saved.get(session, 0) for session in nlargest(TOP_SESSIONS, paid, key=paid.__getitem__)
    )
    return len(saved), round(100 * dearest / total, 1)
