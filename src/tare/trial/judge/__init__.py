"""The verdict on a trial's runs, whether tare made them or something else did."""

from tare.trial.judge.harbor_arms import ARM_VARIABLE
from tare.trial.judge.power import TYPICAL_PAIR_USD, Detectable, detectable, detectable_saving
from tare.trial.judge.reading import judge_finished, read_runs
from tare.trial.judge.result import BASELINE, ArmResult, DryRun, Ending, Run, TrialResult
from tare.trial.judge.verdicts import is_settled, judge

__all__ = [
    "ARM_VARIABLE",
    "BASELINE",
    "TYPICAL_PAIR_USD",
    "ArmResult",
    "Detectable",
    "DryRun",
    "Ending",
    "Run",
    "TrialResult",
    "detectable",
    "detectable_saving",
    "is_settled",
    "judge",
    "judge_finished",
    "read_runs",
]
