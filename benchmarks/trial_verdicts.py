"""How often is a trial's verdict wrong? `python benchmarks/trial_verdicts.py FOLDER`.

FOLDER holds thol/runs.csv and context-guru/runs.csv, which are public billed runs. Trials are
drawn from them with a fixed seed, and judged by tare's own rule. docs/trial-verdicts.md gives the
sources, the method and the figures. It exits 1 if a target is missed.
"""

import argparse
import csv
import math
import random
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import permutations
from pathlib import Path

from tare.reporting import Table, to_markdown
from tare.trial.judge import Run, detectable, rule

Pair = tuple[Run, Run]
Tasks = Sequence[Sequence[Pair]]
"""For each task, pairs of real runs. Each is there both ways round, so no arm is cheaper."""
Change = Callable[[Run, random.Random], Run]

PAIRS = (12, 40, 160)
BUDGETS = (25, 50, 100, 200, 400)
QUITTING_SHARES = (0.1, 0.25, 0.5, 1)
MOST_FALSE_ALARMS, MOST_QUITTER_WINS = 5, 1
FALSE_ALARM_DRAWS = 10
"""Times as many, since that rate can lie close to its target."""


def read_sources(folder: Path) -> dict[str, Tasks]:
    repeats = defaultdict(list)
    for row in _rows(folder / "thol/runs.csv"):
        if row["competitor"] == "control":
            run = Run("", row["task"], float(row["total_cost_usd"]), row["success"] == "1")
            repeats[row["claude_version"], row["task"]].append(run)
    benches = {"swe": defaultdict(list), "tb2": defaultdict(list)}
    for row in _rows(folder / "context-guru/runs.csv"):
        run = Run("", row["task"], float(row["cost"]), row["solved"] == "1")
        benches[row["bench"]][row["task"]].append(run)
    sources = {"THOL": repeats, "SWE-bench": benches["swe"], "Terminal-Bench": benches["tb2"]}
    return {
        name: [list(permutations(runs, 2)) for runs in tasks.values() if len(runs) > 1]
        for name, tasks in sources.items()
    }


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def saving(share: float, failing: float = 0) -> Change:
    """Every run costs `share` less, and the share `failing` of the solved ones fail."""

    def change(run: Run, chance: random.Random) -> Run:
        solved = run.solved and chance.random() >= failing
        return Run("", run.task, (run.cost_usd or 0) * (1 - share), solved)

    return change


def quitting(share: float) -> Change:
    """In `share` of its runs, the arm gives up after a tenth of the cost."""

    def change(run: Run, chance: random.Random) -> Run:
        quits = chance.random() < share
        return Run("", run.task, (run.cost_usd or 0) / 10, False) if quits else run

    return change


def one_trial(tasks: Tasks, pairs: int, change: Change, chance: random.Random) -> str:
    """The verdict of a trial that stops at the first look which gives one."""
    plain, forfeit, done = [], [], 0
    for look, tail in rule.looks(pairs).items():
        for _ in range(look - done):
            baseline, other = chance.choice(chance.choice(tasks))
            runs = [baseline], [change(other, chance)]
            if (score := rule.plain_score(*runs)) is not None:
                plain.append(score)
            if (score := rule.forfeit_score(*runs)) is not None:
                forfeit.append(score)
        done = look
        if (verdict := rule.verdict(plain, forfeit, tail)) != "unclear":
            break
    return verdict


def rates(tasks: Tasks, pairs: int, change: Change, draws: int) -> dict[str, float]:
    """The per cent of `draws` trials that end in each verdict."""
    chance = random.Random(0)
    verdicts = Counter(one_trial(tasks, pairs, change, chance) for _ in range(draws))
    return {name: 100 * verdicts[name] / draws for name in ("cheaper", "dearer", "unclear")}


def false_alarms(tasks: Tasks, pairs: int, draws: int) -> float:
    return 100 - rates(tasks, pairs, saving(0), draws)["unclear"]


def quitter_wins(tasks: Tasks, pairs: int, draws: int) -> float:
    """At the share of quitting that does best."""
    return max(rates(tasks, pairs, quitting(x), draws)["cheaper"] for x in QUITTING_SHARES)


def _errors(sources: dict[str, Tasks], draws: int) -> list[list]:
    rows = []
    for name, tasks in sources.items():
        solved = statistics.fmean(run.solved for task in tasks for run, _ in task)
        worse = saving(0.2, failing=0.15 / solved)
        for pairs in PAIRS:
            wins = rates(tasks, pairs, worse, draws)["cheaper"]
            alarms = false_alarms(tasks, pairs, draws * FALSE_ALARM_DRAWS)
            rows.append([name, pairs, alarms, quitter_wins(tasks, pairs, draws), wins])
    return rows


def _budgets(sources: dict[str, Tasks], draws: int) -> list[list]:
    rows = []
    for budget in BUDGETS:
        pairs, per_cent = detectable(budget)
        found = [rates(x, pairs, saving(per_cent / 100), draws) for x in sources.values()]
        rows.append([f"${budget}", pairs, f"{per_cent:.0f}%", *(x["cheaper"] for x in found)])
    return rows


def _description(name: str, tasks: Tasks) -> list:
    pairs = [(a, b) for task in tasks for a, b in task if a.cost_usd and b.cost_usd]
    cost = statistics.fmean(a.cost_usd + b.cost_usd for a, b in pairs)
    spread = statistics.pstdev(math.log(b.cost_usd / a.cost_usd) for a, b in pairs)
    solved = 100 * statistics.fmean(a.solved for a, _ in pairs)
    # A saving moves the forfeit score only where both arms solve the task.
    forfeit_spread = statistics.pstdev(rule.forfeit_score([a], [b]) for a, b in pairs)
    forfeit_spread /= statistics.fmean(a.solved and b.solved for a, b in pairs)
    return [name, len(tasks), f"${cost:.2f}", solved, f"{spread:.2f}", f"{forfeit_spread:.2f}"]


def _table(header: list[str], rows: list[list]) -> Table:
    return Table(
        header, [[f"{x:.1f}%" if isinstance(x, float) else x for x in row] for row in rows]
    )


def _with_error(per_cent: float, draws: int) -> float:
    """Two standard errors more: a rule exactly on target measures above it half the time."""
    return per_cent + 2 * math.sqrt(per_cent * (100 - per_cent) / draws)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=2000, help="simulated trials for each figure")
    arguments = parser.parse_args()
    sources = read_sources(arguments.folder)
    errors = _errors(sources, arguments.draws)
    described = [_description(*source) for source in sources.items()]
    tables = [
        _table(["Runs", "Tasks", "A pair costs", "Solved", "Plain", "Forfeit"], described),
        _table(["Runs", "Pairs", "False alarms", "A quitter wins", "A worse arm wins"], errors),
        _table(["Budget", "Pairs", "Saving", *sources], _budgets(sources, arguments.draws)),
    ]
    print(to_markdown("Simulated trials", tables))
    most_alarms = _with_error(MOST_FALSE_ALARMS, arguments.draws * FALSE_ALARM_DRAWS)
    return int(any(row[2] > most_alarms or row[3] > MOST_QUITTER_WINS for row in errors))


if __name__ == "__main__":
    sys.exit(main())
