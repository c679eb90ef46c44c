"""Codex, from its published source: every result keeps its start and its end."""

from tare.hosts.capture import Capture
from tare.hosts.profiles.raw import Profile, Shown

_BYTES_A_TOKEN = 4
_KEPT_BYTES = 10_000 * _BYTES_A_TOKEN


class CodexProfile(Profile):
    def command(self, output: Capture, exit_code: int | None, command: str) -> Shown:
        text, cut = _ends(output)
        status = "Command timed out" if exit_code is None else f"Exit code: {exit_code}"
        return Shown(f"{status}\nOutput:\n{text}", cut)

    def file(self, output: Capture, limit: int | None) -> Shown:
        return _ends(output)

    def reply(self, output: Capture) -> Shown:
        return _ends(output)


def _ends(output: Capture) -> Shown:
    if output.size <= _KEPT_BYTES:
        return Shown(output.head(_KEPT_BYTES))
    half = _KEPT_BYTES // 2
    dropped = -((_KEPT_BYTES - output.size) // _BYTES_A_TOKEN)
    return Shown(f"{output.head(half)}…{dropped} tokens truncated…{output.tail(half)}", cut=True)
