"""`output-cap`: the agent shows its model only both ends of a long shell result."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from tare.conversation import BYTES_A_TOKEN, Kind
from tare.conversation.attribution import attribute
from tare.conversation.changes import resize
from tare.conversation.simulator import Step
from tare.evidence.mix import RETRY_CALL_TOKENS
from tare.judging.costs import Stretch, stretches_of
from tare.judging.miss_rates import highest_miss_rate
from tare.judging.needs import ResultPlace, ShortenedResult, is_missed, is_tested
from tare.judging.texts import StretchText, read_texts
from tare.whatifs.change import Case, Change, Stage
from tare.whatifs.history import AgentHistory, Timeline

_CHECKED_BYTES = 6 << 20
"""Finding what the agent needed takes about a second for this much of a history."""


@dataclass(eq=False, slots=True)
class _Cut:
    """A shell result that is longer than the cap."""

    at: int
    """The step that first carried the result."""
    position: int
    tokens: float
    cut_tokens: float
    missed: bool | None = None
    """Whether it lost something that the agent then wrote. None if its text was not read."""
    tested: bool = False
    """Whether the agent wrote anything that only this result had given it."""


class OutputCap(Change):
    """The what-if that caps shell results.

    A cut that lost something costs the whole result after all, and a request for it.
    """

    stage = Stage.RESULTS

    def __init__(self, history: AgentHistory, tokens: int) -> None:
        self._bytes = tokens * BYTES_A_TOKEN
        found = {x: list(self._cuts_in(x, history)) for x in history.timelines if not x.is_aside}
        self._cuts = {timeline: cuts for timeline, cuts in found.items() if cuts}
        self._miss_rates = {Case.WORST: 1.0, Case.LIKELY: 1.0, Case.BEST: 0.0}
        """For each case, the share of the unread cuts that is taken to lose something."""

    def apply(self, timeline: Timeline, steps: list[Step], case: Case) -> list[Step]:
        if timeline not in self._cuts:
            return steps
        growth: defaultdict[int, float] = defaultdict(float)
        retries: defaultdict[int, float] = defaultdict(float)
        for cut in self._cuts[timeline]:
            as_read = cut.missed is not None and case is not Case.BEST
            misses = bool(cut.missed) if as_read else self._miss_rates[case]
            growth[cut.at] += misses * cut.tokens - cut.cut_tokens
            retries[cut.at] += misses
        changed = []
        for at, step in enumerate(resize(steps, growth)):
            changed.append(step)
            if times := retries.get(at):
                again = replace(step, kept=step.context, output=RETRY_CALL_TOKENS, times=times)
                changed.append(replace(again, observed=None, compacted=False))
        return changed

    def check_cuts(self) -> tuple[int, int]:
        """Reads a seeded sample of the text. Gives how many cuts it tested, and how many missed."""
        stretches = dict(self._stretches())
        for stretch, text in read_texts(_sample(list(stretches))):
            if text:
                self._check(text, stretches[stretch])
        read = [x for cuts in self._cuts.values() for x in cuts if x.missed is not None]
        tested, missed = sum(x.tested for x in read), sum(bool(x.missed) for x in read)
        if tested:
            self._miss_rates[Case.LIKELY] = missed / len(read)
            self._miss_rates[Case.WORST] = highest_miss_rate(missed, len(read))
        else:  # there is no evidence that any cut is harmless
            for cut in read:
                cut.missed = True
        return tested, missed

    def _cuts_in(self, timeline: Timeline, history: AgentHistory) -> Iterator[_Cut]:
        requests = timeline.conversation.requests
        long = {
            id(part): position
            for request in requests
            for position, part in enumerate(request.added)
            if part.size > self._bytes and part.source.kind is Kind.SHELL
        }
        for text_cost in (
            attribute(timeline.conversation, history.pricing).text_costs if long else ()
        ):
            if text_cost.part and id(text_cost.part) in long:
                cut = text_cost.entered * (1 - self._bytes / text_cost.part.size)
                yield _Cut(text_cost.at, long[id(text_cost.part)], text_cost.entered, cut)

    def _stretches(self) -> Iterator[tuple[Stretch, list[_Cut]]]:
        for timeline, cuts in self._cuts.items():
            for stretch in stretches_of(timeline.conversation):
                if inside := [x for x in cuts if stretch.span.start <= x.at < stretch.span.stop]:
                    yield stretch, inside

    def _check(self, text: StretchText, cuts: Sequence[_Cut]) -> None:
        places = {(cut.at - text.stretch.span.start, cut.position): cut for cut in cuts}

        @cache
        def remains(place: ResultPlace) -> ShortenedResult | None:
            if place not in places:
                return None
            whole, half = text.part(place).text or "", self._bytes // 2
            return ShortenedResult(f"{whole[:half]}\n{whole[-half:]}")

        for place, cut in places.items():
            needs = text.needs.get(place, ())
            cut.tested = any(is_tested(need, remains) for need in needs)
            cut.missed = any(is_missed(need, remains) for need in needs)


def _sample(stretches: list[Stretch]) -> Iterator[Stretch]:
    random.Random(0).shuffle(stretches)
    size = 0
    for stretch in stretches:
        if size > _CHECKED_BYTES:
            return
        size += stretch.size
        yield stretch
