"""An app's actions. A step is advised only if it saves under every doubt that tare can price."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import gt

from msgspec.structs import replace

from tare.audit.actions.app import marks, prefix, tools
from tare.audit.actions.app.pricing import AppPricer, AppRequest, app_requests
from tare.audit.actions.costs import NAMES_SHOWN, CostSum
from tare.audit.actions.result import Action, ActionId, Remedy
from tare.conversation import RELATIVE_RATES, Conversation, Pricing, Usage, cost
from tare.conversation.breaks import SMALLEST_BREAK_TOKENS
from tare.conversation.cost import context_cost
from tare.conversation.record import BreakCause
from tare.histories.readers.base import safe_name
from tare.histories.transcript import RECORDING
from tare.wording import counted, listed, listed_up_to

_LEAST_SAVING = 0.01
"""A change to the cache that saves less of the bill is within the estimate's error."""
_SIZE_ERRORS = (0.85, 1.15)
"""Each change is also priced with sizes off by these factors.

Sizes are estimated, and a prefix near the shortest that is cached may fall on either side.
"""
_UNEXPLAINED_READS = 0.2
"""If simulated and real reads differ by this share of the input, this cache is not understood."""
_CHANGES = {BreakCause.TOOLS: "the tools' order", BreakCause.PROMPT: "the system prompt"}


