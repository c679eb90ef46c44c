"""What a framework costs besides time: its bill, its size on disk, and its MCP server's tokens."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from tare.conversation import Request, Usage, total_cost
from tare.conversation.cache import MOST_MARKS
from tare.conversation.simulator import scripted_steps, simulate
from tare.counting import tokenizer
from tare.environments.store import file_sizes
from tare.errors import SetupError
from tare.frameworks.adapter import Adapter
from tare.frameworks.programs import prepare
from tare.frameworks.result import ConversationBill, ServerTokens
from tare.gateway import Exchange
from tare.gateway.apis import with_defaults
from tare.gateway.metering import Meter
from tare.hosts.mcp_client import McpClient, McpError, McpServer
from tare.hosts.profiles import PROFILES
from tare.prices import Prices

# The workload's own model caches nothing under 4,096 tokens, which is more than a request has.
BILL_MODEL = "claude-sonnet-4-5"
# Only Anthropic's API needs marks. A client of any other gets the cache of this model, whose
# provider marks the end of each request by itself and bills a write, as Anthropic does. The
# prices stay those of BILL_MODEL, so that two bills differ only by what the frameworks sent.
UNASKED_CACHE_MODEL = "gpt-5.6"
CACHE_VARIABLE = "TARE_CACHE"
"""Asks an adapter to turn on its framework's own switch for the prompt cache."""
_TOO_MANY_MARKS = f"more than {MOST_MARKS} cache marks, which the provider refuses"


def bill(conversation: Sequence[Exchange], prices: Prices) -> ConversationBill | None:
    """From an empty cache. None if the model has no price, or the provider would refuse it."""
    if _has_too_many_marks(conversation):
        return None
    paid = _usages(conversation)
    if (usd := _dollars(paid, prices)) is None:
        return None
    before = [0, *(usage.total for usage in paid)]
    turns = [(x.context - held, x.output) for x, held in zip(paid, before, strict=False)]
    # Marks help only a conversation that grows; an aside or a rewritten prompt breaks that.
    only_grows = all(new >= 0 for new, _ in turns)
    steps = scripted_steps(Request(BILL_MODEL, Usage()), turns)
    marked = _dollars(simulate(steps), prices) if only_grows else None
    read = sum(usage.cache_read for usage in paid)
    unasked = not any(map(_needs_marks, conversation))
    return ConversationBill(BILL_MODEL, usd, read, marked, cached_unasked=unasked)


def why_no_bill(conversation: Sequence[Exchange]) -> str:
    if _has_too_many_marks(conversation):
        return f"it sets {_TOO_MANY_MARKS}"
    return f"{BILL_MODEL} has no price"


def with_switch(
    default: ConversationBill, switched: Sequence[Exchange], prices: Prices
) -> ConversationBill:
    """Adds the bill of a conversation that ran with the switch on, again from an empty cache."""
    if _has_too_many_marks(switched):
        return replace(default, no_cache_switch=f"Its switch sets {_TOO_MANY_MARKS}")
    return replace(default, usd_with_switch=_dollars(_usages(switched), prices))


def _usages(conversation: Sequence[Exchange]) -> list[Usage]:
    meter = Meter()
    usages = []
    for exchange in conversation:
        # With the ids that the client got, by which it may name what the provider holds.
        reply = with_defaults(exchange.request, exchange.reply)
        rules = BILL_MODEL if _needs_marks(exchange) else UNASKED_CACHE_MODEL
        usages.append(meter.usage(exchange.request, reply, rules))
    return usages


def _needs_marks(exchange: Exchange) -> bool:
    return exchange.request.api == "anthropic"


def _has_too_many_marks(conversation: Sequence[Exchange]) -> bool:
    prompts = (x.request.prompt for x in conversation if _needs_marks(x))
    return any(sum(bool(x.cache_seconds) for x in prompt.pieces) > MOST_MARKS for prompt in prompts)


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
