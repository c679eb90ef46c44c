"""A profile's MCP servers: what their tools cost, up front and at first use."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tare.hosts.interface import HostSetup, Server, StandingCost, ToolCall
from tare.hosts.mcp_client import McpClient, McpError, McpReply
from tare.hosts.profiles import Profile


class McpCatalogue:
    """The running MCP servers of one arm, under one profile's rules."""

    def __init__(self, profile: Profile, setup: HostSetup, running: ExitStack) -> None:
        self._profile, self._setup, self._running = profile, setup, running
        self._clients: dict[str, McpClient | McpError] = {}
        self._loaded: set[str] = set()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.connect, [x for x in setup.servers if x.listed]))

    def connect(self, server: Server) -> McpClient | McpError:
        """Start a server once. One that cannot start lists nothing, and every call to it fails."""
        if server.name not in self._clients:
            client = McpClient.of(server, self._setup.cwd)
            try:
                self._clients[server.name] = self._running.enter_context(client)
            except McpError as error:
                self._clients[server.name] = error
        return self._clients[server.name]

    def standing(self) -> Iterator[StandingCost]:
        for server in self._setup.servers:
            if server.listed and isinstance(client := self.connect(server), McpClient):
                listing = self._profile.listing(server.name, client.tools, client.instructions)
                tokens = self._setup.tokenizer.count(listing)
                yield StandingCost("tools", server.name, server.saver, tokens)

    def call(self, call: ToolCall, timeout: float) -> tuple[StandingCost | None, McpReply]:
        if not (server := self._setup.server_of(call.tool)):
            return None, McpReply(f"No such tool available: {call.tool}", is_error=True)
        client = self.connect(server)
        if isinstance(client, McpError):
            complaint = f"server {server.name} did not start: {client}"
            return None, McpReply(complaint, is_error=True, fault="crash")
        name = call.tool.removeprefix(f"mcp__{server.name}__")
        lookup = self._load(server, client, name, call.tool)
        return lookup, client.call(name, call.arguments, timeout)

    def _load(
        self, server: Server, client: McpClient, name: str, full_name: str
    ) -> StandingCost | None:
        tool = next((tool for tool in client.tools if tool.name == name), None)
        up_front = server.listed and not self._profile.defers_schemas
        if tool is None or up_front or full_name in self._loaded:
            return None
        self._loaded.add(full_name)
        texts = self._profile.look_up(server.name, tool, client.instructions)
        written, read = map(self._setup.tokenizer.count, texts)
        return StandingCost("look-up", full_name, server.saver, read, written, turns=1)
