"""Whether `tare replay --accept` takes linear room on a long chat: accept.py [TURNS]."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.request import urlopen

RESULT = "".join(f"Line {number} of what the tool printed.\n" for number in range(50))


def app(turns: int, ending: str) -> None:
    """One chat, in which every message ends as given."""
    messages: list[dict[str, Any]] = []
    for turn in range(turns):
        messages.append({"role": "user", "content": f"Result {turn}: {RESULT}{turn}{ending}"})
        body = json.dumps({"model": "claude-sonnet-4-5", "messages": messages}).encode()
        with urlopen(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", body) as reply:
            messages.append({"role": "assistant", "content": json.load(reply)["content"]})


def peak_mib(arguments: list[str], folder: Path) -> float:
    argv = [sys.executable, "-m", "tare", *arguments]
    process = subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout
    said = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, said
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(largest: int) -> None:
    from tare.gateway import ModelRequest, RawReply, Reply, serve, write_reply
    from tare.gateway.routes import BASE_VARIABLES

    def answer(request: ModelRequest) -> RawReply:
        # Given a `Reply`, the gateway keeps each request, and a child inherits this process's peak.
        return write_reply(request, Reply("I see."))

    print("turns  recording, KiB  added, KiB  replay, MiB  with --accept, MiB")
    with tempfile.TemporaryDirectory() as name, serve(answer) as provider:
        os.environ.update({name: provider.url for x in BASE_VARIABLES.values() for name in x})
        for turns in largest // 10, largest:
            folder, recording = Path(name), Path(name, f"{turns}.tare")
            command = ["--", sys.executable, str(Path(__file__).resolve()), "app", str(turns)]
            peak_mib(["record", "--out", str(recording), *command, "."], folder)
            before = recording.stat().st_size
            plain = peak_mib(["replay", str(recording), *command, "!"], folder)
            accepting = peak_mib(["replay", str(recording), "--accept", *command, "!"], folder)
            added = recording.stat().st_size - before
            sizes = f"{before // 1024:>16,}{added // 1024:>12,}"
            print(f"{turns:>5}{sizes}{plain:>13.0f}{accepting:>20.0f}")
    print("Target: ten times the turns add about ten times as much, and --accept little memory.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["app"]:
        app(int(sys.argv[2]), sys.argv[3])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 500)
