"""The file that `tare record` writes, and `tare replay` and `tare audit` read."""

from tare.gateway.recording.reading import (
    OtherExchange,
    RecordedEmbedding,
    RecordedExchange,
    Recording,
    read_recording,
)

__all__ = [
    "OtherExchange",
    "RecordedEmbedding",
    "RecordedExchange",
    "Recording",
    "read_recording",
]
