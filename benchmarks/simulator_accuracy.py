"""How far the simulator is from real bills, when it is given only growth and times.

python benchmarks/simulator_accuracy.py FOLDER...    one folder of transcripts for each team
"""

import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tare.conversation.changes import unanchored
from tare.conversation.simulator import Step, bill
from tare.histories import discovery
from tare.histories.agents import AGENTS
from tare.histories.copies import mark_copies
from tare.histories.reading import reading
from tare.histories.transcript import Detail
from tare.prices import Prices
from tare.terminal import quiet
from tare.whatifs.change import Case
from tare.whatifs.compact_at import CompactAt, CompactionSizes, count_compactions
from tare.whatifs.history import AgentHistory


class Compactions(NamedTuple):
    real: int
    predicted: int
    window: int
    bill_error: float
    """In per cent, from each conversation's first real compaction on."""


def read_history(folder: Path) -> AgentHistory:
    with reading(discovery.find([folder]).sizes, Detail.SIZES, quiet) as transcripts:
        pass
    conversations = [x for transcript in transcripts for x in transcript.conversations]
    mark_copies(conversations)
    return AgentHistory(AGENTS[conversations[0].host], conversations, Prices().rates)


def anchored_bill(history: AgentHistory) -> float:
    return sum(bill(x.steps, history.pricing) for x in history.timelines)


def bill_error(history: AgentHistory) -> float:
    """In per cent, with the cache's clock in place of the real hits and misses."""
    simulated = sum(bill(unanchored(x.steps), history.pricing) for x in history.timelines)
    return 100 * (simulated / history.bill - 1)


def compactions(history: AgentHistory) -> Compactions | None:
    """Takes out the real compactions and the real misses, and compacts at the team's own window.

    That window is the middle one of the sizes that its contexts were about to reach.
    """
    sizes = CompactionSizes.of(history)
    pairs = [x for timeline in history.timelines for x in pairwise(timeline.steps)]
    reached = [x.context for x, after in pairs if after.compacted and after.request.billed]
    if not reached:
        return None
    window = round(median(reached)) + sizes.step_growth
    change = CompactAt(window, sizes, keeps_real=False)
    real = simulated = 0.0
    for timeline in history.timelines:
        if first := next((at for at, x in enumerate(timeline.steps) if x.compacted), None):
            # The summary requests are not recorded, and so are estimated on both sides.
            whole = timeline.bill + bill(change.unrecorded(timeline, Case.LIKELY), history.pricing)
            real += whole - bill(timeline.steps[:first], history.pricing)
            steps = change.apply(timeline, unanchored(timeline.steps), Case.LIKELY)
            before = steps[: _position(steps, timeline.steps[first])]
            simulated += bill(steps, history.pricing) - bill(before, history.pricing)
    predicted = count_compactions(history, change)
    return Compactions(len(reached), predicted, window, 100 * (simulated / real - 1))


def _position(steps: Sequence[Step], real: Step) -> int:
    return next(at for at, step in enumerate(steps) if step.request is real.request)


def row(team: str, history: AgentHistory) -> str:
    cells = [team, f"${anchored_bill(history):.2f}", f"{bill_error(history):+.1f}%"]
    if found := compactions(history):
        cells += [str(found.real), str(found.predicted), f"{found.bill_error:+.1f}%"]
    else:
        cells += ["0", "", ""]
    return f"| {' | '.join(cells)} |"


def main(folders: Sequence[str]) -> None:
    print("| Team | Bill | Error, misses hidden | Compactions | Predicted | Error from then on |")
    print("|---|---|---|---|---|---|")
    for folder in map(Path, folders):
        print(row(folder.name, read_history(folder)))


if __name__ == "__main__":
    main(sys.argv[1:])
