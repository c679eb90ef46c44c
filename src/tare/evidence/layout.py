"""The part of a report that is the same wherever a saver gets a verdict."""

from collections.abc import Sequence

from tare.evidence.trials import BilledTrial
from tare.reporting import Block, Paragraph, Table, section

STACK = "the stack"
LEGEND = (
    "The figures are per cent off the bill if the agent takes the same steps, so a negative one is "
    "a cost. Standing costs and misses are paid. The likely figure is for a saver as installed: "
    "with what its hooks enforce, if the agent never calls its optional tools. An optional tool's "
    "high end is the most that it could save if the agent used it well. The stack's range leaves "
    "that use out, but a saver that was not replayed counts in its high end with all that it can "
    "reach. One more step in twenty erases a saving of 5%, so less than that does not count."
)
_CREDIT = (
    "In these public trials, agents did the same tasks with and without a saver. They change none "
    "of the figures above. Each is the geometric mean of the tasks' cost ratios, computed from the "
    "per-task data of pi-infected/token-harness-optimizer-leaderboard (5ee6ea7, MIT) or "
    "rossoctl/context-guru (da73fed, Apache-2.0). The authors of both make a rival saver."
)


def trials_section(trials: Sequence[BilledTrial]) -> list[Block]:
    header = "Saver", "Version", "Trial", "Source", "The bill (95% interval)", "Called in", "Tasks"
    rows = [
        (
            x.saver,
            x.version or "not given",
            x.trial,
            x.source,
            x.outcome,
            f"{x.runs_that_called_it} runs" if x.runs_that_called_it else "-",
            x.tasks,
        )
        for x in trials
    ]
    return section("Billed trials", Table(header, rows, 6), Paragraph(_CREDIT)) if rows else []
