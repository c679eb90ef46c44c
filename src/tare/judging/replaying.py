"""Drawing each saver's sample, and passing it through the real program."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from itertools import count

from tare.conversation import Pricing
from tare.errors import SetupError
from tare.judging.case import SaverCase
from tare.judging.checks import check
from tare.judging.costs import ResultCost, Stretch
from tare.judging.outcomes import Draw, ResultOutcome
from tare.judging.piped import Piped, Piping
from tare.judging.sampling import sample
from tare.judging.texts import StretchText, texts
from tare.savers import Driver, started
from tare.terminal import Progress, advance

SAMPLE_SIZES = {"filter": 1000, "rewriter": 300, "sandbox": 150, "proxy": 8}
"""Results, or for a proxy stretches. The slower a kind of saver is, the fewer it gets."""
_REQUESTS_FOR_ONE_PROXY = 200
"""More are shared between two copies of it, which is worth the second's start."""
_MAX_WAITING = 12
"""Stretches whose text is held while the savers catch up."""

_Picks = list[tuple[ResultCost, float]]


def replay(cases: Sequence[SaverCase], pricing: Pricing, progress: Progress) -> None:
    """Fills in each case's draws, or its fault."""
    able = [x for x in cases if x.saver.role in SAMPLE_SIZES and not x.fault]
    _pipe_all([case for case in able if case.saver.role != "proxy"], progress)
    for case in able:
        if case.saver.role == "proxy":
            with _own_fault(case), started(case.saver, progress) as driver:
                case.draws = {"": _proxy(case, driver, pricing, progress)}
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
        population = [(x, result) for x, results in case.within_reach.items() for result in results]
        # A short result costs little, but its miss does not, so it must have a chance too.
        weights = [result.cost + result.retry / 4 for _, result in population]
        size = SAMPLE_SIZES["filter" if case.saver.manifest.filter else case.saver.role]
        for index, scale in sample(weights, size):
            stretch, result = population[index]
            picked[stretch][case].append((result, scale))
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
    for case, pipe in pipes.items():
        case.draws = {strategy: [x.draw() for x in done] for strategy, done in pipe.done.items()}


class _Pipe:
    def __init__(self, case: SaverCase, running: ExitStack, progress: Progress) -> None:
        self._case, self._stop = case, threading.Event()
        self.done: dict[str, list[Piped]] = {strategy: [] for strategy in case.saver.strategies}
        with _own_fault(case):
            self._driver = running.enter_context(started(case.saver, progress))
        # A sandbox remembers what it was given, so it must get that in the same order every time.
        threads = min(8, os.cpu_count() or 1) if case.saver.role == "rewriter" else 1
        self._pool = running.enter_context(ThreadPoolExecutor(threads))
        running.callback(self._stop.set)

    def submit(self, text: StretchText | None, picks: _Picks) -> Future[None]:
        return self._pool.submit(self._work, text, picks)

    def _work(self, text: StretchText | None, picks: _Picks) -> None:
        for strategy, done in self.done.items():
            piping = None
            for result, scale in picks:
                if self._case.fault or self._stop.is_set():
                    return
                if text is None:
                    done.append(Piped(ResultOutcome(result, "unread"), scale))
                    continue
                piping = piping or Piping(self._driver, strategy, text)
                with _own_fault(self._case):
                    done.append(check(piping, text, result, scale))


def _proxy(case: SaverCase, driver: Driver, pricing: Pricing, progress: Progress) -> list[Draw]:
    # These bring the gateway, which is slow to import.
    from tare.judging.proxied import Proxying, greet
    from tare.savers.proxies import open_line

    paid = {stretch: case.whole.paid_for(stretch) for stretch in case.within_reach}
    stretches = list(paid)
    scales = {stretches[at]: x for at, x in sample(list(paid.values()), SAMPLE_SIZES["proxy"])}
    total, sent, stop = sum(len(x.requests) for x in scales), count(1), threading.Event()
    stage = f"replaying {total:,} recorded requests through {case.saver.name}"

    def tick() -> None:
        if stop.is_set():
            raise CancelledError
        progress(advance(stage, next(sent), total))

    def send(lane: Sequence[Stretch]) -> list[Draw]:
        draws = []
        with open_line(driver) as line:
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
