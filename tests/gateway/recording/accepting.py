"""`--accept`, for a recording that has no tests."""

from tare.gateway.recording import read_recording
from tare.gateway.recording.reading import AcceptedRuns
from tare.gateway.recording.writing import append_accepted
from tare.gateway.suite import WHOLE_RUN


def append_run(path, runs):
    append_accepted(path, {WHOLE_RUN: AcceptedRuns(runs)}, read_recording(path))


def accepted_runs(recording):
    accepted = recording.accepted_in(WHOLE_RUN)
    return accepted.runs if accepted else []
