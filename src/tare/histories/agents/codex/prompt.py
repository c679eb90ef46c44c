"""Codex's fixed prompt: its base instructions, `additional_tools`, and its opening messages."""

import re

import msgspec

from tare.conversation import ToolUse
from tare.conversation.record import BreakCause, FixedItem, ItemKind
from tare.counting.rough import rough_count
from tare.histories.agents.codex import rows
from tare.histories.readers.base import Context, all_strings, safe_name
from tare.histories.readers.fixed_prompt import entries, loaded_tools, server_of, tool_items
from tare.histories.readers.lines import decode

_SKILL_FILE = re.compile(r"\(file: (?:(r\d+)/)?(.*?)([^/\\]+)[/\\]SKILL\.md\)")
_BUNDLED_ROOT = re.compile(r"`(r\d+)` = `[^`]*\.system`")
_READ_SKILL = re.compile(r"(?<![\w.-])([\w.-]+)[/\\]+SKILL\.md")
_CHOSEN_SKILL = re.compile(r"<skill>\s*<name>([^<]+)</name>")
_CALLED_SERVER = re.compile(r"mcp__([\w-]+?)__")
_INSTRUCTION_FILES = ("# AGENTS.md", "<user_instructions>")
_SCHEMAS: msgspec.json.Decoder[list[msgspec.Raw] | None] = msgspec.json.Decoder(
    list[msgspec.Raw] | None
)


class PromptTracker:
    """Follows a rollout's items, to learn the fixed prompt and which of its items were used."""

    def __init__(self, context: Context) -> None:
        self._fixed, self._conversation = context.fixed, context.conversation
        self._prompts: set[str] = set()
        self._skill_in: dict[str, str] = {}

    def base(self, instructions: object) -> None:
        text = instructions.get("text") if isinstance(instructions, dict) else instructions
        if isinstance(text, str):
            self._host_prompt(text)

    def tools(self, schemas: msgspec.Raw) -> None:
        found = decode(_SCHEMAS, schemas)
        tools = loaded_tools(found or ())
        if self._fixed.set(BreakCause.TOOLS, hash(bytes(schemas))):
            items = tool_items(tools)
            self._fixed.put("tools", items, whole=False)

    def message(self, item: rows.Payload) -> None:
        content = decode(rows.CONTENT, item.content)
        for text in (x.text for x in content if x.text) if isinstance(content, list) else ():
            if chosen := _CHOSEN_SKILL.match(text):
                self._fixed.use(ItemKind.SKILL, chosen[1])
                if safe_name(chosen[1], ""):
                    self._fixed.invoked = f"${chosen[1]}"
            elif text.startswith(_INSTRUCTION_FILES):  # older releases list the skills in it
                tokens = rough_count(text) - self._skills(text)
                self._fixed.put("files", [FixedItem(ItemKind.INSTRUCTIONS, "AGENTS.md", tokens)])
            elif item.role == "developer":
                self._host_prompt(text, self._skills(text) + self._servers(text))
            elif text.startswith("<environment_context>"):
                self._host_prompt(text)

    def call(self, use: ToolUse) -> None:
        """Notes what a call used: a skill by reading its file, or a server from a script."""
        text = "\n".join([use.name, *all_strings(use.arguments)])
        for server in _CALLED_SERVER.findall(text):
            self._fixed.use(ItemKind.SERVER, server)
        if use.name.endswith(("mcp_resource", "mcp_resources")):
            self._fixed.use(ItemKind.SERVER, str(use.arguments.get("server")))
        for folder in _READ_SKILL.findall(text) if "SKILL.md" in text else ():
            self._fixed.use(ItemKind.SKILL, self._skill_in.get(folder, folder))

    def _host_prompt(self, text: str, listed: int = 0) -> None:
        """Notes a text of the host's once. Newer releases write the base instructions twice."""
        if not self._conversation.requests and text not in self._prompts:
            self._prompts.add(text)
            item = FixedItem(ItemKind.PROMPT, "", rough_count(text) - listed)
            self._fixed.put(f"prompt {len(self._prompts)}", [item])

    def _skills(self, text: str) -> int:
        """Notes the skills that a text lists, and gives their tokens."""
        bundled, items = set(_BUNDLED_ROOT.findall(text)), []
        for skill, entry in entries(text):
            line = entry.partition("\n")[0]
            if file := _SKILL_FILE.search(line):
                self._skill_in[file[3]] = skill
                built_in = file[1] in bundled or ".system" in file[2]
                items.append(FixedItem(ItemKind.SKILL, skill, rough_count(f"{line}\n"), built_in))
        if items:
            self._fixed.put("skills", items)
        return sum(item.tokens for item in items)

    def _servers(self, text: str) -> int:
        if not text.startswith("<tools>"):
            return 0
        items = [
            FixedItem(ItemKind.SERVER, server, rough_count(line), server.startswith("codex_apps"))
            for namespace, line in entries(text.removesuffix("</tools>"))
            if (server := server_of(namespace))
        ]
        self._fixed.put("servers", items, whole=False)
        return sum(item.tokens for item in items)
