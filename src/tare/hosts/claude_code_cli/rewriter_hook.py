"""A rewriter as the CLI's PreToolUse hook."""

import msgspec

from tare.hosts.claude_code_cli.home import CliHome
from tare.hosts.interface import Hook, HookError


def prepare(home: CliHome, hook: Hook, command: str, bypass: bool) -> str:
    """Return the command as the model must write it. Raises `HookError`.

    For a rewriter that has no hook of its own, leave the answer that one would give.
    """
    home.hook_status.unlink(missing_ok=True)
    home.hook_answer.write_bytes(b"")
    if bypass:
        return hook.bypass(command) if hook.bypass else command
    if not hook.command and (rewritten := hook.rewrite(command)):
        answer = {"hookEventName": "PreToolUse", "updatedInput": {"command": rewritten}}
        home.hook_answer.write_bytes(msgspec.json.encode({"hookSpecificOutput": answer}))
    return command


def rewritten(home: CliHome) -> str | None:
    """The command that the hook had the CLI run instead. Raises `HookError`."""
    status = home.hook_status.read_text().strip() if home.hook_status.exists() else "0"
    if not status:
        raise HookError("the hook timed out", timed_out=True)
    if status != "0":
        raise HookError(f"the hook ended with status {status}")
    try:
        answer = msgspec.json.decode(home.hook_answer.read_bytes())
        return str(answer["hookSpecificOutput"]["updatedInput"]["command"])
    except (msgspec.DecodeError, KeyError, TypeError):
        return None
