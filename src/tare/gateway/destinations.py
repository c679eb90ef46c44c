"""Where a request would have gone without tare."""

import os
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

from tare.errors import InputError
from tare.gateway.command import BASE_VARIABLES
from tare.provider import LOOPBACK


@dataclass(frozen=True)
class Destination:
    base: SplitResult
    is_default: bool
    proxy: str | None

    def address(self, path: str, query: str) -> str:
        base = self.base
        root = base.path.rstrip("/").removesuffix(path)  # LiteLLM takes a whole address too
        if self.is_default and re.match(r"(/upload)?/v\d", path):
            root = ""  # some clients put the API's version in the path, and some in the base
        query = "&".join(filter(None, (base.query, query)))
        return base._replace(path=root + path, query=query).geturl()


def find_destinations() -> dict[str, Destination]:
    """By the variable that the client read. One that was unset follows its SDK's own."""
    found = {}
    for default, names in BASE_VARIABLES.items():
        for name in names:
            source = next((x for x in (name, names[0]) if os.environ.get(x, "").strip()), "")
            base = _base(source) if source else urlsplit(default)
            direct = base.hostname in LOOPBACK or proxy_bypass(base.hostname or "")
            proxy = None if direct else getproxies().get(base.scheme) or getproxies().get("all")
            proxy = proxy and (proxy if "://" in proxy else f"http://{proxy}")
            found[name] = Destination(base, not source, proxy)
    return found


def _base(variable: str) -> SplitResult:
    try:
        base = urlsplit(os.environ[variable].strip())
        if base.scheme in ("http", "https") and base.hostname and base.port != 0:
            return base
    except ValueError:
        pass
    raise InputError(f"{variable} must be an address that begins with https:// or http://")
