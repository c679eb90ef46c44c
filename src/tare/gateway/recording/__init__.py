"""The file that `tare record` writes, and `tare replay` and `tare audit` read."""

from tare.gateway.recording.reading import (
    Recorded,
    RecordedEmbedding,
    Recording,
    Unweighed,
    read_recording,
)
from tare.gateway.recording.writing import append_run

__all__ = [
    "Recorded",
    "RecordedEmbedding",
    "Recording",
    "Unweighed",
    "append_run",
    "read_recording",
]
