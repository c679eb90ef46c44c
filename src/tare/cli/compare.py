"""`tare compare`."""

from pathlib import Path
from typing import Any

import click

from tare.cli import options
from tare.errors import InputError
from tare.terminal import emit, progress

BUDGET_SECONDS = 80.0


@click.command(short_help="Did a change slow the agent, or shrink the saving?")
@click.argument("old")
@click.argument("new")
@options.threshold
@click.option(
    "--budget", default=BUDGET_SECONDS, show_default=True, metavar="SECONDS", help="Set-up aside."
)
@click.option(
    "--mode",
    type=click.Choice(["A", "W"], case_sensitive=False),
    default="A",
    metavar="A|W",
    help="A: a stub (default). W: the real client, scripted replies.",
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
    from tare.reporting import show
    from tare.results import ResultWriter, read_document, to_json

    if any(recordings := [_is_recording(Path(side)) for side in (old, new)]):
        if not all(recordings) or flags["strict"]:
            raise InputError("a recording is compared with another recording, and without --strict")
        return _compare_recordings(Path(old), Path(new), prices, out, as_json)
    if prices:
        raise InputError("--prices is for two recordings; a result file holds its own prices")
    files = [_result_file(side) for side in (old, new)]
    if any(files) and not all(files):
        raise InputError("OLD and NEW must both be result files, or both be things to run")
    if all(files) and flags["strict"]:
        raise InputError("--strict needs two things to run; leave it out for result files")
    if files[0] and files[1] and read_document(files[0])["kind"] == "audit":
        from tare.audit.comparison import compare_audits
        from tare.audit.comparison_report import comparison_layout, render_audit_comparison

        shifts = compare_audits(files[0], files[1])
        if out:
            ResultWriter(out).finish(shifts, render_audit_comparison(shifts))
        emit(to_json(shifts)) if as_json else show(comparison_layout(shifts))
        return 0
    if files[0] and files[1] and read_document(files[0])["kind"] == "tokens":
        from tare.tokens.gate import compare
        from tare.tokens.report.gate import gate_layout, render_gate

        gate = compare(files[0], files[1], flags["threshold"])
        if out:
            ResultWriter(out).finish(gate, render_gate(gate))
        emit(to_json(gate)) if as_json else show(gate_layout(gate))
        return int(gate.tripped)

    from tare.frameworks.compare.job import run_comparison, run_on_files
    from tare.frameworks.compare.report import print_comparison

    present = (lambda result: emit(to_json(result))) if as_json else print_comparison
    if files[0] and files[1]:
        present(result := run_on_files(files[0], files[1], flags["threshold"], out))
    else:
        result = run_comparison(old, new, out=out, progress=progress, present=present, **flags)
    return int(not result.passed)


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
    emit(to_json(result)) if as_json else show(layout(result))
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
