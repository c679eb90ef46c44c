"""`--mcp-config`: what each of the user's MCP servers costs on each host before any call.

Servers are started and asked for their tools. No tool is called.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tare.counting import Tokenizer
from tare.errors import SetupError
from tare.hosts import Server
from tare.hosts.mcp_client import McpClient, McpError, McpServer, McpTool
from tare.hosts.profiles import PROFILES
from tare.isolation import Isolation, isolate
from tare.savers import Saver, Workplace, bundled
from tare.terminal import Progress, quiet
from tare.tokens.mcp_config import McpConfig
from tare.tokens.redaction import Redactor
from tare.tokens.result import ServerCost

TOGETHER = "(all servers)"

# `npx` and `uvx` then start a server from the user's own cache, and leave no log.
_OFFLINE = {
    "npm_config_offline": "true",
    "npm_config_logs_max": "0",
    "npm_config_update_notifier": "false",
    "UV_OFFLINE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}
_USER_SETTINGS = ("HOME", "PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


@dataclass(frozen=True)
class _ServerListing:
    server: str
    tools: Sequence[McpTool]
    instructions: str


@dataclass(frozen=True)
class _Offer:
    """What a host is given for one server, or for all of them."""

    server: str
    router: str | None = None
    listings: Sequence[_ServerListing] = ()
    instructions: str = ""
    reason: str | None = None
    """Why it could not be measured."""


def server_costs(
    config: McpConfig, savers: Sequence[Saver], tokenizer: Tokenizer, progress: Progress = quiet
) -> tuple[ServerCost, ...]:
    """Measures each server on each host, alone and behind each router.

    The routers are those among `savers`, or else every bundled one.
    """
    routers = _routers(savers) or _routers(bundled())
    with isolate() as isolation:
        settings = {name: os.environ[name] for name in _USER_SETTINGS if name in os.environ}
        workplace = Workplace(config.folder, isolation.env() | settings | _OFFLINE)
        offers = list(_offers(config, routers, workplace, isolation, progress))
    order = [*config.servers, TOGETHER]
    offers.sort(key=lambda offer: order.index(offer.server))
    costs = [_cost(offer, host, tokenizer) for offer in offers for host in PROFILES]
    keys = [x.env for x in config.servers.values() if isinstance(x, McpServer)]
    redact = Redactor(config.folder, [*keys, *({"SECRET": value} for value in config.secrets)])
    return tuple(map(redact, costs))


def _routers(savers: Sequence[Saver]) -> list[Saver]:
    return [saver for saver in savers if saver.role == "router"]


def _offers(
    config: McpConfig,
    routers: Sequence[Saver],
    workplace: Workplace,
    isolation: Isolation,
    progress: Progress,
) -> Iterator[_Offer]:
    groups: dict[str, tuple[Server, ...]] = {}
    listings = []
    for name, entry in config.servers.items():
        if isinstance(entry, str):
            yield _Offer(name, reason=entry)
            continue
        progress(f"listing the tools of {name}")
        server = Server(name, (entry.command, *entry.args), {**workplace.env, **entry.env})
        isolation.call_outs.clear()
        try:
            listings.append(_list(server, workplace.repository))
        except McpError as error:
            yield _Offer(name, reason=f"it did not start: {error}{_hint(isolation.call_outs)}")
        else:
            groups[name] = (server,)
            yield _Offer(name, listings=listings[-1:])
    if len(groups) > 1:
        groups[TOGETHER] = tuple(server for (server,) in groups.values())
        yield _Offer(TOGETHER, listings=listings)
    for router in routers:
        yield from _routed(router, groups, workplace, progress)


def _routed(
    router: Saver, groups: Mapping[str, tuple[Server, ...]], place: Workplace, progress: Progress
) -> Iterator[_Offer]:
    """Each server by itself behind the router, and then all of them, which may share its tools."""
    try:
        router.installed(progress)
    except SetupError as error:
        yield from (_Offer(name, router.name, reason=str(error)) for name in groups)
        return
    for name, servers in groups.items():
        progress(f"listing the tools of {name} behind {router.name}")
        try:
            with router.start(replace(place, servers=servers), progress) as driver:
                added = driver.installation
                shown = [*added.servers, *(x for x in servers if x.name not in added.replaces)]
                listings = [_list(server, place.repository) for server in shown]
        except (SetupError, McpError) as error:
            yield _Offer(name, router.name, reason=str(error))
        else:
            yield _Offer(name, router.name, listings, added.instructions)


def _list(server: Server, cwd: Path) -> _ServerListing:
    with McpClient.of(server, cwd) as client:
        return _ServerListing(server.name, client.tools, client.instructions)


def _hint(call_outs: Mapping[str, int]) -> str:
    return f" (tare refused its call to {', '.join(sorted(call_outs))})" if call_outs else ""


def _cost(offer: _Offer, host: str, tokenizer: Tokenizer) -> ServerCost:
    cost = ServerCost(server=offer.server, host=host, router=offer.router, reason=offer.reason)
    if offer.reason:
        return cost
    texts = [PROFILES[host].listing(x.server, x.tools, x.instructions) for x in offer.listings]
    return msgspec.structs.replace(
        cost,
        tools=sum(len(listing.tools) for listing in offer.listings),
        tokens=sum(tokenizer.count(text) for text in (*texts, offer.instructions) if text),
    )
