"""Charges summed by part of the context, by tool and by command family."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from tare.audit.result import Amount, Attribution, Line
from tare.conversation import Kind, Source
from tare.conversation.attribution import Charge, Tally

_PARTS = {
    Kind.FIXED: "fixed prompt",
    Kind.MCP_LISTING: "fixed prompt",
    Kind.PROMPT: "conversation: prompts",
    Kind.REPLY: "conversation: earlier replies",
    Kind.REMINDER: "conversation: host's reminders",
    Kind.SUMMARY: "conversation: summaries",
    Kind.OUTPUT: "model output",
    Kind.UNKNOWN: "not attributed",
}
_RESULTS = "tool results"


def amount_of(tally: Tally) -> Amount:
    return Amount(tokens=round(tally.tokens), cost_usd=round(tally.cost, 8))


class Breakdown:
    def __init__(self) -> None:
        self._by_source: defaultdict[Source, Tally] = defaultdict(Tally)
        self._by_source[Source(Kind.UNKNOWN)] = Tally()  # shown even when it is nothing

    def add(self, charges: Iterable[Charge]) -> None:
        for charge in charges:
            self._by_source[charge.source].add(charge)

    def attribution(self) -> Attribution:
        return Attribution(
            parts=self._lines(lambda source: _PARTS.get(source.kind, _RESULTS)),
            tools=self._lines(lambda source: source.tool),
            families=self._lines(lambda source: source.family),
        )

    def _lines(self, name_of: Callable[[Source], str]) -> tuple[Line, ...]:
        groups: defaultdict[str, Tally] = defaultdict(Tally)
        for source, tally in self._by_source.items():
            if name := name_of(source):
                groups[name].add(tally)
        ranked = sorted(groups.items(), key=lambda x: (-x[1].cost, -x[1].tokens, x[0]))
        return tuple(
            Line(name=name, count=x.count, entered_tokens=round(x.entered), carried=amount_of(x))
            for name, x in ranked
        )
