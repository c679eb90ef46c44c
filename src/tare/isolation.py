"""A scratch HOME and a refusing proxy for a program under test.

They keep a well-behaved program away from the user's files and the network. They are no sandbox.
"""

import os
import socket
import socketserver
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tare.processes import kill_strays, scratch_folder

_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TZ", "USER")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/opt/homebrew/bin")


@dataclass(frozen=True)
class Isolation:
    home: Path
    proxy: str
    call_outs: Counter[str]
    """The refused attempts to reach the network, by host."""

    def env(self, path: Sequence[Path] = ()) -> dict[str, str]:
        """The allow-listed environment, with `path` ahead of the system's folders."""
        proxies = {
            "http_proxy": self.proxy,
            "https_proxy": self.proxy,
            "all_proxy": self.proxy,
            "no_proxy": "127.0.0.1,localhost,::1",
        }
        return {
            "LANG": "C.UTF-8",
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            "NODE_USE_ENV_PROXY": "1",
            "NODE_NO_WARNINGS": "1",  # the switch above prints one
            "DO_NOT_TRACK": "1",
            "HOME": str(self.home),
            "TMPDIR": str(self.home.with_name("tmp")),
            "PATH": os.pathsep.join([*map(str, path), *_SYSTEM_PATH]),
        }


@contextmanager
def isolate() -> Iterator[Isolation]:
    """A scratch HOME, and a loopback proxy that refuses and counts each attempt."""
    call_outs: Counter[str] = Counter()

    class Refusal(socketserver.StreamRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(OSError, ValueError, IndexError):
                target = self.rfile.readline(4096).decode("latin-1").split()[1]
                call_outs[_destination(target)] += 1
                while self.rfile.readline(4096).strip():
                    pass
                self.wfile.write(
                    b"HTTP/1.1 403 Refused by tare\r\nContent-Length: 0\r\n"
                    b"Connection: close\r\n\r\n"
                )

    with (
        scratch_folder() as folder,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusal) as proxy,
    ):
        for name in ("home", "tmp"):
            (folder / name).mkdir()
        proxy.daemon_threads = True
        # No polling, which would wake tare during timings; `_stop` knocks to end the wait.
        threading.Thread(target=proxy.serve_forever, args=(None,), daemon=True).start()
        try:
            port = proxy.server_address[1]
            yield Isolation(folder / "home", f"http://127.0.0.1:{port}", call_outs)
        finally:
            kill_strays(str(folder))
            _stop(proxy)


def _destination(target: str) -> str:
    host = urlsplit(target if "//" in target else f"//{target}").hostname or "?"
    # Results are shared, and a registry's name may be that of a company's own mirror.
    return "a package registry" if host.startswith("registry.") else host


def _stop(proxy: socketserver.TCPServer) -> None:
    stopper = threading.Thread(target=proxy.shutdown, daemon=True)
    stopper.start()
    while stopper.is_alive():
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", proxy.server_address[1]), 1).close()
        stopper.join(0.01)
