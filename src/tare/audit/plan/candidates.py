"""The changes that an audit prices for one agent: the user's choices, or tare's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tare.audit.actions.fixed_prompt import UnusedItems
from tare.audit.plan.result import UNUSED
from tare.audit.plan.windows import WindowSearch
from tare.whatifs import Choice
from tare.whatifs.cache_lifetime import SECONDS, CacheLifetime, why_unknown
from tare.whatifs.change import Case, Change, Saving, saving, saving_in
from tare.whatifs.choices import CACHE, COMPACT_AT, MODEL, OUTPUT_CAP
from tare.whatifs.compact_at import CompactAt, CompactionSizes
from tare.whatifs.history import AgentHistory
from tare.whatifs.model import OtherModel, next_smaller_model
from tare.whatifs.output_cap import OutputCap
from tare.whatifs.shorter_prompt import ShorterPrompt

ADVISED_CAP = 4000
"""The one cap that tare advises, in tokens.

The check of what the agent needed rewards any smaller cap, so tare never searches for one.
"""
_LEAST_SAVING = 0.01
"""A change is advised only if its worst case saves this share of the agent's bill."""
_LEAST_SAVING_OF_UNUSED = 0.005
"""This limit is lower, since dropping what was never used cannot add steps."""


@dataclass(eq=False)
class Candidate:
    """A what-if that was priced alone, and may join the plan."""

    choice: Choice
    change: Change | None
    """None if the history cannot say what it would have saved."""
    saving: Saving | None = None
    ceiling: float | None = None
    """The most that it could save, where that was too little to look further."""
    is_safe: bool = False
    """Whether it may be advised, if it still saves beside the other changes."""
    with_subagents: bool = True
    note: str = ""


def asked_for(history: AgentHistory, choice: Choice, sizes: CompactionSizes) -> Candidate:
    """Prices one of the user's own what-ifs."""
    match choice:
        case Choice(key, int(window)) if key == COMPACT_AT:
            return _priced(history, choice, CompactAt(window, sizes))
        case Choice(key, int(tokens)) if key == OUTPUT_CAP:
            return _checked_cap(history, choice, OutputCap(history, tokens))
        case Choice(key, _) if key == CACHE:
            return _cache(history, choice, with_subagents=True)
    other = _priced(history, choice, OtherModel(str(choice.value), history.pricing))
    other.note = "These are the same tokens at another price. Only a trial can show the quality."
    return other


def own_window(search: WindowSearch) -> Iterator[Candidate]:
    """Yields the window to advise, or else the best one with the reason against it."""
    advised = search.advised()
    if window := advised or search.best():
        yield Candidate(
            Choice(COMPACT_AT, window),
            search.change(window),
            search.savings[window],
            is_safe=bool(advised),
            note="" if advised else search.objection(window),
        )


def own_candidates(
    history: AgentHistory, sizes: CompactionSizes, unused: Sequence[UnusedItems]
) -> Iterator[Candidate]:
    """Prices each change that tare tries by itself, apart from the window."""
    yield from _own_caches(history)
    yield from _own_cap(history)
    for items in unused:
        dropped = _priced(history, Choice(UNUSED, items.title), ShorterPrompt(items.tokens))
        yield _with_safety(history, dropped, _LEAST_SAVING_OF_UNUSED)
    if name := next_smaller_model(history):
        yield asked_for(history, Choice(MODEL, name), sizes)


def _priced(history: AgentHistory, choice: Choice, change: Change) -> Candidate:
    return Candidate(choice, change, saving(history, [change]))


def _with_safety(
    history: AgentHistory, candidate: Candidate, least: float = _LEAST_SAVING
) -> Candidate:
    if candidate.saving:
        candidate.is_safe = candidate.saving.low >= least * history.bill > 0
        if not candidate.is_safe:
            candidate.note = (
                f"Its worst case saves under {100 * least:g}%. {candidate.note}".strip()
            )
    return candidate


def _cache(history: AgentHistory, choice: Choice, *, with_subagents: bool) -> Candidate:
    if reason := why_unknown(history):
        return Candidate(choice, None, note=reason)
    candidate = _priced(history, choice, CacheLifetime(SECONDS[str(choice.value)], with_subagents))
    candidate.with_subagents = with_subagents
    return candidate


def _own_caches(history: AgentHistory) -> Iterator[Candidate]:
    if not history.agent.setting(CACHE, "1h"):
        return
    has_subagents = any(x.conversation.subagent for x in history.timelines)
    for value in SECONDS:
        best = _cache(history, Choice(CACHE, value), with_subagents=has_subagents)
        if best.saving and has_subagents and value == "1h":  # a subagent seldom pauses
            main_only = _cache(history, best.choice, with_subagents=False)
            if main_only.saving and main_only.saving.low > best.saving.low:
                best = main_only
        if best.saving and not any(best.saving):
            best.note = "This is the lifetime that was in use."
            yield best
        else:
            yield _with_safety(history, best)


def _own_cap(history: AgentHistory) -> Iterator[Candidate]:
    choice, cap = Choice(OUTPUT_CAP, ADVISED_CAP), OutputCap(history, ADVISED_CAP)
    ceiling = saving_in(history, [cap], Case.BEST)
    if ceiling >= _LEAST_SAVING * history.bill > 0:
        yield _with_safety(history, _checked_cap(history, choice, cap))
    elif ceiling:
        note = f"It would save under {_LEAST_SAVING:.0%} even if no cut lost anything."
        yield Candidate(choice, None, ceiling=ceiling, note=note)


def _checked_cap(history: AgentHistory, choice: Choice, cap: OutputCap) -> Candidate:
    tested, missed = cap.check_cuts()
    candidate = _priced(history, choice, cap)
    if tested:
        candidate.note = f"Of {tested:,} cuts tested, {missed:,} lost something that was needed."
    elif candidate.saving and any(candidate.saving):
        candidate.note = "No cut could be tested, so all are taken to lose something."
    return candidate
