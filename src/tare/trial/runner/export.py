"""A trial as a Harbor job, for containers or a cloud. It needs no sandbox, and spends nothing."""

import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from tare.errors import InputError
from tare.results import check_writable, this_platform, to_json, write_file
from tare.terminal import Progress
from tare.trial.runner import harbor
from tare.trial.runner.arms import Arm
from tare.trial.runner.kit import build_kit
from tare.trial.runner.plan import TrialPlan
from tare.trial.runner.task_checks import flaw_in_files, sound_tasks


@dataclass(frozen=True)
class Exported:
    """What `tare trial --export` wrote."""

    file: str
    arms: tuple[str, str]
    tasks: int
    left_out: dict[str, str]
    commands: tuple[str, str]
    """The command that runs the job, and the one that judges it."""


def export_job(plan: TrialPlan, file: Path, progress: Progress) -> Exported:
    check_writable(file)
    if file.suffix not in (".json", ".yaml", ".yml"):
        raise InputError(f"{file}: Harbor reads a job only from a .json or a .yaml file")
    flaws = {task.name: flaw_in_files(task) for task in plan.tasks}
    tasks = sound_tasks(plan.tasks, flaws)
    baseline = Arm(plan.agent, plan.agent.locked_version(), plan.model)
    changed, settings = replace(baseline, change=plan.change), "HARBOR_TELEMETRY=0"
    if plan.change.savers:
        if not this_platform().name.startswith("linux"):
            raise InputError("a job with a saver holds this machine's programs; export it on Linux")
        folder = file.with_name(f"{file.stem}-files")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(harbor.FOLDER / "tare_agents.py", folder)
        kit = build_kit(
            plan.change.savers, plan.agent, folder / "kit.tar", progress, with_environments=True
        )
        changed = replace(changed, kit=kit)
        settings += f" PYTHONPATH={shlex.quote(str(folder.absolute()))}"
    jobs = file.absolute().with_name("jobs")
    job = {
        "job_name": file.stem,
        "jobs_dir": str(jobs),
        "n_attempts": plan.repeats,
        "agents": [baseline.entry(), changed.entry()],
        "tasks": [{"path": str(task)} for task in tasks],
    }
    write_file(file, to_json(job), keep_previous=False)
    commands = (
        f"{settings} harbor run -c {shlex.quote(str(file))}",
        f"tare trial --judge {shlex.quote(str(file.with_name('jobs') / file.stem))}",
    )
    left_out = {name: flaw for name, flaw in flaws.items() if flaw}
    return Exported(str(file), (baseline.name, changed.name), len(tasks), left_out, commands)
