"""What a proxy may not do, however many tokens it saves. tare could not check the agent's work."""

import re
from collections.abc import Iterator

from tare.conversation import Request, Usage
from tare.conversation.cache import MOST_MARKS
from tare.gateway import Prompt, RawReply, Reply, read_reply
from tare.prices import Prices
from tare.savers.interface import SaverFault

_FIELD_NAME = re.compile(r"[a-z_]{1,30}")


class ProxyHarm(SaverFault):
    """A proxy changed what it may not. The message is tare's own, and quotes no transcript."""


def request_harms(sent: Prompt, arrived: Prompt, task: str) -> Iterator[str]:
    """Each forbidden change between the request that was sent and the one that arrived.

    `task` is the user's latest prompt.
    """
    if arrived.model != sent.model:
        yield _swap(sent.model, arrived.model)
    if not all(_holds(arrived, "system", x.text) for x in sent.of("system")):
        yield "deleted or rewrote the system prompt"
    if not set(sent.tools) <= set(arrived.tools):
        yield "deleted tools"
    if task and not _holds(arrived, "user", task):
        yield "deleted or rewrote the user's prompt"
    if (arrived.max_output or 0) < (sent.max_output or 0):
        yield "lowered the limit on the reply's length"
    if names := _changed_settings(sent, arrived):
        yield f"changed the request's settings ({', '.join(names)})"
    if _unpaired(arrived) - _unpaired(sent):
        yield "parted a call from its result, which the provider refuses"
    marks = [x.cache_seconds for x in arrived.pieces if x.cache_seconds]
    if len(marks) > MOST_MARKS:
        yield f"set over {MOST_MARKS} cache marks, which the provider refuses"
    if set(marks) - {x.cache_seconds for x in sent.pieces}:
        yield "changed the cache's lifetime, which `tare audit --what-if cache=1h` prices"


def reply_harms(written: Reply, answer: RawReply) -> Iterator[str]:
    try:
        read = read_reply("anthropic", answer)
    except ValueError:
        yield "replaced the model's reply with one that cannot be read"
        return
    if (read.text.strip(), read.calls) != (written.text.strip(), written.calls):
        yield "replaced or changed the model's reply"


def _holds(prompt: Prompt, kind: str, text: str) -> bool:
    """Whether a piece of this kind still holds `text`, white space aside."""
    words = " ".join(text.split())
    return any(words in " ".join(x.text.split()) for x in prompt.pieces[::-1] if x.kind == kind)


def _changed_settings(sent: Prompt, arrived: Prompt) -> list[str]:
    def settings(prompt: Prompt) -> set[tuple[str, str]]:
        named = {"tool_choice": prompt.forced_tool, "tier": prompt.tier, "region": prompt.region}
        return {*named.items(), *prompt.settings.items(), *prompt.unweighed}

    starts = (_FIELD_NAME.match(name) for name, _ in settings(sent) ^ settings(arrived))
    return sorted({start[0] if start else "another" for start in starts})


def _unpaired(prompt: Prompt) -> set[str]:
    return {x.call_id for x in prompt.of("call")} ^ {x.call_id for x in prompt.of("result")}


def _swap(asked: str, used: str) -> str:
    """Describe a change of model. Only priced models are named: any other name is the
    proxy's text.
    """
    prices = Prices()
    before, after = (prices.rates(Request(model, Usage())) for model in (asked, used))
    if not (before and after):
        return "swapped the model"
    return (
        f"swapped the model: {used} for {asked}, at ${after.input:g} a million input tokens"
        f" for ${before.input:g}, and ${after.output:g} for ${before.output:g} on output"
    )
