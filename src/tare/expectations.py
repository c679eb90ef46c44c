"""The saving that an audit predicts for a trial's change.

It lives above both jobs, since the audit and the trial may not import each other.
"""

from statistics import median

from tare.audit.run import audit
from tare.errors import InputError
from tare.evidence.combining import combine_stack
from tare.evidence.history import public_teams
from tare.histories.agents import AGENTS
from tare.terminal import Progress
from tare.trial.runner.forecast import Expectation
from tare.trial.runner.plan import TrialPlan
from tare.whatifs import EFFORT


def expected_change(plan: TrialPlan, progress: Progress) -> Expectation | None:
    """Predict the change's saving, or return None if no audit prices it as a whole."""
    change = plan.change
    if change.settings or change.what_if(EFFORT) or (change.savers and change.what_ifs):
        return None
    return _of_savers(plan) if change.savers else _of_what_ifs(plan, progress)


def _of_savers(plan: TrialPlan) -> Expectation | None:
    """Use the audits that ship with tare, since replaying the user's history takes a while."""
    savers, savings = plan.change.savers, []
    for team in public_teams(plan.agent.name):
        if all(x.name in team.savers for x in savers):
            verdict = combine_stack([(x.role, team.savers[x.name].verdict) for x in savers])
            saving = verdict.low if verdict.likely is None else verdict.likely
            savings += [] if saving is None else [saving]
    return Expectation(median(savings), "public teams' work") if savings else None


def _of_what_ifs(plan: TrialPlan, progress: Progress) -> Expectation | None:
    folders = [x for x in AGENTS[plan.agent.name].folders() if x.is_dir()]
    if not folders:
        return None
    what_ifs = [str(x) for x in plan.change.what_ifs]
    try:
        priced = audit(folders, what_ifs=what_ifs, replay=False, progress=progress).plan
    except InputError:  # an empty history is no reason to stop a trial
        return None
    return Expectation(priced.likely, "your history") if priced else None
