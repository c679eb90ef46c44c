"""Claude Code 2.1's rules, as its requests show them. `--host claude-code-cli` checks them."""

import re

import msgspec

from tare.hosts.capture import Capture
from tare.hosts.mcp_client import McpReply, McpTool
from tare.hosts.profiles.raw import Profile, ShownOutput

# Limits are in characters.
_COMMAND_LIMIT = 30_000
_ERROR_LIMIT = 10_000
_REPLY_LIMIT = 50_000
_REPLY_REFUSED = 100_000
_FILE_LIMIT = 100_000  # 25,000 tokens, at 4 characters each
_FILE_KEPT = 90_000  # of a longer file, with the numbers of its lines
_FILE_REFUSED = 256 * 1024
_PREVIEW = 2_000
_DESCRIPTION_LIMIT = 16_384

# Stands in for the path of a saved result, which is as long and as random.
_SAVED = (
    "/home/user/.claude/projects/-home-user-repository/"
    "7e0b52c9-41da-4f63-a8b7-c25d903e16f4/tool-results/k3vq8xw2m.txt"
)
# For these, as a command's last step, status 1 is an answer and no error.
_ONE_IS_AN_ANSWER = re.compile(r"(?:^|[|;&\n])\s*(?:grep|rg|find|diff|test|\[)\s[^|;&\n]*$")
_LINE_NUMBER = re.compile(r"^\d+\t", re.MULTILINE)
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\d?>&\d""")


class ClaudeCodeProfile(Profile):
    prompt_tokens = 11_000
    defers_schemas = True
    preamble_tokens = 46
    heading_tokens = 30

    def command(self, output: Capture, exit_code: int | None, command: str) -> ShownOutput:
        text = _start(output, _COMMAND_LIMIT)
        if exit_code == 0 or (
            exit_code == 1 and _ONE_IS_AN_ANSWER.search(_QUOTED.sub("", command))
        ):
            if len(text) > _COMMAND_LIMIT:
                return _preview(text, output.size)
            return ShownOutput(_trimmed(text) or "(Bash completed with no output)")
        status = "Command timed out" if exit_code is None else f"Exit code {exit_code}"
        text = f"{status}\n{_trimmed(text[:_COMMAND_LIMIT])}".rstrip()
        if len(text) <= _ERROR_LIMIT:
            return ShownOutput(text)
        half, dropped = _ERROR_LIMIT // 2, len(text) - _ERROR_LIMIT
        notice = f"\n\n... [{dropped} characters truncated] ...\n\n"
        return ShownOutput(text[:half] + notice + text[-half:], cut=True)

    def file(self, output: Capture, limit: int | None) -> ShownOutput:
        # Enough to pass the last limit even if every line is empty but for its number.
        text = _start(output, 8 * _FILE_REFUSED)
        size = len(_LINE_NUMBER.sub("", text))
        if size > (_FILE_LIMIT if limit else _FILE_REFUSED):
            return ShownOutput(_FILE_REFUSAL, cut=True)
        if size > _FILE_LIMIT:
            kept = text[:_FILE_KEPT].rpartition("\n")[0]
            return ShownOutput(f"{kept}\n\n{_FILE_REFUSAL}", cut=True)
        if text.endswith("\n") and not limit:  # the empty line after the last is numbered too
            return ShownOutput(text + str(text.count("\n") + 1) + "\t")
        return ShownOutput(text.removesuffix("\n"))

    def reply(self, output: Capture) -> ShownOutput:
        text = _start(output, _REPLY_REFUSED)
        if len(text) > _REPLY_REFUSED:
            return ShownOutput(_REFUSAL.format(size=output.size, path=_SAVED), cut=True)
        if len(text) > _REPLY_LIMIT:
            return _preview(text, output.size)
        return ShownOutput(text or "(mcp__server__tool completed with no output)")

    def content(self, reply: McpReply) -> str:
        return reply.structured or reply.text

    def schema(self, server: str, tool: McpTool) -> str:
        short = msgspec.structs.replace(tool, description=tool.description[:_DESCRIPTION_LIMIT])
        return super().schema(server, short)


def _start(output: Capture, limit: int) -> str:
    """The first `limit` characters, and one more if there is one."""
    return output.head(4 * (limit + 1))[: limit + 1]


def _trimmed(text: str) -> str:
    return re.sub(r"\A\s*\n", "", text).rstrip()


def _preview(text: str, size: int) -> ShownOutput:
    end = text.rfind("\n", _PREVIEW // 2, _PREVIEW)
    amount = f"{size / 1024:.1f}KB" if size < 1 << 20 else f"{size / 2**20:.1f}MB"
    return ShownOutput(
        f"<persisted-output>\nOutput too large ({amount}). Full output saved to: {_SAVED}\n\n"
        f"Preview (first 2KB):\n{text[: end if end > 0 else _PREVIEW]}\n...\n</persisted-output>",
        cut=True,
    )


# As long as the real notices, which say the same at more length.
_FILE_REFUSAL = "The file is too long to show. " + "Use offset and limit to read a part. " * 7

# The real notice spends 1,300 characters on how to read the saved file; only its size matters.
_REFUSAL = (
    "Error: result ({size:,} characters) exceeds maximum allowed tokens. "
    "Output has been saved to {path}.\n"
    + "Read the saved file in parts, with offset and limit, until it has all been read. "
    * 13
)
