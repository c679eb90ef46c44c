"""The actions on what is larger than it may need to be: a context, and a subagent's model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from tare.audit.actions import remedies
from tare.audit.actions.costs import CostSum, PricedConversation, dearest_first
from tare.audit.actions.result import TOPICS, Action
from tare.conversation import Pricing, cost
from tare.conversation.cost import context_cost
from tare.histories.transcript import RECORDING
from tare.wording import counted, listed

LONG_CONTEXT = 100_000
"""A context counts as long above this many tokens, which is half of the commonest window."""
_SMALL_MODELS = {
    r"haiku|luna|\b(mini|nano|flash)\b": None,
    r"claude-(\w+-)?[34]\b": "claude-haiku-4-5",
    r"claude": "claude-haiku-5-5",
    r"gpt-5\.6": "gpt-5.6-luna",
    r"gpt-[45]": "gpt-5.4-mini",
    r"gpt-": "gpt-6-luna",
}
"""The provider's small model of the same generation. None for one that is small already."""
_SPAWNING_TOOLS = frozenset({"Agent", "Task", "spawn_agent"})


def long_context(history: Sequence[PricedConversation]) -> Action | None:
    hosts: defaultdict[str, CostSum] = defaultdict(CostSum)
    conversations = largest = 0
    for conversation, billed, _ in history:
        long = [(x, rates) for x, rates in billed if x.usage.context > LONG_CONTEXT]
        conversations += bool(long)
        for request, rates in long:
            size = request.usage.context
            # The newest text is paid for in a short context too, so the excess is the oldest.
            dollars = context_cost(request.usage, rates, 0, size - LONG_CONTEXT) if rates else None
            hosts[conversation.host].add(size - LONG_CONTEXT, dollars)
            largest = max(largest, size)
    if not hosts:
        return None
    whole = CostSum.sum(hosts.values())
    return Action(
        id="long-context",
        title=TOPICS["long-context"],
        evidence=(
            f"{counted(whole.count, 'request')} in {counted(conversations, 'conversation')} "
            f"carried more than that, up to {largest:,}. The cost is of carrying the excess."
        ),
        cost_usd=whole.cost_usd,
        tokens=round(whole.tokens),
        steps=tuple(map(remedies.shorter_context, dearest_first(hosts))),
    )


def subagent_model(history: Sequence[PricedConversation], pricing: Pricing) -> Action | None:
    subagents = [x for x in history if x.conversation.subagent]
    if not subagents:
        return _unrecorded_subagents(history)
    hosts: defaultdict[str, CostSum] = defaultdict(CostSum)
    models: set[str] = set()
    for conversation, billed, _ in subagents:
        if conversation.keeps_parents_model:
            continue
        for request, rates in billed:
            if (small := _small_model(request.model)) is None:
                continue
            usage, low = request.usage, pricing(replace(request, model=small)) if small else None
            extra = max(0, cost(usage, rates) - cost(usage, low)) if rates and low else None
            if extra != 0:
                hosts[conversation.host].add(usage.total, extra)
                models.add(request.model)
    if not hosts:
        return None
    whole = CostSum.sum(hosts.values())
    smaller = listed(sorted({small for x in models if (small := _small_model(x))}), "or")
    return Action(
        id="subagent-model",
        title=TOPICS["subagent-model"],
        evidence=(
            f"Subagents made {counted(whole.count, 'request')} on {listed(sorted(models))}. The "
            f"cost is what they came to beyond the same tokens on {smaller or 'a small model'}."
        ),
        cost_usd=whole.cost_usd,
        tokens=round(whole.tokens),
        steps=tuple(map(remedies.smaller_subagents, dearest_first(hosts))),
    )


def _unrecorded_subagents(history: Sequence[PricedConversation]) -> Action | None:
    if any(x.conversation.names & _SPAWNING_TOOLS for x in history):
        evidence = "Subagents were started, but their transcripts are not among these."
    elif all(x.conversation.host == RECORDING for x in history):
        evidence = "A recording does not say which requests are a subagent's."
    else:
        return None
    return Action(id="subagent-model", title=TOPICS["subagent-model"], evidence=evidence)


@cache
def _small_model(model: str) -> str | None:
    """Names the small model to compare with: None if this is one, and empty if none is known."""
    return next((x for name, x in _SMALL_MODELS.items() if re.search(name, model.lower())), "")
