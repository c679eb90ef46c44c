"""The Python API: a function for each job. Each keyword is the command's flag of that name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from tare.audit.run import audit
from tare.errors import InputError, TareError
from tare.expectations import expected_change
from tare.formats import build_report, load
from tare.frameworks.job import run_frameworks
from tare.frameworks.plan import make_plan
from tare.frameworks.result import FrameworksResult
from tare.frameworks.workload import Mode, Workload
from tare.replay import run as replaying
from tare.replay.record import record
from tare.replay.result import ReplayResult
from tare.results import ResultFile, ResultWriter, to_json
from tare.terminal import Progress, quiet
from tare.tokens import output
from tare.tokens.plan import Plan as TokensPlan
from tare.tokens.result import TokensResult
from tare.tokens.run import measure
from tare.trial.judge import BASELINE, TrialResult, judge_finished
from tare.trial.runner.job import run_dry, run_paid
from tare.trial.runner.plan import DEFAULT_AGENT, make_trial_plan
from tare.trial.tasks.making import make_tasks

__all__ = [
    "InputError",
    "TareError",
    "audit",
    "frameworks",
    "judge_trial",
    "load",
    "make_tasks",
    "record",
    "replay",
    "report",
    "to_json",
    "tokens",
    "trial",
]

StrPath = str | Path
_WORKLOAD = Workload()


def frameworks(
    *,
    only: Sequence[str] = (),
    everything: bool = False,
    adapters: Sequence[StrPath] = (),
    python: str | None = None,
    modes: Sequence[Mode] = (),
    N: int = _WORKLOAD.N,
    K: int = _WORKLOAD.K,
    T: int = _WORKLOAD.T,
    trials: int = _WORKLOAD.trials,
    warmup: int = _WORKLOAD.warmup,
    sweeps: Sequence[str] = (),
    stream: bool = False,
    load: int | None = None,
    faults: bool = False,
    profile: bool = False,
    model: str | None = None,
    endpoint: str | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    prices: StrPath | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    progress: Progress = quiet,
) -> FrameworksResult:
    """Measure frameworks. Files are written only if `out` is given."""
    plan = make_plan(
        only=only,
        everything=everything,
        adapters=adapters,
        python=python,
        modes=modes,
        N=N,
        K=K,
        T=T,
        trials=trials,
        warmup=warmup,
        sweeps=sweeps,
        stream=stream,
        load=load,
        faults=faults,
        profile=profile,
        model=model,
        endpoint=endpoint,
        max_cost=max_cost,
        max_tokens=max_tokens,
        prices=prices,
        seed=seed,
    )
    return run_frameworks(plan, _path(out), progress)


def tokens(
    *,
    repo: StrPath | None = None,
    sample: bool = False,
    scenarios: StrPath | None = None,
    run: Sequence[str] = (),
    savers: Sequence[StrPath] = (),
    host: str = TokensPlan.host,
    tokenizer: str = TokensPlan.tokenizer,
    mode: Literal["baseline", "stack"] | None = None,
    ablate: bool = False,
    repeat: int = 1,
    model: str | None = None,
    prices: StrPath | None = None,
    history: StrPath | None = None,
    mcp_config: StrPath | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    progress: Progress = quiet,
) -> list[TokensResult]:
    """Measure token savers, and return the baseline, the stack and then any ablations.

    Files are written only if `out` is given.
    """
    plan = TokensPlan(
        repo=_path(repo),
        sample=sample,
        scenarios=_path(scenarios),
        run=run,
        savers=savers,
        host=host,
        tokenizer=tokenizer,
        mode=mode,
        ablate=ablate,
        repeat=repeat,
        model=model,
        prices=_path(prices),
        history=_path(history),
        mcp_config=_path(mcp_config),
        seed=seed,
    )
    if out:
        output.check_out(plan, Path(out))
    results = measure(plan, progress)
    if out:
        output.save(results, Path(out))
    return results


def replay(
    recording: StrPath,
    command: Sequence[str],
    *,
    threshold: float = replaying.THRESHOLD,
    runs: int = 1,
    accept: bool = False,
    record_missing: bool = False,
    ignore_fields: Sequence[str] = (),
    prices: StrPath | None = None,
    out: StrPath | None = None,
    progress: Progress = quiet,
) -> ReplayResult:
    """Run `command` with `recording` in place of the model. Its own tools really run again.

    `threshold` is a share: 0.05 is 5%. Files are written only if `out` is given.
    """
    writer = replaying.writer_for(Path(recording), Path(out), progress) if out else None
    result = replaying.replay(
        Path(recording),
        command,
        threshold=threshold,
        runs=runs,
        accept=accept,
        record_missing=record_missing,
        ignore_fields=ignore_fields,
        prices=_path(prices),
        progress=progress,
    )
    if writer:
        writer.finish(result, report(result))
    return result


def trial(
    tasks: StrPath | None = None,
    *,
    sample: bool = False,
    savers: Sequence[StrPath] = (),
    what_ifs: Sequence[str] = (),
    settings: Sequence[StrPath] = (),
    max_cost: float | None = None,
    agent: str = DEFAULT_AGENT,
    model: str | None = None,
    repeats: int = 1,
    seed: int = 0,
    dry_run: bool = False,
    allow_unseen: bool = False,
    prices: StrPath | None = None,
    out: StrPath | None = None,
    progress: Progress = quiet,
) -> TrialResult:
    """Run a trial, which spends money unless `dry_run`. Its runs are kept under `.tare/`."""
    plan = make_trial_plan(
        tasks,
        sample=sample,
        savers=savers,
        what_ifs=what_ifs,
        settings=settings,
        max_cost=max_cost,
        agent=agent,
        model=model,
        repeats=repeats,
        seed=seed,
        allow_unseen=allow_unseen,
        prices=prices,
        out=out,
    )
    writer = ResultWriter(Path(out)) if out else None
    if dry_run:
        result = run_dry(plan, expected_change, progress)
    else:
        result = run_paid(plan, writer, expected_change, progress)
    if writer:
        writer.finish(result, report(result))
    return result


def judge_trial(
    runs: StrPath,
    *,
    baseline: str = BASELINE,
    prices: StrPath | None = None,
    out: StrPath | None = None,
) -> TrialResult:
    """Judge the finished runs in a Harbor job's folder or a CSV file, as `--judge` does."""
    result = judge_finished(Path(runs), baseline, _path(prices))
    if out:
        ResultWriter(Path(out)).finish(result, report(result))
    return result


def report(*results: ResultFile) -> str:
    """The Markdown report on results of one kind."""
    return build_report(results).markdown


def _path(given: StrPath | None) -> Path | None:
    return Path(given) if given else None
