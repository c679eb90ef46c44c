"""Drawing each saver's samples, and passing them through the real programs."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import count

from tare.conversation import Pricing
from tare.evidence.reach import takes_results
from tare.judging.assessment import SaverAssessment
from tare.judging.costs import Stretch
from tare.judging.outcomes import ResultOutcome, SampleDraw
from tare.judging.result_samples import BoundSample, ReplaySample, run_samples
from tare.judging.sampling import sample
from tare.judging.texts import read_texts
from tare.savers import Driver, started
from tare.terminal import Progress, advance

SAMPLE_SIZES = {"filter": 1000, "rewriter": 300, "sandbox": 100, "proxy": 8, "bound": 200}
"""How many results, or for a proxy stretches, are sampled. Slower kinds of saver get fewer."""
_REQUESTS_FOR_ONE_PROXY = 200
"""With more requests, starting a second copy of the proxy saves more time than it takes."""


def replay(
    assessments: Sequence[SaverAssessment], pricing: Pricing, sample_factor: int, progress: Progress
) -> SaverAssessment | None:
    """Fills in each assessment's sample, or its fault.

    Savers whose hooks compete for results are also replayed as one, and that assessment is
    returned.
    """
    sizes = {kind: size * sample_factor for kind, size in SAMPLE_SIZES.items()}
    with ExitStack() as running:
        hooked = [x for x in assessments if takes_results(x.saver.role) and x.conversations]
        for assessment in hooked:
            if not assessment.fault and assessment.results:
                with assessment.member.noting_fault():
                    assessment.member.driver = running.enter_context(
                        started(assessment.saver, progress)
                    )
        members = [assessment.member for assessment in hooked if not assessment.fault]
        together = SaverAssessment(members, assessments[0].history) if len(members) > 1 else None
        every = [*assessments, together] if together else assessments
        samples = [x for assessment in every for x in _samples(assessment, sizes)]
        run_samples(samples, progress)
    for replayed in samples:
        if isinstance(replayed, ReplaySample):
            replayed.finish()
    for assessment in assessments:
        if assessment.saver.role == "proxy" and not assessment.fault:
            with assessment.member.noting_fault(), started(assessment.saver, progress) as driver:
                assessment.draws = {
                    "": _proxy(assessment, driver, sizes["proxy"], pricing, progress)
                }
    return together


def _samples(
    assessment: SaverAssessment, sizes: dict[str, int]
) -> Iterator[BoundSample | ReplaySample]:
    if assessment.is_optional_tool:
        yield BoundSample(assessment, sizes["bound"])
    if assessment.fault or not takes_results(assessment.saver.role):
        return
    only_filters = all(x.saver.manifest.filter for x in assessment.members)
    yield ReplaySample(assessment, sizes["filter" if only_filters else "rewriter"])
    if assessment.is_optional_tool:
        yield ReplaySample(assessment, sizes["sandbox"], always_called=True)


def _proxy(
    assessment: SaverAssessment, driver: Driver, size: int, pricing: Pricing, progress: Progress
) -> list[SampleDraw]:
    # These bring the gateway, which is slow to import.
    from tare.judging.proxy_replay import ProxyReplayer, check_proxy
    from tare.savers.proxies import open_proxy_connection

    paid = {
        stretch: assessment.history.cost_of_stretch(stretch) for stretch in assessment.stretches
    }
    stretches = list(paid)
    scales = {stretches[at]: x for at, x in sample(list(paid.values()), size)}
    total, sent, stop = sum(len(x.requests) for x in scales), count(1), threading.Event()
    stage = f"replaying {total:,} recorded requests through {assessment.saver.name}"

    def tick() -> None:
        if stop.is_set():
            raise CancelledError
        progress(advance(stage, next(sent), total))

    def send(lane: Sequence[Stretch]) -> list[SampleDraw]:
        draws = []
        with open_proxy_connection(driver) as line:
            check_proxy(line)
            for number, (stretch, text) in enumerate(read_texts(lane)):
                if text is None:
                    unread = [ResultOutcome(result, "unread") for result in stretch.results]
                    draws.append(SampleDraw(scales[stretch], 0, unread))
                else:
                    replayer = ProxyReplayer(text, str(number), pricing)
                    draws.append(replayer.draw(line, scales[stretch], paid[stretch], tick))
        return draws

    progress(f"starting {assessment.saver.name}")
    longest = sorted(scales, key=lambda x: -len(x.requests))
    lanes = 2 if total > _REQUESTS_FOR_ONE_PROXY and len(scales) > 1 else 1
    with ThreadPoolExecutor(lanes) as pool:
        try:
            jobs = [pool.submit(send, longest[lane::lanes]) for lane in range(lanes)]
            return [draw for job in as_completed(jobs) for draw in job.result()]
        finally:
            stop.set()
