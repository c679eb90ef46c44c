"""All that tare knows of one coding agent. Nothing outside its folder needs its name."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from tare.conversation import Conversation, Kind
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript


class Agent(ABC):
    """Describes one coding agent: where its histories are, how to read them, and its settings.

    Every audit imports every agent, so an agent imports its reader only in `read`.
    """

    name: ClassVar[str]
    """The `host` of its conversations, and its key in results."""
    title: ClassVar[str]
    """What people call it."""
    tools: ClassVar[Mapping[str, Kind]] = {}
    """The kind of text that each of its own tools gives."""
    defers_schemas: ClassVar[bool] = False
    """Whether its current release lists MCP tools by name alone until they are needed."""
    new_conversation: ClassVar[str] = ""
    """The command that drops the context and begins again."""
    compact_command: ClassVar[str] = "/compact"
    """The command that replaces the context with a summary."""
    patterns: ClassVar[tuple[str, ...]] = ()
    """Globs for the histories in its folders. Without any, the folders are searched whole."""
    companions: ClassVar[tuple[str, ...]] = ()
    """Globs for the files that it keeps beside its histories, and that hold no requests."""
    settings_file: ClassVar[str] = ""
    """Where the entries from `setting` belong. It ends in .json or .toml."""
    cap_keeps_both_ends: ClassVar[bool] = True
    """Whether its `output-cap` does what tare simulates. If not, only a trial uses it."""
    caches_its_summary_request: ClassVar[bool] = False
    """Whether the request that compacts a conversation is known to read it from the cache."""

    def setting(self, key: str, value: int | str) -> dict[str, object] | None:
        """The entries that bring a what-if about. Give only those tried on the real program."""
        return None

    @abstractmethod
    def folders(self) -> list[Path]:
        """Where it keeps its histories, whether or not those folders exist."""

    @abstractmethod
    def recognises(self, outline: Outline) -> bool:
        """Whether only this agent writes such a row, document or database."""

    @abstractmethod
    def read(self, file: HistoryFile) -> Transcript:
        """Reads a file that it recognised. Raises `Unreadable` if none of it can be read."""

    def mark_copies(self, conversations: Sequence[Conversation]) -> None:
        """Unbills those of its requests that are copies, where their ids cannot show it."""
        return None


def folders_in(variable: str) -> list[Path]:
    """The folders that an environment variable names, with commas between them."""
    names = map(str.strip, os.environ.get(variable, "").split(","))
    return [Path(name).expanduser() for name in names if name]
