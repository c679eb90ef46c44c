"""The real Claude Code CLI as a host, with the gateway as its scripted model.

Its own prompt is its first request with nothing installed, and a standing cost is the lines that
this request gains. A result is what is new in the next request. No request holds a command's raw
size and status, so a recorder around the shell keeps them. The CLI runs with its default model:
under older ones it sends a longer prompt.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tare import environments
from tare.errors import SetupError
from tare.hosts.claude_code_cli.home import CliHome
from tare.hosts.claude_code_cli.host import RealHost
from tare.hosts.interface import Host, HostSetup
from tare.isolation import isolate
from tare.terminal import Lasting, Progress, quiet

FOLDER = Path(__file__).parent
"""Holds the lock of the Claude Agent SDK, which bundles the CLI."""


def install(progress: Progress = quiet) -> Path:
    """Install the locked CLI if need be, and return its program."""
    root = environments.ensure(FOLDER, progress).root
    program = next(root.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude"), None)
    if program is None:
        raise SetupError("the Claude Agent SDK bundles no Claude Code CLI for this platform")
    return program


@contextmanager
def open_host(setup: HostSetup, progress: Progress = quiet) -> Iterator[Host]:
    program = install(progress)
    with isolate() as isolation:
        with closing(RealHost(CliHome(program, setup, isolation), setup)) as host:
            host.start()
            yield host
        if isolation.call_outs:
            hosts = ", ".join(sorted(isolation.call_outs))
            progress(Lasting(f"warning: Claude Code tried to call out, and was refused: {hosts}"))
