"""Saving a result whose answer has been shown already."""

from tare import terminal
from tare.errors import InputError
from tare.results import ResultFile, RoundSaver, new_run_folder


def save_with_report(saver: RoundSaver | None, job: str, result: ResultFile, report: str) -> None:
    """With no saver for --out, they go into a new folder of the job's."""
    try:
        saver = saver or RoundSaver(new_run_folder(job) / f"{job}.json", terminal.progress)
    except InputError as error:  # the answer stands without its file
        terminal.warn(str(error))
        return
    saver.finish(result, report)
