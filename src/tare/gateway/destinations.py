"""Where a request would have gone without tare."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from tare.errors import InputError
from tare.gateway.routes import BASE_VARIABLES, MAIN_PROVIDERS, variables_in_use
from tare.provider import proxy_for

_WHOLE_ADDRESS = re.compile(r"/(chat/completions|responses|messages|embeddings|[^/:]+:\w+)$")


@dataclass(frozen=True)
class Destination:
    """The provider's address that one variable held before tare redirected it."""

    base: SplitResult
    is_default: bool
    proxy: str | None

    def address(self, path: str, query: str) -> str:
        base = self.base
        root = base.path.rstrip("/").removesuffix(path)  # LiteLLM takes a whole address too
        # Some clients put the API's version in the path, and some in the base.
        if self.is_default and path.startswith(f"{root}/"):
            root = ""
        elif self.is_default and re.match(r"(/upload)?/v\d", path):
            root = re.sub(r"/(v\d\w*|beta)$", "", root)
        query = "&".join(filter(None, (base.query, query)))
        return base._replace(path=root + path, query=query).geturl()


def find_routes(named: Iterable[str] = ()) -> dict[str, str]:
    """The variables to point at the gateway beside the usual ones, such as those of `--route`.

    Each comes with what must follow the gateway's address: the API's path, if it holds one.
    """
    routes = {name: "" for name in variables_in_use() if _base(name)}
    for name in named:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError("--route takes the name of a variable, such as LLM_BASE_URL")
        if any(name in names for names in BASE_VARIABLES.values()):
            continue
        if not (base := _base(name)):
            raise InputError(
                f"--route {name}: export it as the provider's address, "
                "which begins with https:// or http://"
            )
        ending = _WHOLE_ADDRESS.search(base.path.rstrip("/"))
        routes[name] = ending[0] if ending else ""
    return routes


def find_destinations(routes: Iterable[str] = ()) -> dict[str, Destination]:
    """Each variable's destination, by its name in capitals, as the gateway's address holds it."""
    found = {name.upper(): _destination(base) for name in routes if (base := _base(name))}
    for default, names in BASE_VARIABLES.items():
        for name in names:
            source = next((x for x in (name, names[0]) if os.environ.get(x, "").strip()), "")
            if not source:
                found[name] = _destination(urlsplit(default), is_default=True)
            elif base := _base(source):
                found[name] = _destination(base)
            elif any(default == x.address for x in MAIN_PROVIDERS):
                raise InputError(
                    f"{source} must be an address that begins with https:// or http://"
                )
    return found


def _destination(base: SplitResult, *, is_default: bool = False) -> Destination:
    return Destination(base, is_default, proxy_for(base.geturl()))


def _base(variable: str) -> SplitResult | None:
    try:
        base = urlsplit(os.environ.get(variable, "").strip())
        return (
            base if base.scheme in ("http", "https") and base.hostname and base.port != 0 else None
        )
    except ValueError:
        return None
