"""Reading one file, as the agent that recognises what it holds. Its name plays no part."""

import re
from collections.abc import Callable

import msgspec

from tare.histories.readers.base import Reader
from tare.histories.readers.file import HistoryFile, Sweep, cause_of
from tare.histories.readers.lines import BROKEN_ARCHIVE, Unreadable
from tare.histories.transcript import WHOLE_FILE, Detail, Skipped, Transcript

_RECORDING = re.compile(rb'[^\n]{0,80}"type": ?"tare-recording"')


def read_transcript(
    path: str,
    *,
    detail: Detail,
    advance: Callable[[int], object] = lambda size: None,
    sweep: Sweep | None = None,
) -> Transcript:
    """Reads one file of any known kind.

    `advance` hears of the bytes as they pass, and `sweep` may drop the text read so far.
    """
    from tare.histories.agents import AGENTS  # each of them imports this package

    host = None
    try:
        file = HistoryFile(path, detail, advance, sweep)
        if _RECORDING.match(file.head or b""):
            from tare.histories.readers import recording  # only a recording needs the gateway

            return recording.read(path, detail)
        foreign = False
        for outline in file.outlines():
            foreign = True
            for agent in AGENTS.values():
                if agent.recognises(outline):
                    host = agent.name
                    return agent.read(file)
        return Transcript(None, []) if foreign else file.read_rows(_NoReader(detail))
    except (*BROKEN_ARCHIVE, OSError, Unreadable) as error:
        return Transcript(host, [], Skipped(1, "", WHOLE_FILE, cause_of(error)))


class _NoReader(Reader[object]):
    """Reads a file with no JSON in it, only to learn what is wrong with its lines."""

    decoder = msgspec.json.Decoder(dict[str, msgspec.Raw])

    def read(self, row: object) -> None:
        pass

    def finish(self) -> Transcript:
        return Transcript(None, [])
