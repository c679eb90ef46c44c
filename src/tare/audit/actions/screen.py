"""The actions on the terminal: a sentence for each that matters, or an app's table of advice."""

from collections.abc import Iterator

from tare.audit.actions.layout import SMALLEST_SHARE, ranked, share_of
from tare.audit.actions.result import UNRECORDED, Action, LostCacheCause, sizes_of
from tare.audit.result import AuditResult
from tare.audit.retention import deletion_warning
from tare.conversation.record import BreakCause
from tare.histories.transcript import RECORDING
from tare.reporting import Block, Notes, Table
from tare.wording import counted, dollars, listed, per_cent

_BECAUSE: dict[str, str] = {
    BreakCause.MODEL: "the model changed",
    BreakCause.TIER: "the speed changed",
    BreakCause.EFFORT: "the thinking effort changed",
    BreakCause.TOOLS: "the tools changed",
    BreakCause.PROMPT: "the system prompt changed",
    BreakCause.MESSAGES: "earlier messages changed",
    BreakCause.VERSION: "the program was upgraded",
}
_SHORT_PLAN = 2
"""A plan of more changes leaves the terminal room only for what went wrong with the cache."""


def actions_on_screen(result: AuditResult) -> Iterator[Block]:
    if result.actions is None:
        return
    shown = [x for x in ranked(result) if _matters(result, x)]
    if set(result.history.transcripts) == {RECORDING}:
        yield from _advice_for_an_app(result, shown)
    else:
        if sum(x.advised or x.asked for x in result.what_ifs) > _SHORT_PLAN:
            shown = [x for x in shown if x.id in ("cache-lost", "cache-off")]
        sentences = (_sentence(result, action) for action in shown)
        yield Notes([x for x in sentences if x], where="screen")
        yield Notes(list(deletion_warning(result)), where="screen")


def _matters(result: AuditResult, action: Action) -> bool:
    # A share of tokens understates a cache break tenfold, so without prices nothing is hidden.
    share = share_of(result, action)
    return bool(action.tokens) and (not result.priced or share is None or share >= SMALLEST_SHARE)


def _saving_share(result: AuditResult, action: Action) -> float:
    return 100 * (action.saving_usd or 0) / result.known_cost if result.priced else 0


def _sentence(result: AuditResult, action: Action) -> str:
    """Words an action for the terminal. It is empty for one that the plan covers."""
    priced = result.priced and action.cost_usd is not None
    size = dollars(action.cost_usd) if priced else f"{action.tokens:,} tokens"
    match action.id:
        case "cache-lost" if action.causes:
            times = counted(sum(x.count for x in action.causes), "time")
            return f"Cache was lost {times} ({size}), {_mostly(action.causes)}."
        case "cache-lost" | "cache-expired":
            return f"{action.title} ({size})."
        case "cache-off" if action.saving_usd is None:
            return f"{action.title} ({size}): {action.steps[0].brief}."
        case "cache-off" if _saving_share(result, action) >= SMALLEST_SHARE:
            saving = dollars(action.saving_usd)
            return f"{action.title}, and would have saved {saving}: {action.steps[0].brief}."
        case "subagent-model" if priced:
            return f"Subagents cost {size} more than on a small model, which may do worse."
    return ""


def _mostly(causes: tuple[LostCacheCause, ...]) -> str:
    """The dearest cause, or the two dearest if it takes both to make most of the cost."""
    sizes = sizes_of(causes)
    main = causes[:1] if 2 * sizes[0] > sum(sizes) else causes[:2]
    mostly = "mostly " if len(main) < len(causes) else ""
    if main[0].name == UNRECORDED:
        return f"{mostly if len(main) == 1 else 'partly '}with no recorded cause"
    if main[-1].name == UNRECORDED or 2 * sum(sizes[:2]) <= sum(sizes):
        main, mostly = main[:1], "partly "
    reasons = (
        _BECAUSE.get(x.name, x.name) + (f" after {x.after}" if x.likely_command else "")
        for x in main
    )
    return f"{mostly}because {listed(reasons, 'or')}"


def _advice_for_an_app(result: AuditResult, actions: list[Action]) -> Iterator[Block]:
    rows = []
    for action in actions:
        share = _saving_share(result, action)
        if action.saving_usd is None:
            rows.append((action.title, "unknown", action.steps[0].brief))
        elif share >= SMALLEST_SHARE:
            saves = f"{dollars(action.saving_usd)} ({per_cent(share)})"
            rows.append((action.title, saves, action.steps[0].brief))
    numbered = [(f"{rank}. {title}", *rest) for rank, (title, *rest) in enumerate(rows, 1)]
    yield Table(("What to change", "Saves", "How"), numbered, (0, 2), where="screen")
    closing = "Nothing was found to change that would save 1% of the bill or more."
    if rows:
        overlap = "These savings overlap. " if len(rows) > 1 else ""
        closing = f"{overlap}The report has each step, and tare replay can check it."
    yield Notes([closing], where="screen")
