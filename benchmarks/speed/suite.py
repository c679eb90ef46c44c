"""What `tare replay` adds to pytest's own time: suite.py [TESTS].

pytest's own time is that of the same suite against a provider that answers at once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tare.gateway import Reply, serve
from tare.gateway.routes import BASE_VARIABLES

REPEATS = 5
SUITE = """
import json, os, pytest
from http.client import HTTPConnection
from urllib.parse import urlsplit

RULES = "".join(f"Rule {number}: be brief and kind to each client. " for number in range(100))
SYSTEM = [{"type": "text", "text": RULES, "cache_control": {"type": "ephemeral"}}]

@pytest.mark.parametrize("ticket", range(int(os.environ["TESTS"])))
def test_ticket(ticket):
    url, messages = urlsplit(os.environ["ANTHROPIC_BASE_URL"]), []
    connection = HTTPConnection(url.netloc)
    for turn in range(2):
        messages.append({"role": "user", "content": f"Question {turn} on ticket T{ticket}"})
        body = {"model": "claude-sonnet-4-5", "system": SYSTEM, "messages": messages}
        connection.request("POST", f"{url.path}/v1/messages", json.dumps(body).encode())
        reply = json.load(connection.getresponse())
        messages.append({"role": "assistant", "content": reply["content"]})
    connection.close()
"""
TARE, PYTEST = ([sys.executable, "-m", name] for name in ("tare", "pytest"))


def main(tests: int) -> None:
    with tempfile.TemporaryDirectory() as folder, serve(lambda _: Reply("I see.")) as provider:
        Path(folder, "test_tickets.py").write_text(SUITE)
        env = {name: os.environ[name] for name in ("PATH", "TARE_CACHE_DIR") if name in os.environ}
        env |= {name: provider.url for names in BASE_VARIABLES.values() for name in names}
        env |= {"HOME": folder, "TESTS": str(tests)}

        def seconds(*words: str) -> float:
            start = time.perf_counter()
            subprocess.run(words, cwd=folder, env=env, check=True, capture_output=True)
            return time.perf_counter() - start

        seconds(*TARE, "record", "--out", "suite.tare", "--", *PYTEST)
        print("tests  pytest, s  under replay, s  added, s  target, s")
        one = "test_tickets.py::test_ticket[0]"
        for count, words, target in (tests, PYTEST, 2 + 0.005 * tests), (1, [*PYTEST, one], 1):
            replay = *TARE, "replay", "suite.tare", "--", *words
            pairs = [(seconds(*words), seconds(*replay)) for _ in range(REPEATS)]
            own, gated = map(statistics.median, zip(*pairs, strict=True))
            print(f"{count:>5}{own:>11.2f}{gated:>17.2f}{gated - own:>10.2f}{target:>11.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
