"""One agent's history, in the form in which changes to it are priced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from tare.conversation import Conversation, Pricing, cost
from tare.conversation.attribution import fixed_prompt_tokens
from tare.conversation.simulator import Step
from tare.conversation.steps import steps_of
from tare.histories.agents.interface import Agent

_RESUMED_PROMPT = 2
"""An opening of more than this many times the usual one holds old text besides the prompt."""


@dataclass(eq=False)
class Timeline:
    """The unchanged steps of one conversation."""

    conversation: Conversation
    steps: list[Step]
    bill: float
    is_aside: bool = False
    """True of a request that was paid for beside the conversation, and stands here alone."""

    @property
    def session(self) -> object:
        """Identifies its session. A subagent belongs to the session whose id it shares."""
        return self.conversation.id or id(self.conversation)


class AgentHistory:
    """One coding agent's conversations as steps, with what they really cost."""

    def __init__(
        self, agent: Agent, conversations: Sequence[Conversation], pricing: Pricing
    ) -> None:
        self.agent, self.pricing = agent, pricing
        self.timelines = list(self._timelines([x for x in conversations if x.requests]))
        self.bill = sum(timeline.bill for timeline in self.timelines)

    @cached_property
    def steps(self) -> list[Step]:
        """The billed steps of all its conversations, without the asides."""
        own = (timeline for timeline in self.timelines if not timeline.is_aside)
        return [step for timeline in own for step in timeline.steps if step.request.billed]

    def _timelines(self, conversations: Sequence[Conversation]) -> Iterator[Timeline]:
        for subagent in False, True:
            alike = [x for x in conversations if x.subagent == subagent]
            if not alike:
                continue
            usual = median(fixed_prompt_tokens(x.requests[0]) for x in alike)
            for conversation in alike:
                yield self._timeline(
                    conversation, steps_of(conversation, round(_RESUMED_PROMPT * usual))
                )
                for request in conversation.asides:
                    alone = steps_of(Conversation(conversation.host, [request]))
                    yield self._timeline(conversation, alone, is_aside=True)

    def _timeline(
        self, conversation: Conversation, steps: list[Step], *, is_aside: bool = False
    ) -> Timeline:
        paid = 0.0
        for step in steps:
            if step.request.billed and (rates := self.pricing(step.request)):
                paid += cost(step.request.usage, rates)
        return Timeline(conversation, steps, paid, is_aside)
