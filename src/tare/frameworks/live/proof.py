"""The proof of a conversation with a real model, which tells its faults from the framework's."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from tare.frameworks.adapter import TextProtocol
from tare.frameworks.live.relay import Relayed
from tare.frameworks.proof import Disproved
from tare.frameworks.workers import WorkerFailed
from tare.frameworks.workload import TOOL
from tare.gateway import Prompt, Reply

QUOTED_CHARACTERS = 120
"""Of a model's words, as many as a row's reason has room for."""
_DESCRIPTION = "echoes its input"
_AT_ONCE = "the model made several calls in one reply, where one a turn was asked for"


class ModelStrayed(WorkerFailed):
    """The model did not do the task, which is not held against the framework."""


def first_stray(relayed: Sequence[Relayed], due: int, protocol: TextProtocol | None) -> str | None:
    """How the model first left the task, or None if its replies do not show that it did."""
    made: Counter[str] = Counter()
    for x in relayed:
        if not _offers_the_tool(x.request.prompt, protocol):
            continue
        if any(_results(x.request.prompt, given, None) < n for given, n in made.items()):
            return None  # a result was kept from the model, so what follows is not its fault
        reply = x.answer.reply
        is_cut = reply.stop == "max_tokens"
        if len(reply.calls) > 1:
            return f"{_AT_ONCE}, and was cut off at --max-tokens" if is_cut else _AT_ONCE
        if is_cut:
            return "the model's reply was cut off at the limit; raise --max-tokens"
        if protocol:
            continue
        if not reply.calls and made.total() < due:
            return _ended(reply, made.total(), due)
        for call in reply.calls:
            if not (call.name.endswith(TOOL) and isinstance(call.arguments.get("input"), str)):
                said = f"{call.name} {call.arguments}"
                return f"the model made a call that fits no tool: {said[:QUOTED_CHARACTERS]}"
            made[call.arguments["input"]] += 1
            if made.total() > due:
                return f"the model made more calls than the {due} asked for"
    return None


def _ended(reply: Reply, made: int, due: int) -> str:
    did = f"made {made} of the {due} calls asked for" if made else "called no tool"
    return f"the model {did}; it ended with {reply.stop}, saying {reply.text[:QUOTED_CHARACTERS]!r}"


def prove(
    relayed: Sequence[Relayed], inputs: Sequence[str], due: int, protocol: TextProtocol | None
) -> list[int]:
    """`inputs` are those that the tool ran with. Gives the request that asked for each."""
    if not relayed:
        raise Disproved("a run never called the model")
    prompts = [x.request.prompt for x in relayed]
    replies = [x.answer.reply for x in relayed]
    offers = [i for i, prompt in enumerate(prompts) if _offers_the_tool(prompt, protocol)]
    if not offers:
        raise Disproved("no request offered the tool")
    if prompts[offers[0]].turn:
        raise Disproved("a conversation did not begin empty")
    # A closing answer that runs on past the limit spoils no turn.
    is_whole = len(inputs) == due and not replies[offers[-1]].calls
    if stray := first_stray(relayed[: offers[-1]] if is_whole else relayed, due, protocol):
        raise ModelStrayed(stray)
    askers = _find_in_text(replies, inputs) if protocol else _find_calls(replies, inputs)
    seen: Counter[str] = Counter()
    for asker, given in zip(askers, inputs, strict=True):
        seen[given] += 1
        later = prompts[asker + 1 :]
        if all(_results(prompt, given, protocol) < seen[given] for prompt in later):
            raise Disproved("a tool's result never came back to the model")
    if len(inputs) != due:
        raise ModelStrayed(_ended(replies[offers[-1]], len(inputs), due))
    return askers


def _offers_the_tool(prompt: Prompt, protocol: TextProtocol | None) -> bool:
    return any(_DESCRIPTION in x.text for x in (prompt.pieces if protocol else prompt.of("tool")))


def _find_calls(replies: Sequence[Reply], inputs: Sequence[str]) -> list[int]:
    asked = [
        (index, call.arguments["input"])
        for index, reply in enumerate(replies)
        for call in reply.calls
        if call.name.endswith(TOOL) and isinstance(call.arguments.get("input"), str)
    ]
    if len(asked) != len(inputs):
        raise Disproved(f"the tool ran {len(inputs)} times where the model asked for {len(asked)}")
    if Counter(given for _, given in asked) != Counter(inputs):
        raise Disproved("the tool ran with an input that the model never gave")
    return [index for index, _ in asked]


def _find_in_text(replies: Sequence[Reply], inputs: Sequence[str]) -> list[int]:
    """Only the framework can read its own protocol, so each input is looked for in turn."""
    texts = [x.text + json.dumps([call.arguments for call in x.calls]) for x in replies]
    said = enumerate(texts)
    askers: list[int] = []
    for before, given in zip([None, *inputs], inputs, strict=False):
        asker = next((i for i, text in said if TOOL in text and _count(given, text)), None)
        if asker is None:
            last = texts[askers[-1]] if askers else ""
            if given != before and last.count(TOOL) > 1 and _count(given, last):
                raise ModelStrayed(_AT_ONCE)
            raise Disproved("the tool ran with an input that the model never gave")
        askers.append(asker)
    return askers


def _results(prompt: Prompt, given: str, protocol: TextProtocol | None) -> int:
    if protocol:
        result = protocol.result.replace("{tool}", TOOL).replace("{input}", given)
        return _count(result, "\n".join(x.text for x in prompt.pieces))
    return sum(bool(_count(given, x.text)) for x in prompt.of("result") if not x.is_error)


def _count(wanted: str, text: str) -> int:
    """bench-1 is not found in bench-10."""
    return len(re.findall(re.escape(wanted) + r"(?!\d)", text))
