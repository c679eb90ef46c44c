"""The plan, on the screen and in the report."""

from collections.abc import Iterator
from dataclasses import replace

from tare.audit import totals_report
from tare.audit.plan.result import TOP_SESSIONS, UNUSED, Plan, WhatIf, WindowCurve
from tare.audit.plan.wording import range_of, share, title_of
from tare.audit.result import AuditResult
from tare.histories.agents import AGENTS
from tare.reporting import Band, Block, Listing, Notes, Paragraph, Table, section
from tare.whatifs.choices import COMPACT_AT, MODEL
from tare.wording import counted, dollars, listed

_FEW_SESSIONS_SHARE = 50
"""A saving is said to rest on three sessions if they carry more than this per cent of it."""
_LEAST_WORTH_NAMING = 1
"""A change that is not advised is named only if it likely saves this per cent of the bill."""
_LEAST_LOSS_DRAWN = 20
"""The chart draws losses down to at least this per cent, even if there is little to save."""
_LIMITS = (
    "This simulates the same work, and cannot tell whether the answers would get worse. "
    "On a subscription, the saving is in your limits and not in dollars."
)
_WINDOW_CHART = (
    "The window is the size of context at which the agent compacts. The dark line is the likely "
    "saving, and the light lines are the worst and the best case. Below the grey line it is a "
    "loss. tare advises the largest safe window whose worst case comes within a fifth of the best."
)


def answer(result: AuditResult) -> str:
    """The audit's first words: what the plan saves, or else what was paid."""
    plan, opening = result.plan, totals_report.opening(result)
    if not plan:
        if _was_asked(result):
            return f"{opening} What you asked for cannot be priced on it."
        return f"{opening} No setting is worth changing." if result.windows else opening
    count = len(_in_plan(result))
    subject = "One setting" if count == 1 else f"These {count} changes"
    if _was_asked(result):
        subject = "Your change" if count == 1 else "Your changes"
    if not plan.likely:
        return f"{opening} {subject} would have made no difference."
    amount = share(abs(plan.likely))
    if plan.saving_usd is not None:
        amount = f"{_roughly(abs(plan.saving_usd))} ({amount})"
    if plan.likely < 0:
        return f"{opening} {subject} would have cost about {amount} more."
    if plan.saving_usd is None:
        return f"{opening} {subject} would have saved about {amount}."
    used = totals_report.dollars_used(result)
    used = used if used.startswith("at least") else f"the {used}"
    return (
        f"{subject} would have saved about {amount} of {used} that you used at API prices"
        f"{totals_report.passed_over(result)}."
    )


def _roughly(amount: float) -> str:
    return f"${amount:,.0f}" if amount >= 10 else dollars(amount)


def plan_section(result: AuditResult, *, brief: bool) -> list[Block]:
    """With `brief` the screen only points to the plan, since the savers' table needs the room."""
    if not result.windows:
        return []
    blocks = list(_plan(result))
    if brief and result.plan:
        blocks = [replace(x, where="report") for x in blocks if x.where != "screen"]
        pointer = "The report has each change, its setting, and the limits of this simulation."
        blocks.append(Paragraph(pointer, where="screen"))
    return [
        *section("The plan", *blocks),
        *section("The saving at each window", *_charts(result), level=3),
        *section("Also priced, and not advised", _not_advised(result), level=3),
    ]


def _was_asked(result: AuditResult) -> bool:
    return any(x.asked for x in result.what_ifs)


def _in_plan(result: AuditResult) -> list[WhatIf]:
    chosen = [x for x in result.what_ifs if x.advised or (x.asked and x.likely is not None)]
    return sorted(chosen, key=lambda x: -(x.likely or 0))


def _title(result: AuditResult, what_if: WhatIf) -> str:
    several = len({x.host for x in result.what_ifs}) > 1
    title = title_of(what_if)
    return f"{AGENTS[what_if.host].title}: {title[0].lower()}{title[1:]}" if several else title


