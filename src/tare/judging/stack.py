"""The judged savers together, as installed."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from tare.evidence import Verdict
from tare.evidence.combining import combine_stack
from tare.evidence.findings import SaverFindings
from tare.evidence.reach import takes_results
from tare.judging.assessment import SaverAssessment

_Judged = tuple[Verdict, SaverFindings]


def judge_stack(
    assessments: Sequence[SaverAssessment],
    judged: Mapping[str, _Judged],
    together: SaverAssessment | None,
) -> _Judged:
    """Gives the verdict on all the savers together.

    `together` assesses those whose hooks take results, if they were replayed as one. A saver that
    is not installed, or that every conversation used already, is no part of the stack.
    """
    working = [x for x in assessments if x.member.measured and x.conversations]
    hooked = [x for x in working if takes_results(x.saver.role)]
    if together is None and len(hooked) > 1 and not any(x.draws for x in hooked):
        together = SaverAssessment([x.member for x in hooked], hooked[0].history)
    alone = [x for x in working if not (together and x.member in together.members)]
    parts = [(x.saver.role, judged[x.saver.name]) for x in alone]
    if together:
        parts.insert(0, (together.saver.role, together.judge()))
    verdict = combine_stack([(role, verdict) for role, (verdict, _) in parts])
    every = [found for _, (_, found) in parts]
    # A lone sandbox's findings are of its being always called, which a stack's range is not.
    cutting = [x for x in every if x.tried and not x.always_called]
    found = cutting[0] if len(cutting) == 1 else SaverFindings(reach=0)
    return verdict, replace(
        found,
        version="",
        reach=found.reach or max((x.reach for x in every), default=0),
        standing=round(sum(x.standing or 0 for x in every), 4),
    )
