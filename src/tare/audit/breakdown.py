"""The texts' costs, summed by part of the context, by tool and by command family."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from tare.audit.result import Attribution, AttributionLine, CarriedCost
from tare.conversation import Kind, Source
from tare.conversation.attribution import TextCost, TextCostSum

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


def carried_cost(cost_sum: TextCostSum) -> CarriedCost:
    return CarriedCost(tokens=round(cost_sum.tokens), cost_usd=round(cost_sum.cost, 8))


class Breakdown:
    """Collects the texts' costs of a whole history, for the tables of where it went."""

    def __init__(self) -> None:
        self._by_source: defaultdict[Source, TextCostSum] = defaultdict(TextCostSum)
        self._by_source[Source(Kind.UNKNOWN)] = TextCostSum()  # shown even when it is nothing

    def add(self, text_costs: Iterable[TextCost]) -> None:
        for text_cost in text_costs:
            self._by_source[text_cost.source].add(text_cost)

    def attribution(self) -> Attribution:
        return Attribution(
            parts=self._lines(lambda source: _PARTS.get(source.kind, _RESULTS)),
            tools=self._lines(lambda source: source.tool),
            families=self._lines(lambda source: source.family),
        )

    def _lines(self, name_of: Callable[[Source], str]) -> tuple[AttributionLine, ...]:
        groups: defaultdict[str, TextCostSum] = defaultdict(TextCostSum)
        for source, cost_sum in self._by_source.items():
            if name := name_of(source):
                groups[name].add(cost_sum)
        ranked = sorted(groups, key=lambda name: (-groups[name].cost, -groups[name].tokens, name))
        return tuple(_line(name, groups[name]) for name in ranked)


def _line(name: str, total: TextCostSum) -> AttributionLine:
    return AttributionLine(
        name=name,
        count=total.count,
        entered_tokens=round(total.entered),
        carried=carried_cost(total),
    )
