"""The file that `tare record` writes, and `tare replay` and `tare audit` read."""

from tare.gateway.recording.reading import (
    OtherExchange,
    RecordedEmbedding,
    RecordedExchange,
    Recording,
    read_recording,
)
from tare.gateway.recording.writing import append_run

__all__ = [
    "OtherExchange",
    "RecordedEmbedding",
    "RecordedExchange",
    "Recording",
    "append_run",
    "read_recording",
]