def _plan(result: AuditResult) -> Iterator[Block]:
    unknown = [x for x in result.what_ifs if x.asked and x.likely is None]
    if plan := result.plan:
        chosen = _in_plan(result)
        rows = [
            (f"{number}. {_title(result, x)}", range_of(x), _how(x))
            for number, x in enumerate(chosen, 1)
        ]
        if len(rows) > 1:
            rows.append(("Together", range_of(plan), ""))
        yield Table(("Change", "Saves", "How"), rows, text_columns=3, where="both")
        if plan.settings:
            files = listed(x.file for x in plan.settings)
            yield Paragraph(f"Settings go in {files}.", where="screen")
        for settings in plan.settings:
            yield Paragraph(f"For {AGENTS[settings.host].title}, add this to {settings.file}:")
            yield Listing(settings.paste, settings.file.rpartition(".")[2])
        if any(x.key == UNUSED for x in chosen):
            yield Paragraph("What to drop, and how, is under What to change.")
        yield Paragraph(_doubts(plan), where="both")
        yield Notes([f"{_title(result, x)}. {x.note}" for x in chosen if x.note])
        yield Paragraph(_LIMITS, where="both")
    elif not unknown:
        yield Paragraph(_nearest(result), where="both")
    yield Notes([f"{_title(result, x)}: unknown. {x.note}" for x in unknown], where="both")
    yield Paragraph(_smaller_model(result), where="both")


def _how(what_if: WhatIf) -> str:
    if what_if.key == UNUSED:
        return "in the report, ready to paste"
    return what_if.setting or "tare knows no such setting"


def _doubts(plan: Plan) -> str:
    sentences = []
    if plan.steps_to_erase and plan.compactions:
        sentences.append(
            f"Each compaction ({plan.compactions:,} in all) would have to cost "
            f"{counted(plan.steps_to_erase, 'extra step')} to erase what it saves."
        )
    if plan.top_three_share is not None:
        if plan.sessions <= TOP_SESSIONS:
            sentences.append(f"The saving comes from only {counted(plan.sessions, 'session')}.")
        else:
            only = "Beware: the" if plan.top_three_share > _FEW_SESSIONS_SHARE else "The"
            carried = share(plan.top_three_share)
            sentences.append(f"{only} three dearest sessions carry {carried} of the saving.")
    return " ".join(sentences)


def _nearest(result: AuditResult) -> str:
    """Says why there is no plan, by naming the change that came nearest."""
    tried = [
        x for x in result.what_ifs if x.key != MODEL and (x.likely or 0) >= _LEAST_WORTH_NAMING
    ]
    if not tried:
        return "tare tried earlier compaction, the cache's lifetime and a cap on shell output."
    best = max(tried, key=lambda x: x.likely or 0)
    title = _title(result, best)
    return f"The nearest was: {title}, which saves {range_of(best)}. {best.note}"


def _smaller_model(result: AuditResult) -> str:
    models = [
        x
        for x in result.what_ifs
        if x.key == MODEL and not x.asked and (x.likely or 0) >= _LEAST_WORTH_NAMING
    ]
    if not models:
        return ""
    best = max(models, key=lambda x: x.likely or 0)
    return (
        f"The same tokens on {best.value} would take {share(best.likely or 0)} off. "
        "Only tare trial can show if it would do."
    )


def _charts(result: AuditResult) -> Iterator[Block]:
    curves = [curve for curve in result.windows if len(curve.points) > 1]
    if curves:
        yield Paragraph(_WINDOW_CHART)
    for curve in curves:
        yield from _chart(result, curve)


def _chart(result: AuditResult, curve: WindowCurve) -> Iterator[Block]:
    title = f"{AGENTS[curve.host].title}'s saving by window"
    for what_if in result.what_ifs:
        if (what_if.host, what_if.key, what_if.advised) == (curve.host, COMPACT_AT, True):
            title += f", advised: {what_if.value:,}"
    # A tiny window can cost many times the bill, which would flatten the rest of the chart.
    floor = -round(max(_LEAST_LOSS_DRAWN, *(x.high for x in curve.points)))
    points = [
        (str(x.window // 1000), max(floor, x.low), max(floor, x.likely), max(floor, x.high))
        for x in curve.points
    ]
    yield Band(title, "window, in thousands of tokens", "per cent off the bill", points)
    text = f"A window under {curve.smallest_safe:,} is too near what a compaction keeps to advise."
    if any(x.low < floor for x in curve.points):
        text += f" A loss of more than {-floor}% is drawn as {-floor}%."
    yield Paragraph(text)


def _not_advised(result: AuditResult) -> Table:
    rows = [
        (_title(result, x), range_of(x), "" if x.likely is None else share(x.likely), x.note)
        for x in result.what_ifs
        if not (x.advised or x.asked)
    ]
    return Table(("Change", "Saves", "Likely", "Why not"), rows, text_columns=(0, 3))
