"""Drawing each saver's sample, and passing it through the real program."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

from tare.audit.judging.case import SaverCase
from tare.audit.judging.outcomes import Draw, ResultOutcome
from tare.audit.judging.piped import Piping
from tare.audit.judging.sampling import sample
from tare.audit.judging.stakes import Stake, Stretch
from tare.audit.judging.texts import StretchText, texts
from tare.conversation import Pricing, total_cost
from tare.errors import SetupError
from tare.savers import Driver, started
from tare.terminal import Progress, advance

SAMPLE_SIZES = {"rewriter": 1000, "sandbox": 120, "proxy": 8}
"""Results, or for a proxy stretches."""
_MAX_WAITING = 32
"""Stretches whose text is held while the savers catch up."""

_Picks = list[tuple[Stake, float]]


def replay(cases: Sequence[SaverCase], pricing: Pricing, progress: Progress) -> None:
    """Fills in each case's draws, or its fault."""
    able = [x for x in cases if x.saver.role in SAMPLE_SIZES and not x.fault]
    _pipe_all([case for case in able if case.saver.role != "proxy"], progress)
    for case in able:
        if case.saver.role == "proxy":
            with _own_fault(case), started(case.saver, progress) as driver:
                case.draws = {"": list(_proxy(case, driver, pricing, progress))}
    for case in able:
        if case.fault:
            case.draws.clear()


@contextmanager
def _own_fault(case: SaverCase) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        case.fault = case.fault or str(error)


def _pipe_all(cases: Sequence[SaverCase], progress: Progress) -> None:
    """One pass over the files serves them all. Each has threads of its own."""
    picked: defaultdict[Stretch, defaultdict[SaverCase, _Picks]]
    picked = defaultdict(lambda: defaultdict(list))
    for case in cases:
        case.draws = {strategy: [] for strategy in case.saver.strategies}
        population = [(x, stake) for x, stakes in case.within_reach.items() for stake in stakes]
        weights = [stake.miss for _, stake in population]
        for index, scale in sample(weights, SAMPLE_SIZES[case.saver.role]):
            stretch, stake = population[index]
            picked[stretch][case].append((stake, scale))
    with ExitStack() as running:
        wanted = [case for case in cases if any(case in x for x in picked.values())]
        pipes = {case: _Pipe(case, running, progress) for case in wanted}
        stage = f"replaying recorded results through {', '.join(x.saver.name for x in wanted)}"
        waiting: deque[list[Future[None]]] = deque()
        done = count(1)

        def wait_until(left: int) -> None:
            while len(waiting) > left:
                for job in waiting.popleft():
                    job.result()
                progress(advance(stage, next(done), len(picked)))

        for stretch, text in texts(picked):
            waiting.append([pipes[case].submit(text, x) for case, x in picked[stretch].items()])
            wait_until(_MAX_WAITING)
        wait_until(0)


class _Pipe:
    def __init__(self, case: SaverCase, running: ExitStack, progress: Progress) -> None:
        self._case, self._stop = case, threading.Event()
        with _own_fault(case):
            self._driver = running.enter_context(started(case.saver, progress))
        # A sandbox remembers what it was given, so it must get that in the same order every time.
        threads = min(8, os.cpu_count() or 1) if case.saver.role == "rewriter" else 1
        self._pool = running.enter_context(ThreadPoolExecutor(threads))
        running.callback(self._stop.set)

    def submit(self, text: StretchText | None, picks: _Picks) -> Future[None]:
        return self._pool.submit(self._work, text, picks)

    def _work(self, text: StretchText | None, picks: _Picks) -> None:
        for strategy, draws in self._case.draws.items():
            piping = None
            for stake, scale in picks:
                if self._case.fault or self._stop.is_set():
                    return
                if text is None:
                    draws.append(Draw(scale, 0, [ResultOutcome(stake, "unread")]))
                    continue
                piping = piping or Piping(self._driver, strategy, text)
                with _own_fault(self._case):
                    draws.append(piping.draw(stake, scale))


def _proxy(case: SaverCase, driver: Driver, pricing: Pricing, progress: Progress) -> Iterator[Draw]:
    # These bring the gateway, which is slow to import.
    from tare.audit.judging.proxied import Proxying, greet
    from tare.savers.proxies import open_line

    stretches = list(case.within_reach)
    billed = [[x for x in y.requests if x.billed] for y in stretches]
    weights = [sum(total_cost([x], case.whole.pricing) or 0 for x in each) for each in billed]
    paid = dict(zip(stretches, weights, strict=True))
    scales = {stretches[at]: scale for at, scale in sample(weights, SAMPLE_SIZES["proxy"])}
    total, sent = sum(len(x.requests) for x in scales), count(1)
    stage = f"replaying {total:,} recorded requests through {case.saver.name}"
    progress(f"starting {case.saver.name}")
    with open_line(driver) as line:
        greet(line)
        for number, (stretch, text) in enumerate(texts(scales)):
            if text is None:
                yield Draw(scales[stretch], 0, [ResultOutcome(x, "unread") for x in stretch.stakes])
                continue
            yield Proxying(text, str(number)).draw(
                line,
                scales[stretch],
                paid[stretch],
                pricing,
                lambda: progress(advance(stage, next(sent), total)),
            )
