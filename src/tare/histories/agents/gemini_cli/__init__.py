"""Gemini CLI."""

from pathlib import Path

from tare.conversation import BYTES_A_TOKEN, Kind
from tare.histories.agents.interface import Agent, folders_in
from tare.histories.readers.file import HistoryFile, Outline
from tare.histories.transcript import Transcript

_READERS = "read_file read_many_files list_directory glob grep_search search_file_content"
TOOLS = {
    **dict.fromkeys(("run_shell_command", "read_background_output"), Kind.SHELL),
    **dict.fromkeys(_READERS.split(), Kind.CODE),
    **dict.fromkeys(("web_fetch", "google_web_search"), Kind.WEB),
}


class GeminiCli(Agent):
    name = "gemini-cli"
    title = "Gemini CLI"
    tools = TOOLS
    new_conversation = "/clear"
    compact_command = "/compress"
    patterns = ("*/chats",)
    companions = "tmp/*/logs.json", "tmp/*/checkpoint*.json", ".gemini/*.json"
    settings_file = "~/.gemini/settings.json"

    def setting(self, key: str, value: int | str) -> dict[str, object] | None:
        # `model.compressionThreshold` works too, but this host's compaction keeps more, and costs
        # more, than the one that `compact-at` simulates.
        if key == "output-cap" and isinstance(value, int):
            return {"tools": {"truncateToolOutputThreshold": value * BYTES_A_TOKEN}}
        return None

    def folders(self) -> list[Path]:
        return [x / ".gemini/tmp" for x in folders_in("GEMINI_CLI_HOME") or [Path.home()]]

    def recognises(self, outline: Outline) -> bool:
        kind = outline.text("type")
        is_prompt = kind == "user" and outline.has("id", "content") and not outline.has("message")
        return outline.has("sessionId", "projectHash") or kind == "gemini" or is_prompt

    def read(self, file: HistoryFile) -> Transcript:
        from tare.histories.agents.gemini_cli.reader import GeminiReader

        return file.read_rows(GeminiReader(file))
