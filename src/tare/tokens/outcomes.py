"""What the scripted agent did, before its tokens are added up."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from tare.hosts import StandingCost
from tare.tokens.misses import Judgement
from tare.tokens.result import SaverResult, ScenarioCall, Variation


@dataclass
class ScenarioOutcome:
    """The calls that one scenario took on one arm, and how they ended."""

    calls: list[ScenarioCall] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    """What each call showed, where a proxy or `--show` needs it."""
    lookups: list[StandingCost] = field(default_factory=list)
    """What its tools cost to load, whether or not an earlier scenario has loaded them."""
    saver: str | None = None
    judgement: Judgement = field(default_factory=Judgement)
    failure: str | None = None
    silent: bool = False
    """The plain call printed nothing."""
    varies: Variation | None = None

    @property
    def timed_out(self) -> bool:
        return any(call.exit_code is None for call in self.calls)

    def retry_as(self, plain: "ScenarioOutcome") -> None:
        """Pays for the baseline's calls, without making them again."""
        self.calls = self.calls + plain.calls
        self.replies = self.replies + plain.replies
        self.lookups = self.lookups + plain.lookups


@dataclass(frozen=True)
class Arm:
    """One pass over the scenarios, without savers or with one stack of them."""

    mode: Literal["baseline", "stack"]
    loaded: tuple[StandingCost, ...]
    """What is in the context, and belongs to no scenario."""
    outcomes: dict[str, ScenarioOutcome]
    host_version: str = ""
    host_prompt_tokens: int = 0
    savers: dict[str, SaverResult] = field(default_factory=dict)
    call_outs: dict[str, dict[str, int]] = field(default_factory=dict)
    ablation: str | None = None


def tokens_spent(outcomes: Iterable[ScenarioOutcome]) -> int:
    """Counts the tokens of the outcomes' calls and results, and of each look-up once."""
    tokens = 0
    lookups: dict[str, int] = {}
    for outcome in outcomes:
        tokens += sum(call.call_tokens + call.seen_tokens for call in outcome.calls)
        lookups |= {x.name: x.input_tokens + x.output_tokens for x in outcome.lookups}
    return tokens + sum(lookups.values())
