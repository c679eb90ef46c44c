"""`model`: the same tokens at another model's prices."""

import re
from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from tare.conversation import Pricing
from tare.conversation.simulator import Step
from tare.whatifs.change import Case, Change, Stage
from tare.whatifs.history import AgentHistory, Timeline

_NEXT_SMALLER = {
    r"claude-opus-4": "claude-sonnet-4-6",
    r"claude-(opus|fable|mythos)": "claude-sonnet-5-6",
    r"gpt-5\.6-sol": "gpt-5.6-terra",
    r"gpt-5\.5": "gpt-5.4",
}
"""For each family of large models, the same provider's model one size down."""


@dataclass(frozen=True)
class OtherModel(Change):
    """The what-if that prices every request as if another model had answered it."""

    name: str
    pricing: Pricing
    stage = Stage.PRICES

    def priced_as(self, case: Case) -> Case:
        return Case.LIKELY

    def apply(self, timeline: Timeline, steps: list[Step], case: Case) -> list[Step]:
        # A request with no price is no part of the bill, and so must stay out of the other side.
        return [
            replace(step, request=replace(step.request, model=self.name))
            if self.pricing(step.request)
            else step
            for step in steps
        ]


def next_smaller_model(history: AgentHistory) -> str | None:
    """The model one size below the one that read the most tokens, if tare knows of one."""
    tokens: Counter[str] = Counter()
    for step in history.steps:
        tokens[step.request.model] += step.context
    main = max(tokens, key=tokens.__getitem__, default="")
    return next((x for name, x in _NEXT_SMALLER.items() if re.search(name, main.lower())), None)
