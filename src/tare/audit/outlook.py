"""Where a whole history's tokens went, and what the savers are worth on it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tare.audit.breakdown import Breakdown, amount_of
from tare.audit.result import AuditResult, Coverage, Outlook, Replay, SaverOutlook
from tare.conversation import Conversation, Pricing
from tare.conversation.attribution import Tally, attribute
from tare.judging.case import SaverCase
from tare.judging.costs import HistoryCosts
from tare.judging.in_use import savers_in_use
from tare.judging.member import Member
from tare.judging.stack import judge_stack
from tare.savers import Saver
from tare.terminal import Progress, advance


def with_savers(
    result: AuditResult,
    conversations: Sequence[Conversation],
    savers: Sequence[Saver],
    pricing: Pricing,
    *,
    with_replay: bool,
    sample_factor: int,
    asked_for: bool,
    progress: Progress,
) -> AuditResult:
    """Adds the attribution, the mix, and all that is said about savers."""
    history, breakdown = HistoryCosts(pricing if result.priced else None), Breakdown()
    members = [Member.of(saver, progress) for saver in savers]
    in_use = savers_in_use(conversations)
    for done, (conversation, used) in enumerate(zip(conversations, in_use, strict=True)):
        if done % 100 == 0:
            progress(advance("attributing the tokens", done, len(conversations)))
        ledger = attribute(conversation, pricing)
        breakdown.add(ledger.charges)
        history.add(conversation, ledger, used)
    cases, together = [SaverCase([member], history) for member in members], None
    if with_replay:
        from tare.judging.replaying import replay  # it brings the tokenizer, slow to import

        together = replay(cases, pricing, sample_factor, progress)
    judged = {case.saver.name: case.judge() for case in cases}
    stack_verdict, stack_findings = judge_stack(cases, judged, together)
    reached = {key: tally for case in cases for key, tally in case.within_reach.items()}
    return replace(
        result,
        attribution=breakdown.attribution(),
        mix=history.mix(),
        verdicts={name: verdict for name, (verdict, _) in judged.items()},
        findings={name: found for name, (_, found) in judged.items()},
        stack_verdict=stack_verdict,
        stack_findings=stack_findings,
        outlook=Outlook(
            ceiling=amount_of(_sum(reached.values())),
            savers={case.saver.name: _outlook(case) for case in cases},
            already_used=dict(sorted(Counter(name for used in in_use for name in used).items())),
            asked_for=asked_for,
        ),
    )


def _outlook(case: SaverCase) -> SaverOutlook:
    """Amounts before any miss, with schemas counted as the transcripts' own host loaded them."""
    ceiling, always, sizes = _sum(case.within_reach.values()), Tally(), set()
    results, measured, replayed = ceiling.count, case.member.measured, None
    for costs in case.conversations if measured else ():
        _, tokens = case.member.prompt_tokens(costs.conversation)
        sizes.add(tokens)
        always.add(costs.standing_token, tokens)
    if case.draws and case.saver.role == "rewriter" and not case.fault:
        tried = [(x.scale, y) for x in next(iter(case.draws.values())) for y in x.outcomes]

        def coverage(*fates: str) -> Coverage:
            tally = Tally()
            for scale, outcome in tried:
                if outcome.fate in fates:
                    tally.add(outcome.result.charge, scale)
            return Coverage(results=tally.count, carried=amount_of(tally))

        saved = Tally()
        for scale, outcome in tried:
            saved.add(outcome.result.charge, scale * outcome.taken)
            ceiling.add(outcome.result.charge, -scale * (outcome.fate == "left alone"))
        ceiling.tokens, ceiling.cost = max(0, ceiling.tokens), max(0, ceiling.cost)
        replayed = Replay(
            version=measured.version if measured else "",
            origin=case.saver.origin,
            shell_results=results,
            replayed=coverage("replayed"),
            not_replayable=coverage("not replayable"),
            left_alone=coverage("left alone"),
            unchecked=coverage("unread", "failed"),
            saved=amount_of(saved),
        )
    return SaverOutlook(
        role=case.saver.role,
        ceiling=amount_of(ceiling),
        standing=amount_of(always) if measured else None,
        standing_tokens=tuple(sorted(sizes)),
        reason=case.fault,
        version=measured.version if measured else "",
        replay=replayed,
    )


def _sum(tallies: Iterable[Tally]) -> Tally:
    every = list(tallies)
    return Tally(
        count=sum(x.count for x in every),
        tokens=sum(x.tokens for x in every),
        cost=sum(x.cost for x in every),
    )
