"""What `tare record` adds to a direct connection: `python benchmarks/speed/record.py [--small]`.

Three processes: a provider on loopback, the real `tare record`, and under it a client that asks
both ways in turn. Its conversation grows to 50 turns, with 20 tools.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

import aiohttp
import psutil
from aiohttp import web

from tare.gateway.routes import BASE_VARIABLES
from tare.gateway.server import listen
from tare.reporting import Paragraph, Table, show
from tare.results import this_platform

FIRST_BYTE_MS, STREAMS, GROWTH_MIB = 2.0, 100, 5.0
GAP_SECONDS = 0.02
TOOLS = [{"name": f"tool_{x}", "description": f"Does thing {x}. " * 30} for x in range(20)]


async def provide(http: web.BaseRequest, path: str) -> web.StreamResponse:
    """Each line of a stream tells when it was sent, by a clock that all processes share."""
    await http.read()
    answer = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await answer.prepare(http)
    padding = b" " * int(http.query["size"])
    for index in range(int(http.query["chunks"])):
        if index and (gap := float(http.query["gap"])):
            await asyncio.sleep(gap)
        await answer.write(b"%f%s\n" % (time.monotonic(), padding))
    return answer


def conversation(number: int) -> bytes:
    chat, turns = divmod(number, 50)
    said = [{"role": "user", "content": f"Turn {x} of {chat}. " * 70} for x in range(turns + 1)]
    return json.dumps({"model": "m", "tools": TOOLS, "messages": said}).encode()


async def measure(direct: str, small: bool) -> dict[str, list[float]]:
    """Each figure, direct and then recorded."""
    ways = direct, os.environ["ANTHROPIC_BASE_URL"]
    session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def ask(
        url: str, body: bytes, chunks: int, gap: float = 0, size: int = 100
    ) -> tuple[float, list[float]]:
        """The ms to the first byte, and the ms for which each chunk was under way."""
        began, query = time.monotonic(), {"chunks": chunks, "gap": gap, "size": size}
        async with session.post(f"{url}/v1/messages", data=body, params=query) as reply:
            times = [(float(line), time.monotonic()) async for line in reply.content]
        assert len(times) == chunks
        return 1000 * (times[0][1] - began), [1000 * (came - sent) for sent, came in times]

    async with session:
        firsts: list[list[float]] = [[], []]
        for number in range(100 if small else 2000):
            for way in (0, 1) if number % 2 else (1, 0):
                firsts[way].append((await ask(ways[way], conversation(number), 1))[0])
                await asyncio.sleep(0.002)
        body, chunks = conversation(10), 25 if small else 250
        alone = [(await ask(url, body, chunks, GAP_SECONDS))[1] for url in ways]
        crowds = [
            await asyncio.gather(*(ask(url, body, chunks, GAP_SECONDS) for _ in range(STREAMS)))
            for url in ways
        ]
        tare, sizes = psutil.Process(os.getppid()), []
        for mib in (2, 20) if small else (20, 400):
            long = asyncio.create_task(ask(ways[1], body, mib * 64, size=1 << 14))
            peak = 0
            while not long.done():
                peak = max(peak, tare.memory_info().rss)
                await asyncio.wait([long], timeout=0.005)
            long.result()
            sizes.append(peak / 2**20)
    return {
        "first": [median(x) for x in firsts],
        "alone": [max(x) for x in alone],
        "crowd": [median(ms for _, delays in crowd for ms in delays) for crowd in crowds],
        "memory": sizes,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a smoke run")
    parser.add_argument("--client-of", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.client_of:
        print(json.dumps(asyncio.run(measure(options.client_of, options.small))))
        return 0
    with listen(provide) as provider, tempfile.TemporaryDirectory() as folder:
        env = {name: provider.url for names in BASE_VARIABLES.values() for name in names}
        client = [sys.executable, __file__, *sys.argv[1:], "--client-of", provider.url]
        command = [sys.executable, "-m", "tare", "record", "--out", f"{folder}/a.tare", *client]
        done = subprocess.run(command, env=env | {"HOME": folder}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    found, gap = json.loads(done.stdout), 1000 * GAP_SECONDS
    lines = [
        ("First byte, median ms, direct and recorded", "first", FIRST_BYTE_MS),
        (f"Slowest chunk of a stream, ms ({gap:g} ms apart)", "alone", gap / 2),
        (f"Median chunk of {STREAMS} streams at once, ms", "crowd", gap / 2),
        ("Peak MiB of tare, in a short and a long stream", "memory", GROWTH_MIB),
    ]
    met = [found[key][1] - found[key][0] <= limit for _, key, limit in lines]
    rows = [
        [title, *(f"{x:.2f}" for x in found[key]), f"+{limit:g}", "met" if good else "MISSED"]
        for (title, key, limit), good in zip(lines, met, strict=True)
    ]
    table = Table(["Figure", "Base", "Measured", "At most", "Target"], rows, where="screen")
    show([Paragraph(f"`tare record` on {this_platform()}", where="screen"), table])
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