class AppAdvisor:
    """Finds what to change in an app, by making each change to its requests and pricing it."""

    def __init__(self, conversations: Sequence[Conversation], pricing: Pricing) -> None:
        self._requests = app_requests(conversations)
        self._priced = any(pricing(x.request) for x in self._requests)
        self._pricing: Pricing = pricing if self._priced else lambda _: RELATIVE_RATES
        self._pricer = AppPricer(self._pricing)
        self._usage = Usage.sum(self._pricer.usages(self._requests))
        self._cost = self._pricer.cost(self._requests)
        self._paid = sum(
            cost(x.request.usage, rates)
            for x in self._requests
            if (rates := self._pricing(x.request))
        )
        paid = Usage.sum(x.request.usage for x in self._requests)
        self._knows_the_cache = (
            abs(self._usage.cache_read - paid.cache_read) <= _UNEXPLAINED_READS * paid.context
        )

    def revised(self, actions: Sequence[Action]) -> list[Action]:
        """Replaces the actions that rest on token counts alone with what the text shows."""
        found: dict[ActionId, Action | None] = {x.id: x for x in actions}
        found["unused-context"] = self._unused_tools()
        if self._knows_the_cache and self._cost:
            found["cache-off"] = marking = self._marks()
            found["cache-lost"] = self._prefix(marking) or found.get("cache-lost")
        else:
            found["cache-lost"] = self._window() or found.get("cache-lost")
        revised = [action for action in found.values() if action]
        if self._priced:
            return revised
        return [replace(action, cost_usd=None, saving_usd=None) for action in revised]

    def _saving(self, changed: Sequence[AppRequest], least: float = 0) -> float | None:
        """Gives what the changed requests save, if that exceeds `least` and no doubt undoes it."""
        saving = self._cost - self._pricer.cost(changed)
        if saving <= least or any(
            map(gt, self._costs_under_doubt(changed), self._own_costs_under_doubt)
        ):
            return None
        return round(saving * min(1, self._paid / self._cost), 8)

    @cached_property
    def _own_costs_under_doubt(self) -> list[float]:
        return list(self._costs_under_doubt(self._requests))

    def _costs_under_doubt(self, requests: Sequence[AppRequest]) -> Iterator[float]:
        """Prices them at other sizes, and as in a replay, where parallel calls share the cache."""
        for error in _SIZE_ERRORS:
            yield self._pricer.cost([x._replace(scale=x.scale * error) for x in requests])
        if any(x.beside_first for x in requests):
            yield self._pricer.cost([x._replace(beside_first=False) for x in requests])

    def _newly_read(self, changed: Sequence[AppRequest]) -> int:
        return max(0, Usage.sum(self._pricer.usages(changed)).cache_read - self._usage.cache_read)

    def _marks(self) -> Action | None:
        if not (marking := marks.cheapest_marking(self._requests, self._pricer)):
            return None
        changed = marking.applied(self._requests)
        if not (saving := self._saving(changed, _LEAST_SAVING * self._cost)):
            return None
        read, title = self._newly_read(changed), "Caching is off"
        if marks.has_marks(self._requests):
            title = "Other cache marks would cost less"
        elif not any(x.needs_marks for x in self._requests):
            title = "A cache mark is missing"
        evidence = f"{read:,} more tokens would have been read from the cache."
        if not read:
            evidence = "The app pays for writes to the cache that no later request reads."
        return Action(
            id="cache-off",
            title=title,
            evidence=f"{evidence} Of the markings that tare tried, this one cost least.",
            cost_usd=saving,
            saving_usd=saving,
            tokens=read or self._usage.cache_write,
            steps=tuple(marks.steps(marking, self._requests)),
        )

    def _unused_tools(self) -> Action | None:
        if not (unused := tools.never_called(self._requests)):
            return None
        changed = tools.without(self._requests, set(unused))
        tokens = self._usage.context - Usage.sum(self._pricer.usages(changed)).context
        names = [safe_name(x, "an unnamed tool") for x in unused]
        shown = listed_up_to(names, NAMES_SHOWN)
        requests = counted(len(self._requests), "request")
        text = "Leave them out, unless other inputs than these need them:"
        step = Remedy(
            RECORDING, "leave them out, unless other inputs need them", text, "\n".join(names)
        )
        saving = self._saving(changed)
        if self._cost and not saving:
            text = "Keep them: without them, the prompt may be too short for the provider to cache."
            step, saving = Remedy(RECORDING, "keep them", text), 0.0
        offered = counted(len(tools.offered(self._requests)), "tool")
        return Action(
            id="unused-context",
            title=f"{len(unused):,} of {offered} never called",
            evidence=f"Offered, and never called in {requests}: {shown}.",
            cost_usd=saving,
            saving_usd=saving,
            tokens=tokens,
            steps=(step,),
        )

    def _prefix(self, marks_alone: Action | None) -> Action | None:
        """Advises a steady prefix, together with cache marks if it pays only with them."""
        fixes, changed = [], self._requests
        for find in prefix.steady_tools, prefix.steady_system_prompt:
            if fix := find(changed):
                fixes.append(fix)
                changed = fix.requests
        steps = [fix.step for fix in fixes]
        if fixes and (marking := marks.cheapest_marking(changed, self._pricer)):
            marked = marking.applied(changed)
            if self._pricer.cost(changed) - self._pricer.cost(marked) > _LEAST_SAVING * self._cost:
                steps += marks.steps(marking, changed)
                changed = marked
        least = _LEAST_SAVING * self._cost + ((marks_alone and marks_alone.saving_usd) or 0)
        window = self._window()
        if not (fixes and (saving := self._saving(changed, least))):
            return window
        what = listed(_CHANGES[fix.cause] for fix in fixes)
        read = self._newly_read(changed)
        brief = ", and ".join(dict.fromkeys(step.brief for step in steps))
        counts = listed(f"{_CHANGES[fix.cause]} {counted(fix.changes, 'time')}" for fix in fixes)
        return Action(
            id="cache-lost",
            title=f"A change of {what} breaks the cache",
            evidence=(
                f"The app changed {counts}. With all of the step, {read:,} more tokens would have "
                f"been read from the cache. {window.evidence if window else ''}"
            ).strip(),
            cost_usd=saving,
            saving_usd=saving,
            tokens=read,
            steps=tuple(replace(step, brief=brief) for step in steps),
        )

    def _window(self) -> Action | None:
        """Reports a moving window of turns. It claims no saving: keeping them is other work."""
        resent = CostSum()
        for sent, first, last in prefix.moving_window(self._requests):
            usage, rates = sent.request.usage, self._pricing(sent.request)
            start, end = (self._pricer.tokens(sent, sent.pieces[:x]) for x in (first, last))
            start = min(max(start, usage.cache_read), end)
            read = Usage(cache_read=end - start)
            extra = context_cost(usage, rates, start, end) - cost(read, rates) if rates else None
            resent.add(end - start, extra)
        if resent.tokens < SMALLEST_BREAK_TOKENS:
            return None
        text = (
            "Each request begins with other turns than the one before, so the cache can hold only "
            "what comes before them. A mark at such a request's end is paid for and never read."
        )
        tokens = round(resent.tokens)
        return Action(
            id="cache-lost",
            title="A moving window of turns breaks the cache",
            evidence=(
                f"The app keeps a moving window of turns. {counted(resent.count, 'request')} "
                f"dropped the oldest, and sent {tokens:,} tokens again that no cache could serve."
            ),
            cost_usd=resent.cost_usd,
            tokens=tokens,
            steps=(Remedy(RECORDING, "only what comes before the turns can be cached", text),),
        )
