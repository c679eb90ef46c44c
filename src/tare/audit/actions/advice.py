"""Gathers the actions on a history, and ranks them by cost."""

from collections.abc import Sequence

from msgspec.structs import replace

from tare.audit.actions import caching, fixed_prompt, oversize
from tare.audit.actions.costs import PricedConversation
from tare.audit.actions.spending import spending
from tare.audit.observed import observe
from tare.audit.result import AuditResult
from tare.conversation import Conversation
from tare.conversation.breaks import CacheBreak, cache_breaks
from tare.histories.transcript import RECORDING
from tare.prices import Prices


def with_advice(
    result: AuditResult, conversations: Sequence[Conversation], prices: Prices
) -> AuditResult:
    """Adds the actions, the fixed prompt's items and the subtotals to a result."""
    pricing = prices.rates
    history = [
        PricedConversation(
            x,
            [(request, pricing(request)) for request in x.requests if request.billed],
            _breaks(x),
        )
        for x in conversations
    ]
    lines, unused = fixed_prompt.itemise(history, one_project=bool(result.history.project))
    found = [
        *caching.actions(history, pricing),
        unused,
        oversize.long_context(history),
        oversize.subagent_model(history, pricing),
    ]
    actions = [action for action in found if action]
    if all(x.host == RECORDING for x in conversations):
        from tare.audit.actions.app.advice import AppAdvisor  # the gateway is slow to import

        actions = AppAdvisor(conversations, pricing).revised(actions)
    ranked = sorted(actions, key=lambda x: (-(x.cost_usd or 0), -(x.tokens or 0)))
    return replace(
        result,
        actions=tuple(ranked),
        fixed_prompt=lines,
        spending=spending(history, pricing),
        observed=observe(conversations),
        prices=prices.used(),
    )


def _breaks(conversation: Conversation) -> list[CacheBreak]:
    """Finds the period's cache breaks. A resumed session could have read its earlier cache."""
    requests, earlier = conversation.requests, len(conversation.resumed)
    return [
        found._replace(at=found.at - earlier)
        for found in cache_breaks([*conversation.resumed, *requests])
        if found.at >= earlier and requests[found.at - earlier].billed
    ]
