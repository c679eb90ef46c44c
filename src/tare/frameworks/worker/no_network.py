"""Runs inside the measured Python process, and keeps it off the network at no cost to its figures.

tare's proxy variables would do that, but an httpx client that sees them builds three more TLS
contexts, which takes longer and more memory than most frameworks' agents. So Python's own clients
are not shown them, and their sockets are refused instead. Child processes and native code still
get the variables. Each attempt is told to the proxy, which counts it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

THIS_MACHINE = (None, "", "localhost", "::1", "::", "0.0.0.0")


def hide_proxies(request: Any) -> None:
    """httpx, requests, aiohttp and botocore all ask this function of `urllib.request`."""
    request.getproxies = dict


def refuse_other_hosts(socket: Any) -> None:
    address, _, port = PROXY.removeprefix("http://").partition(":")

    def check(host: str | bytes | None) -> None:
        name = host.decode() if isinstance(host, bytes) else host
        is_loopback = str(name).startswith("127.") and str(name).replace(".", "").isdecimal()
        if name in THIS_MACHINE or is_loopback:
            return
        target = f"[{name}]" if ":" in str(name) else name
        with socket.create_connection((address, int(port))) as notice:
            notice.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
            notice.recv(1)
        raise ConnectionRefusedError(f"{name}: refused by tare")

    def checked(connect: Any) -> Any:
        def method(self: Any, target: Any) -> Any:
            if isinstance(target, tuple) and self.type == socket.SOCK_STREAM:
                check(target[0])
            return connect(self, target)

        return method

    def getaddrinfo(host: Any, *arguments: Any, **options: Any) -> Any:
        check(host)
        return resolve(host, *arguments, **options)

    resolve, socket.getaddrinfo = socket.getaddrinfo, getaddrinfo
    socket.socket.connect = checked(socket.socket.connect)
    socket.socket.connect_ex = checked(socket.socket.connect_ex)


class PatchOnImport:
    """Waits for the framework to import each module, since a floor never pays for that."""

    def __init__(self, patches: dict[str, Any]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not (patch := self._patches.get(name)):
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec


PROXY = os.environ["HTTP_PROXY"]
PATCHES = {"urllib.request": hide_proxies, "socket": refuse_other_hosts}
for imported in PATCHES.keys() & sys.modules.keys():
    PATCHES[imported](sys.modules[imported])
sys.meta_path.insert(0, PatchOnImport(PATCHES))
