"""Drawing each saver's samples, and passing them through the real programs."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import count

from tare.conversation import Pricing
from tare.evidence.reach import takes_results
from tare.judging.case import SaverCase
from tare.judging.costs import Stretch
from tare.judging.outcomes import Draw, ResultOutcome
from tare.judging.result_samples import BoundSample, ReplaySample, run_samples
from tare.judging.sampling import sample
from tare.judging.texts import texts
from tare.savers import Driver, started
from tare.terminal import Progress, advance

SAMPLE_SIZES = {"filter": 1000, "rewriter": 300, "sandbox": 100, "proxy": 8, "bound": 200}
"""Results, or for a proxy stretches. The slower a kind of saver is, the fewer it gets."""
_REQUESTS_FOR_ONE_PROXY = 200
"""More are shared between two copies of it, which is worth the second's start."""


def replay(
    cases: Sequence[SaverCase], pricing: Pricing, sample_factor: int, progress: Progress
) -> SaverCase | None:
    """Fills in each case's draws, or its fault. Gives the case of those replayed as one."""
    sizes = {kind: size * sample_factor for kind, size in SAMPLE_SIZES.items()}
    with ExitStack() as running:
        hooked = [x for x in cases if takes_results(x.saver.role) and x.conversations]
        for case in hooked:
            if not case.fault and case.results:
                with case.member.own_fault():
                    case.member.driver = running.enter_context(started(case.saver, progress))
        members = [case.member for case in hooked if not case.fault]
        together = SaverCase(members, cases[0].history) if len(members) > 1 else None
        every = [*cases, together] if together else cases
        samples = [x for case in every for x in _samples(case, sizes)]
        run_samples(samples, progress)
    for replayed in samples:
        if isinstance(replayed, ReplaySample):
            replayed.finish()
    for case in cases:
        if case.saver.role == "proxy" and not case.fault:
            with case.member.own_fault(), started(case.saver, progress) as driver:
                case.draws = {"": _proxy(case, driver, sizes["proxy"], pricing, progress)}
    return together


def _samples(case: SaverCase, sizes: dict[str, int]) -> Iterator[BoundSample | ReplaySample]:
    if case.is_optional_tool:
        yield BoundSample(case, sizes["bound"])
    if case.fault or not takes_results(case.saver.role):
        return
    only_filters = all(x.saver.manifest.filter for x in case.members)
    yield ReplaySample(case, sizes["filter" if only_filters else "rewriter"])
    if case.is_optional_tool:
        yield ReplaySample(case, sizes["sandbox"], always_called=True)


def _proxy(
    case: SaverCase, driver: Driver, size: int, pricing: Pricing, progress: Progress
) -> list[Draw]:
    # These bring the gateway, which is slow to import.
    from tare.judging.proxied import Proxying, greet
    from tare.savers.proxies import open_proxy_connection

    paid = {stretch: case.history.paid_for(stretch) for stretch in case.stretches}
    stretches = list(paid)
    scales = {stretches[at]: x for at, x in sample(list(paid.values()), size)}
    total, sent, stop = sum(len(x.requests) for x in scales), count(1), threading.Event()
    stage = f"replaying {total:,} recorded requests through {case.saver.name}"

    def tick() -> None:
        if stop.is_set():
            raise CancelledError
        progress(advance(stage, next(sent), total))

    def send(lane: Sequence[Stretch]) -> list[Draw]:
        draws = []
        with open_proxy_connection(driver) as line:
            greet(line)
            for number, (stretch, text) in enumerate(texts(lane)):
                if text is None:
                    unread = [ResultOutcome(result, "unread") for result in stretch.results]
                    draws.append(Draw(scales[stretch], 0, unread))
                else:
                    proxying = Proxying(text, str(number), pricing)
                    draws.append(proxying.draw(line, scales[stretch], paid[stretch], tick))
        return draws

    progress(f"starting {case.saver.name}")
    longest = sorted(scales, key=lambda x: -len(x.requests))
    lanes = 2 if total > _REQUESTS_FOR_ONE_PROXY and len(scales) > 1 else 1
    with ThreadPoolExecutor(lanes) as pool:
        try:
            jobs = [pool.submit(send, longest[lane::lanes]) for lane in range(lanes)]
            return [draw for job in as_completed(jobs) for draw in job.result()]
        finally:
            stop.set()
