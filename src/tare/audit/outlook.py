"""Where a whole history's tokens went, and what each saver is worth on it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tare.audit.breakdown import Breakdown, amount_of
from tare.audit.result import AuditResult, Coverage, Outlook, Replay, SaverOutlook
from tare.conversation import Conversation, Pricing
from tare.conversation.attribution import Charge, Tally, attribute
from tare.errors import SetupError
from tare.judging.case import SaverCase
from tare.judging.costs import HistoryCosts
from tare.judging.in_use import savers_in_use
from tare.judging.replaying import replay
from tare.savers import Saver, standing
from tare.terminal import Progress, advance


def weigh(
    result: AuditResult,
    conversations: Sequence[Conversation],
    savers: Sequence[Saver],
    pricing: Pricing,
    *,
    with_replay: bool,
    progress: Progress,
) -> AuditResult:
    """Adds the attribution, the mix, and all that is said about savers."""
    whole, breakdown = HistoryCosts(pricing if result.priced else None), Breakdown()
    cases = [_open(saver, whole, progress) for saver in savers]
    in_use = savers_in_use(conversations)
    for done, (conversation, used) in enumerate(zip(conversations, in_use, strict=True)):
        if done % 100 == 0:
            progress(advance("attributing the tokens", done, len(conversations)))
        ledger = attribute(conversation, pricing)
        breakdown.add(ledger.charges)
        before, stretches = whole.bill, whole.add(conversation, ledger)
        for case in cases:
            if case.saver.name not in used:
                case.add(conversation, ledger, stretches, whole.bill - before)
    if with_replay:
        replay(cases, pricing, progress)
    judged = {case.saver.name: case.judge() for case in cases}
    reached = {id(charge): charge for case in cases for charge in case.charges}
    return replace(
        result,
        attribution=breakdown.attribution(),
        mix=whole.mix(),
        verdicts={name: worth for name, (worth, _) in judged.items()},
        findings={name: found for name, (_, found) in judged.items()},
        outlook=Outlook(
            ceiling=amount_of(_sum(reached.values())),
            savers={case.saver.name: _outlook(case) for case in cases},
            already_used=dict(sorted(Counter(name for used in in_use for name in used).items())),
        ),
    )


def _open(saver: Saver, whole: HistoryCosts, progress: Progress) -> SaverCase:
    try:
        return SaverCase(saver, whole, standing(saver, progress))
    except SetupError as error:
        return SaverCase(saver, whole, fault=str(error))


def _outlook(case: SaverCase) -> SaverOutlook:
    """Amounts before any miss, with schemas counted as the transcripts' own host loaded them."""
    ceiling, always, sizes, replayed = _sum(case.charges), Tally(), set(), None
    if measured := case.measured:
        for loading, one_token in case.prefix.items():
            tokens = measured.deferred_tokens if loading == "deferred" else measured.loaded_tokens
            if one_token.count:
                sizes.add(tokens)
                always.add(one_token, tokens)
    if case.draws and case.saver.role == "rewriter":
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
            shell_results=sum(map(len, case.within_reach.values())),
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


def _sum(charges: Iterable[Charge]) -> Tally:
    listed = list(charges)
    return Tally(tokens=sum(x.tokens for x in listed), cost=sum(x.cost for x in listed))
