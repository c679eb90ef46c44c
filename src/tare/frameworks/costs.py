"""What a framework costs besides time: its bill, its size on disk, and its MCP server's tokens."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tare.conversation import Request, Usage, total_cost
from tare.conversation.simulator import scripted_steps, simulate
from tare.counting import tokenizer
from tare.environments.store import file_sizes
from tare.errors import SetupError
from tare.frameworks.adapter import Adapter
from tare.frameworks.programs import prepare
from tare.frameworks.result import ConversationBill, ServerTokens
from tare.gateway import Exchange
from tare.gateway.metering import Meter
from tare.hosts.mcp_client import McpClient, McpError, McpServer
from tare.hosts.profiles import PROFILES
from tare.prices import Prices

# The workload's own model caches nothing under 4,096 tokens, which is more than a request has.
BILL_MODEL = "claude-sonnet-4-5"


def bill(conversation: Sequence[Exchange], prices: Prices) -> ConversationBill | None:
    """From an empty cache. None if the model has no price."""
    meter = Meter()
    paid = [meter.usage(x.request, x.reply, BILL_MODEL) for x in conversation]
    if (usd := _dollars(paid, prices)) is None:
        return None
    before = [0, *(usage.total for usage in paid)]
    turns = [(x.context - held, x.output) for x, held in zip(paid, before, strict=False)]
    # Marks help only a conversation that grows; an aside or a rewritten prompt breaks that.
    only_grows = all(new >= 0 for new, _ in turns)
    steps = scripted_steps(Request(BILL_MODEL, Usage()), turns)
    marked = _dollars(simulate(steps), prices) if only_grows else None
    read = sum(usage.cache_read for usage in paid)
    return ConversationBill(BILL_MODEL, usd, read, marked)


def _dollars(usages: Iterable[Usage], prices: Prices) -> float | None:
    usd = total_cost((Request(BILL_MODEL, usage) for usage in usages), prices.rates)
    return usd and round(usd, 9)


def bytes_on_disk(root: Path) -> int:
    return sum(size for _, size in file_sizes(root))


def server_tokens(adapter: Adapter) -> ServerTokens:
    command, *arguments = adapter.settings.mcp_server
    try:
        with prepare(adapter) as program:
            env = program.isolation.env() | program.env
            server = McpServer(command, tuple(arguments))
            with McpClient(server, env=env, cwd=program.isolation.home) as client:
                listing = adapter.name, client.tools, client.instructions
    except (McpError, SetupError) as error:
        return ServerTokens(reason=str(error))
    whole, deferred = (
        tokenizer().count(PROFILES[x].listing(*listing)) for x in ("raw", "claude-code")
    )
    return ServerTokens(len(client.tools), whole, deferred)
