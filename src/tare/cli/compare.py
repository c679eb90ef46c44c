"""`tare compare`."""

from pathlib import Path
from typing import Any

import click

from tare.cli import options
from tare.errors import InputError
from tare.terminal import emit, progress

BUDGET_SECONDS = 80.0
"""The default of `--budget`, which is short enough for a check on every pull request."""


@click.command(short_help="Did a change slow the agent, or shrink the saving?")
@click.argument("old")
@click.argument("new")
@options.threshold
@click.option(
    "--budget",
    default=BUDGET_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="Stop measuring after this long, not counting set-up.",
)
@click.option(
    "--mode",
    type=click.Choice(["A", "W"], case_sensitive=False),
    default="A",
    metavar="A|W",
    help="A replaces the model's client with a stub. W gives the real client scripted replies.  "
    "[default: A]",
)
@click.option("--strict", is_flag=True, help="Also exit 1 if there is no verdict.")
@options.python
@options.workload
@options.prices
@options.out_file
@options.seed
@options.as_json
def command(
    old: str, new: str, prices: Path | None, out: Path | None, as_json: bool, **flags: Any
) -> int:
    """Measure NEW against OLD, and exit 1 only if it is clearly worse than the threshold.

    Each is NAME[@VERSION], an adapter's folder, or FOLDER@REVISION in git. Or both are result
    files of one kind. Two audits or two recordings are set side by side, and always exit 0.
    """
    from tare.results import read_document, to_json

    if any(recordings := [_is_recording(Path(side)) for side in (old, new)]):
        if not all(recordings) or flags["strict"]:
            raise InputError("a recording is compared with another recording, and without --strict")
        return _compare_recordings(Path(old), Path(new), prices, out, as_json)
    if prices:
        raise InputError("--prices is for two recordings; a result file holds its own prices")
    old_file, new_file = _result_file(old), _result_file(new)
    if bool(old_file) != bool(new_file):
        raise InputError("OLD and NEW must both be result files, or both be things to run")
    if old_file and new_file:
        if flags["strict"]:
            raise InputError("--strict needs two things to run; leave it out for result files")
        kind = read_document(old_file)["kind"]
        if kind == "audit":
            return _compare_audits(old_file, new_file, out, as_json)
        if kind == "tokens":
            return _compare_token_runs(old_file, new_file, flags["threshold"], out, as_json)

    from tare.frameworks.compare.job import run_comparison, run_on_files
    from tare.frameworks.compare.report import print_comparison

    present = (lambda result: emit(to_json(result))) if as_json else print_comparison
    if old_file and new_file:
        result = run_on_files(old_file, new_file, flags["threshold"], out)
        present(result)
    else:
        result = run_comparison(old, new, out=out, progress=progress, present=present, **flags)
    return int(not result.passed)


def _compare_audits(old: Path, new: Path, out: Path | None, as_json: bool) -> int:
    from tare.audit.comparison import compare_audits
    from tare.audit.comparison_report import comparison_layout, render_audit_comparison
    from tare.reporting import show
    from tare.results import ResultWriter, to_json

    comparison = compare_audits(old, new)
    if out:
        ResultWriter(out).finish(comparison, render_audit_comparison(comparison))
    if as_json:
        emit(to_json(comparison))
    else:
        show(comparison_layout(comparison))
    return 0


def _compare_token_runs(
    old: Path, new: Path, threshold: float, out: Path | None, as_json: bool
) -> int:
    from tare.reporting import show
    from tare.results import ResultWriter, to_json
    from tare.tokens.gate import compare
    from tare.tokens.report.gate import gate_layout, render_gate

    gate = compare(old, new, threshold)
    if out:
        ResultWriter(out).finish(gate, render_gate(gate))
    if as_json:
        emit(to_json(gate))
    else:
        show(gate_layout(gate))
    return int(gate.tripped)


def _compare_recordings(
    old: Path, new: Path, prices: Path | None, out: Path | None, as_json: bool
) -> int:
    from tare.replay.compare.report import layout, render
    from tare.replay.compare.run import compare_recordings
    from tare.replay.run import writer_for
    from tare.reporting import show
    from tare.results import to_json

    writers = [writer_for(recording, out, progress) for recording in (old, new) if out]
    result = compare_recordings(old, new, prices)
    if as_json:
        emit(to_json(result))
    else:
        show(layout(result))
    if writers:
        writers[0].finish(result, render(result))
    return 0


def _is_recording(path: Path) -> bool:
    if not path.is_file():
        return path.suffix == ".tare" and not path.is_dir()
    with path.open("rb") as file:
        return path.suffix == ".tare" or b'"tare-recording"' in file.read(64)


def _result_file(side: str) -> Path | None:
    path = Path(side)
    if path.is_file() or path.suffix == ".json":
        return path
    return path / "stack.json" if (path / "stack.json").is_file() else None
