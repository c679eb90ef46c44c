"""Whether `tare replay` answers at once, and takes linear time: replay.py [EXCHANGES]."""

import json
import os
import statistics
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

CHANGES = "none", "system prompt", "every message"
SYSTEM = "".join(f"Rule {number}: be brief and kind to each client. " for number in range(100))
TURNS = 4
MODEL_MS = 2000
"""How long the provider takes over the first reply, which a replay must not wait for."""


def app(exchanges: int, change: str, times: Path) -> None:
    """Chats that all look alike, and whose replies are all the same: the hardest to match."""
    url = urlsplit(os.environ["ANTHROPIC_BASE_URL"])
    connection, waits = HTTPConnection(url.netloc), []
    mark = {"cache_control": {"type": "ephemeral"}}
    system = [{"type": "text", "text": SYSTEM + "Be honest. " * (change != "none"), **mark}]
    order = -1 if change == "every message" else 1
    for chat in range(exchanges // TURNS)[::order]:
        messages: list[dict[str, Any]] = []
        for turn in range(TURNS):
            text = f"Question {turn} on ticket T{chat}" + ", please" * (change == "every message")
            messages.append({"role": "user", "content": text})
            body = {"model": "claude-sonnet-4-5", "system": system, "messages": messages}
            start = time.perf_counter()
            connection.request("POST", f"{url.path}/v1/messages", json.dumps(body).encode())
            reply = json.load(connection.getresponse())
            waits.append(time.perf_counter() - start)
            messages.append({"role": "assistant", "content": reply["content"]})
    times.write_text(json.dumps(waits))


def measure(exchanges: int, folder: Path) -> dict[str, float]:
    """The CPU seconds that tare takes for each exchange, by change."""
    from tare import api
    from tare.gateway import ModelRequest, Reply, serve
    from tare.gateway.routes import BASE_VARIABLES

    delays = [MODEL_MS / 1000]

    def provider(request: ModelRequest) -> Reply:
        time.sleep(delays.pop() if delays else 0)
        return Reply("I see.")

    recording, times = folder / f"{exchanges}.tare", folder / "times.json"
    command = [sys.executable, __file__, "app", str(exchanges), str(times)]
    with serve(provider) as server:
        os.environ.update({name: server.url for x in BASE_VARIABLES.values() for name in x})
        api.record([*command, "none"], out=recording)
    each = {}
    for change in CHANGES:
        start = time.process_time()
        result = api.replay(recording, [*command, change])
        each[change] = (time.process_time() - start) / exchanges
        assert (result.verdict, result.new.requests) == ("same", exchanges), result.divergences
        waits = json.loads(times.read_text())
        print(
            f"{exchanges:>9,}  {change:<14}{each[change] * exchanges:>8.2f}"
            f"{1000 * statistics.median(waits):>12.2f}{1000 * waits[0]:>11.1f}"
        )
    return each


def main(largest: int) -> None:
    print("exchanges  change           CPU, s  median, ms  first, ms")
    with tempfile.TemporaryDirectory() as folder:
        sizes = TURNS, largest // 10 // TURNS * TURNS, largest // TURNS * TURNS
        _, small, large = (measure(size, Path(folder)) for size in sizes)  # the first warms up
    print(f"Target: a median of a few ms, and a first reply far below its recorded {MODEL_MS} ms.")
    for change in CHANGES:
        ratio = large[change] / small[change]
        print(f"{change}: an exchange takes {ratio:.2f}× in ten times as many (target: 1.2×)")


if __name__ == "__main__":
    if sys.argv[1:2] == ["app"]:
        app(int(sys.argv[2]), sys.argv[4], Path(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
