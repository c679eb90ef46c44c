"""What each tool result of a history cost, and what asking for it again would."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from itertools import chain, pairwise
from operator import attrgetter

import msgspec

from tare.conversation import (
    BYTES_A_TOKEN,
    Conversation,
    Kind,
    Pricing,
    Rates,
    Request,
    Source,
    Usage,
    cost,
    total_cost,
)
from tare.conversation.attribution import AttributedCosts, TextCost, TextCostSum
from tare.evidence import Mix, MixSlice, band_of, family_of
from tare.evidence.mix import RETRY_CALL_TOKENS
from tare.evidence.reach import RESULTS
from tare.judging.in_use import has_schemas_in_prompt

_COUNTING_RATES = Rates(**dict.fromkeys(Rates.__struct_fields__, 1e6))
"""With these rates a cost is a count of tokens, for a history with no prices."""
_WITHIN_REACH = frozenset((*RESULTS, Kind.MCP_LISTING))


class ResultCost(msgspec.Struct, frozen=True, gc=False):
    """What one tool result cost, and the prices at its place in the conversation."""

    text_cost: TextCost
    cost: float
    retry: float
    """What one more request would cost there."""
    token: float
    """What one more token in this result would cost, over all the requests that carried it."""
    output_token: float

    @property
    def miss(self) -> float:
        """What a harmful cut costs: the whole result after all, and a request for it."""
        return self.cost + self.retry


@dataclass(eq=False, slots=True)
class Stretch:
    """The requests of a conversation from one compaction to the next."""

    conversation: Conversation
    span: slice
    results: list[ResultCost] = field(default_factory=list)
    prose: float = 0.0
    """What the model's own words cost, written and then carried."""

    @property
    def requests(self) -> list[Request]:
        return self.conversation.requests[self.span]

    @property
    def size(self) -> int:
        """The bytes of text that it holds."""
        return sum(x.reply_size + sum(part.size for part in x.added) for x in self.requests)

    def place_of(self, result: ResultCost) -> tuple[int, int]:
        """Finds a result in the stretch: the index of its request, and its own among the parts."""
        at = result.text_cost.at
        added = self.conversation.requests[at].added
        return at - self.span.start, next(
            n for n, x in enumerate(added) if x is result.text_cost.part
        )


def stretches_of(conversation: Conversation) -> list[Stretch]:
    requests = conversation.requests
    starts = [at for at, request in enumerate(requests) if request.compacted or not at]
    return [Stretch(conversation, slice(*span)) for span in pairwise([*starts, len(requests)])]


@dataclass(eq=False, slots=True)
class ConversationCosts:
    """One conversation's costs, sorted by what a saver could touch."""

    conversation: Conversation
    stretches: list[Stretch]
    bill: float
    by_source: dict[Source, TextCostSum]
    """The cost of its results, and of its fixed prompt if that holds MCP schemas."""
    standing_token: TextCostSum
    """What one more token in every request would cost."""
    savers_in_use: Set[str]

    @property
    def results(self) -> Iterator[ResultCost]:
        return chain.from_iterable(stretch.results for stretch in self.stretches)


class HistoryCosts:
    """Collects a whole history's costs, in dollars, or in tokens if there is no `pricing`."""

    def __init__(self, pricing: Pricing | None) -> None:
        self._pricing = pricing or (lambda _: _COUNTING_RATES)
        self.cost_of: Callable[[TextCost | TextCostSum], float] = attrgetter(
            "cost" if pricing else "tokens"
        )
        self.conversations: list[ConversationCosts] = []
        self.sources: set[Source] = set()
        self.bill = 0.0
        self._requests = 0
        self._prefix = self._output = self._prose = self._schemas = 0.0
        self._results: defaultdict[Source, list[ResultCost]] = defaultdict(list)

    def add(
        self, conversation: Conversation, attributed: AttributedCosts, savers_in_use: Set[str]
    ) -> None:
        requests = conversation.requests
        stretches = stretches_of(conversation)
        owners = [x for x in stretches for _ in x.requests]
        prices = [self._pricing(request) if request.billed else None for request in requests]
        by_source: defaultdict[Source, TextCostSum] = defaultdict(TextCostSum)
        cost_of = self.cost_of
        for text_cost in reversed(attributed.text_costs):
            kind, at, paid = text_cost.source.kind, text_cost.at, cost_of(text_cost)
            if kind in _WITHIN_REACH:
                retry = output = 0.0
                if rates := prices[at]:
                    again = Usage(cache_read=requests[at].usage.context, output=RETRY_CALL_TOKENS)
                    retry, output = cost(again, rates), rates.output / 1e6
                result = ResultCost(text_cost, paid, retry, paid / (text_cost.entered or 1), output)
                owners[at].results.append(result)
                self._results[text_cost.source].append(result)
                by_source[text_cost.source].add(text_cost)
            elif kind is Kind.REPLY:
                if at and (words := requests[at - 1].prose_size / BYTES_A_TOKEN):
                    owners[at].prose += paid * min(1, words / text_cost.entered)
            elif kind is Kind.FIXED and has_schemas_in_prompt(conversation):
                self._schemas += paid
                by_source[text_cost.source].add(text_cost)
        for request, rates, owner in zip(requests, prices, owners, strict=True):
            if rates:
                each = rates.output / 1e6
                self._output += each
                owner.prose += each * request.prose_size / BYTES_A_TOKEN
        bill = sum(map(cost_of, attributed.text_costs))
        token = TextCostSum(
            count=1, entered=1, tokens=attributed.requests, cost=attributed.prefix_cost
        )
        self.conversations.append(
            ConversationCosts(conversation, stretches, bill, by_source, token, savers_in_use)
        )
        self.sources.update(by_source)
        self.bill += bill
        self._prose += sum(stretch.prose for stretch in stretches)
        self._requests += attributed.requests
        self._prefix += cost_of(token)

    def cost_of_stretch(self, stretch: Stretch) -> float:
        return sum(total_cost([x], self._pricing) or 0 for x in stretch.requests if x.billed)

    def _share(self, amount: float) -> float:
        return share_of(self.bill, amount)

    def mix(self) -> Mix:
        """Sums the costs into shares that hold no names, and so can be published."""
        return Mix(
            conversations=len(self.conversations),
            requests=self._requests,
            standing_token=self._share(self._prefix),
            output_token=self._share(self._output / (self._requests or 1)),
            prose=self._share(self._prose),
            schemas=self._share(self._schemas),
            slices=tuple(self._nameless_slices()),
        )

    def _nameless_slices(self) -> Iterator[MixSlice]:
        merged: defaultdict[tuple[Kind, str, int], list[ResultCost]] = defaultdict(list)
        for source, results in self._results.items():
            family = family_of(source)
            for result in results:
                merged[source.kind, family, band_of(result.text_cost.entered)].append(result)
        for (kind, family, band), results in sorted(merged.items()):
            yield MixSlice(
                kind=kind,
                family=family,
                band=band,
                results=len(results),
                tokens=round(sum(x.text_cost.entered for x in results)),
                share=self._share(sum(x.cost for x in results)),
                retries=self._share(sum(x.retry for x in results)),
                added_token=self._share(sum(x.token for x in results)),
            )


def share_of(bill: float, amount: float) -> float:
    """Gives an amount in per cent of the bill, to five significant digits."""
    return float(f"{100 * amount / (bill or 1):.5g}")
