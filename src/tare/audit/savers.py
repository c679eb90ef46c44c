"""Where a whole history's tokens went, and what the savers are worth on it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tare.audit.breakdown import Breakdown, carried_cost
from tare.audit.result import AuditResult, Outlook, ReplayCoverage, SaverOutlook, SaverReplay
from tare.conversation import Conversation, Pricing
from tare.conversation.attribution import TextCostSum, attribute
from tare.judging.assessment import SaverAssessment
from tare.judging.costs import HistoryCosts
from tare.judging.in_use import savers_in_use
from tare.judging.stack import judge_stack
from tare.judging.stack_member import StackMember
from tare.savers import Saver
from tare.terminal import Progress, advance

_PROGRESS_EVERY = 100
"""A conversation takes about a millisecond, so progress is told only after this many."""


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
    members = [StackMember.of(saver, progress) for saver in savers]
    in_use = savers_in_use(conversations)
    for done, (conversation, used) in enumerate(zip(conversations, in_use, strict=True)):
        if done % _PROGRESS_EVERY == 0:
            progress(advance("attributing the tokens", done, len(conversations)))
        attributed = attribute(conversation, pricing)
        breakdown.add(attributed.text_costs)
        history.add(conversation, attributed, used)
    assessments, together = [SaverAssessment([member], history) for member in members], None
    if with_replay:
        from tare.judging.replaying import replay  # it brings the tokenizer, slow to import

        together = replay(assessments, pricing, sample_factor, progress)
    judged = {assessment.saver.name: assessment.judge() for assessment in assessments}
    stack_verdict, stack_findings = judge_stack(assessments, judged, together)
    reached = {
        key: cost_sum
        for assessment in assessments
        for key, cost_sum in assessment.within_reach.items()
    }
    return replace(
        result,
        attribution=breakdown.attribution(),
        mix=history.mix(),
        verdicts={name: verdict for name, (verdict, _) in judged.items()},
        findings={name: found for name, (_, found) in judged.items()},
        stack_verdict=stack_verdict,
        stack_findings=stack_findings,
        outlook=Outlook(
            ceiling=carried_cost(_sum(reached.values())),
            savers={assessment.saver.name: _outlook(assessment) for assessment in assessments},
            already_used=dict(sorted(Counter(name for used in in_use for name in used).items())),
            asked_for=asked_for,
        ),
    )


def _outlook(assessment: SaverAssessment) -> SaverOutlook:
    """Gives a saver's amounts before any miss, with schemas loaded as the transcripts show."""
    ceiling, always, sizes = _sum(assessment.within_reach.values()), TextCostSum(), set()
    results, measured, replayed = ceiling.count, assessment.member.measured, None
    if measured:
        for costs in assessment.conversations:
            tokens = assessment.member.prompt_tokens(costs.conversation).as_recorded
            sizes.add(tokens)
            always.add(costs.standing_token, tokens)
    if assessment.draws and assessment.saver.role == "rewriter" and not assessment.fault:
        tried = [(x.scale, y) for x in next(iter(assessment.draws.values())) for y in x.outcomes]

        def coverage(*statuses: str) -> ReplayCoverage:
            cost_sum = TextCostSum()
            for scale, outcome in tried:
                if outcome.status in statuses:
                    cost_sum.add(outcome.result.text_cost, scale)
            return ReplayCoverage(results=cost_sum.count, carried=carried_cost(cost_sum))

        saved = TextCostSum()
        for scale, outcome in tried:
            saved.add(outcome.result.text_cost, scale * outcome.taken)
            if outcome.status == "left alone":
                ceiling.add(outcome.result.text_cost, -scale)
        ceiling.tokens, ceiling.cost = max(0, ceiling.tokens), max(0, ceiling.cost)
        replayed = SaverReplay(
            version=measured.version if measured else "",
            origin=assessment.saver.origin,
            shell_results=results,
            replayed=coverage("replayed"),
            not_replayable=coverage("not replayable"),
            left_alone=coverage("left alone"),
            unchecked=coverage("unread", "failed"),
            saved=carried_cost(saved),
        )
    return SaverOutlook(
        role=assessment.saver.role,
        ceiling=carried_cost(ceiling),
        standing=carried_cost(always) if measured else None,
        standing_tokens=tuple(sorted(sizes)),
        reason=assessment.fault,
        version=measured.version if measured else "",
        replay=replayed,
    )


def _sum(cost_sums: Iterable[TextCostSum]) -> TextCostSum:
    every = list(cost_sums)
    return TextCostSum(
        count=sum(x.count for x in every),
        tokens=sum(x.tokens for x in every),
        cost=sum(x.cost for x in every),
    )
