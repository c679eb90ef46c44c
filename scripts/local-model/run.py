"""Mode B on a small real model, which needs no key: `run.py [FLAGS OF tare frameworks]`."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tare import environments, processes
from tare.errors import SetupError
from tare.isolation import isolate
from tare.provider import KEY_VARIABLE

FOLDER = Path(__file__).absolute().parent
MODEL = "granite-4.0-350m"
START_SECONDS = 120
SERVER_FLAGS = "--ctx-size 8192 --parallel 1 --threads 1 --jinja --offline --log-disable"
"""One thread, because several spin while they wait for each other, and a busy machine stalls."""


def weights(environment: environments.Environment) -> Path:
    converter, name = FOLDER / "convert.py", f"{MODEL}.gguf"

    def build(root: Path) -> None:
        env = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
        argv = [environment.program("python"), converter, root / name]
        if not (done := processes.run(argv, env=env, timeout=3600)).ok:
            raise SetupError(done.complaint())

    return environments.cached(MODEL, converter.read_bytes(), build, print) / name


@contextmanager
def serving() -> Iterator[str]:
    """The model's address, once it answers."""
    environment = environments.ensure(FOLDER, print)
    server: list[str | Path]
    server = [environment.program("llama-server"), "--model", weights(environment)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server += ["--alias", MODEL, "--host", "127.0.0.1", "--port", str(port), *SERVER_FLAGS.split()]
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + START_SECONDS
    with isolate() as isolation:
        child = processes.spawn(server, env=isolation.env())
        try:
            while not is_up(url):
                if child.poll() is not None or time.monotonic() > deadline:
                    raise SetupError(f"{server[0]} did not start; run it by hand to see why")
                time.sleep(0.5)
            yield url
        finally:
            processes.end_tree(child)


def is_up(url: str) -> bool:
    with suppress(httpx2.HTTPError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


def main() -> int:
    env = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    with serving() as url:
        flags = ["--mode", "B", "--endpoint", url, "--model", MODEL, "--max-cost", "inf"]
        argv = [sys.executable, "-m", "tare", "frameworks", *flags, *sys.argv[1:]]
        return subprocess.run(argv, env=env, check=False).returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SetupError as error:
        sys.exit(str(error))
