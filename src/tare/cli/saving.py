"""Saving a result whose answer has been shown already."""

from tare import terminal
from tare.errors import InputError
from tare.results import ResultFile, ResultWriter, new_run_folder


def save_with_report(
    writer: ResultWriter | None, job: str, result: ResultFile, report: str
) -> None:
    """Write a result and its report with the `writer` for --out, or else under `.tare/`."""
    try:
        writer = writer or ResultWriter(new_run_folder(job) / f"{job}.json", terminal.progress)
    except InputError as error:  # the answer stands without its file
        terminal.warn(str(error))
        return
    writer.finish(result, report)
