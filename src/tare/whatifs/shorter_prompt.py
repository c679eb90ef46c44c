"""Leaving something out of the fixed prompt, such as skills that were never used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tare.conversation import Conversation
from tare.conversation.changes import resize_fixed
from tare.conversation.simulator import Step
from tare.whatifs.change import Case, Change, Stage
from tare.whatifs.history import Timeline


@dataclass(frozen=True)
class ShorterPrompt(Change):
    """The what-if that takes some items out of every request's fixed prompt."""

    dropped_tokens: Callable[[Conversation], Sequence[int]]
    """Gives the tokens of those items that each request of a conversation carried."""
    stage = Stage.FIXED_PROMPT

    def priced_as(self, case: Case) -> Case:
        return Case.LIKELY

    def apply(self, timeline: Timeline, steps: list[Step], case: Case) -> list[Step]:
        if timeline.is_aside or not any(dropped := self.dropped_tokens(timeline.conversation)):
            return steps
        return resize_fixed(steps, [-tokens for tokens in dropped])
