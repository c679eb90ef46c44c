"""The proof of a conversation with a real model, which tells its faults from the framework's."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from tare.frameworks.adapter import TextProtocol
from tare.frameworks.proof import Disproved
from tare.frameworks.workers import WorkerFailed
from tare.frameworks.workload import MAX_TOKENS, TOOL
from tare.gateway import Prompt, Reply
from tare.gateway.relay import Relayed

_DESCRIPTION = "echoes its input"


class ModelStrayed(WorkerFailed):
    """The model did not do the task, which is not held against the framework."""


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
    if len(inputs) != due and any(replies[i].stop == "max_tokens" for i in offers):
        raise ModelStrayed(f"the model's reply was cut off at the pinned {MAX_TOKENS} tokens")
    askers = _find_in_text(replies, inputs) if protocol else _find_calls(replies, inputs)
    seen: Counter[str] = Counter()
    for asker, given in zip(askers, inputs, strict=True):
        seen[given] += 1
        later = prompts[asker + 1 :]
        if all(_results(prompt, given, protocol) < seen[given] for prompt in later):
            raise Disproved("a tool's result never came back to the model")
    if len(inputs) != due:
        did = f"made {len(inputs)} of the {due} calls asked for" if inputs else "called no tool"
        last = replies[offers[-1]]
        raise ModelStrayed(
            f"the model {did}; it ended with {last.stop}, saying {last.text[:120]!r}"
        )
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
    said = enumerate(x.text + json.dumps([call.arguments for call in x.calls]) for x in replies)
    askers = []
    for given in inputs:
        asker = next((i for i, text in said if TOOL in text and _count(given, text)), None)
        if asker is None:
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
