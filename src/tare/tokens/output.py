"""Where the results of a run go."""

import os
from collections.abc import Sequence
from pathlib import Path

from tare.errors import InputError
from tare.git import Git
from tare.results import check_writable, new_run_folder, to_json, write_file
from tare.tokens.plan import Plan
from tare.tokens.report import render_markdown
from tare.tokens.result import TokensResult

REPORT = "token-savings.md"


def check_out(plan: Plan, out: Path | None) -> None:
    """Refuse, before the run, a place that could not take its results."""
    if out is None:
        check_writable(Path(".tare", "run", REPORT))
    elif plan.mode:
        check_writable(out)
    elif not out.is_dir() and (out.exists() or out.suffix in (".json", ".md")):
        raise InputError(f"{out}: without --mode, --out names a folder, which gets every arm")
    else:
        check_writable(out / REPORT)


def changes_the_tree(plan: Plan, out: Path) -> bool:
    """Whether `out` is in the measured repository, and git does not ignore it."""
    ask = ("check-ignore", "--quiet", "--no-index", str(out.resolve()))
    return not plan.sample and Git(plan.repo or Path(), os.environ).run(*ask).exit_code == 1


def save(results: Sequence[TokensResult], out: Path | None = None) -> list[Path]:
    """Write a file for each arm, then the report. With one arm, `out` is that arm's file."""
    if out and len(results) == 1:
        write_file(out, to_json(results[0]))
        return [out]
    folder = out or new_run_folder("tokens")
    paths = [folder / f"{result.ablation or result.mode}.json" for result in results]
    for path, result in zip(paths, results, strict=True):
        write_file(path, to_json(result))
    if len(results) > 1:
        paths.append(folder / REPORT)
        write_file(paths[-1], render_markdown(results))
    return paths
