"""From one proved conversation to its figures."""

from collections.abc import Sequence
from statistics import median

from tare.frameworks.live.relay import Relayed
from tare.frameworks.live.result import COST, FIRST_TURN, OWN_SHARE, OWN_TIME, PER_TURN


def sample(
    relayed: Sequence[Relayed], askers: Sequence[int], tool_times: Sequence[float], wall: float
) -> dict[str, float]:
    """A turn ends when its tool call does. `askers` holds the request that asked for each call."""
    turns = []
    began, first = 0.0, 0
    for asker, ended in zip(askers, tool_times, strict=True):
        turns.append(_without_relay(ended - began, relayed[first : asker + 1]))
        began, first = ended, asker + 1
    own = max(0.0, wall - _covered([(x.arrived, x.answered) for x in relayed]))
    whole = max(own, _without_relay(wall, relayed))
    figures = {
        FIRST_TURN: 1000 * turns[0],
        PER_TURN: 1000 * median(turns),
        OWN_TIME: 1000 * own,
        OWN_SHARE: 100 * own / whole if whole else 0.0,
    }
    costs = [x.answer.cost_usd for x in relayed if x.answer.cost_usd is not None]
    return figures | ({COST: sum(costs)} if len(costs) == len(relayed) else {})


def _without_relay(seconds: float, relayed: Sequence[Relayed]) -> float:
    """Less the relay's own time, its failed attempts and its waits."""
    return max(
        0.0, seconds - _covered([(x.arrived, x.answered - x.answer.seconds) for x in relayed])
    )


def _covered(spans: Sequence[tuple[float, float]]) -> float:
    """The time that any span covers: a framework may have two requests under way at once."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total
