"""The proof that a run did the work. One miss makes the framework invalid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from tare.frameworks.adapter import TextProtocol
from tare.frameworks.workload import INPUT, TOOL
from tare.gateway.apis.openai import read_prompt

# Frameworks may put a prefix on a tool's name, and may escape the dash in its description.
_NAME = re.compile(r"tool_(\d+)")
_DESCRIPTION = re.compile(r"Benchmark tool (\d+) \S+ echoes its input")
_CHUNK = re.compile(r"\b(?:stream|chat|load)\d+x\d+\b")


class Disproved(Exception):
    """The work was not done as the workload asks."""


class ScriptLines(msgspec.Struct, frozen=True):
    """What the scripted model says."""

    tool: str = TOOL
    input: str = INPUT
    call_text: str = ""
    closing_text: str = "done"
    result_text: str = ""


def script_lines(protocol: TextProtocol | None) -> ScriptLines:
    if not protocol:
        return ScriptLines()
    texts = protocol.call, protocol.closing, protocol.result
    return ScriptLines(
        TOOL, INPUT, *(x.replace("{tool}", TOOL).replace("{input}", INPUT) for x in texts)
    )


@dataclass(frozen=True)
class _Evidence:
    offered: frozenset[int]
    results: frozenset[str]
    is_opening: bool


def prove_tool_calls(made: Sequence[tuple[str, str]], due: int) -> None:
    if len(made) != due:
        raise Disproved(f"the tool ran {len(made)} times in a run that asked for {due}")
    for name, given in made:
        if (name, given) != (TOOL, INPUT):
            raise Disproved(f"{name} ran with {given[:80]!r}; {TOOL} with {INPUT!r} was asked for")


def prove_chunks(heard: Sequence[tuple[str, float]], sent: Sequence[str]) -> float:
    """The caller got each word that was sent, alone and in order. Gives the time of the first."""
    marked = [(words, at) for text, at in heard if (words := _CHUNK.findall(text))]
    for index, word in enumerate(sent):
        if index == len(marked):
            raise Disproved(f"the caller got {index} of a reply's {len(sent)} chunks")
        if marked[index][0] != [word]:
            raise Disproved(
                f"chunk {index + 1} of a reply did not reach the caller alone, in order"
            )
    if len(marked) > len(sent):
        raise Disproved(f"the caller got {len(marked)} chunks of a reply that had {len(sent)}")
    return marked[0][1]


def prove_requests(
    requests: Sequence[tuple[str | bytes, bool]], due: int, tool_count: int, lines: ScriptLines
) -> None:
    """`requests` are one run's, each with whether it was answered with a call."""
    if not requests:
        raise Disproved("a run never called the model")
    seen = [_evidence(body, lines.result_text) for body, _ in requests]
    answered = [index for index, (_, with_call) in enumerate(requests) if with_call]
    if not seen[answered[0] if answered else 0].is_opening:
        raise Disproved("a conversation did not begin empty")
    for index in answered or [0]:
        offered = sum(number < tool_count for number in seen[index].offered)
        if offered < tool_count:
            raise Disproved(f"a request offered {offered} of the {tool_count} tools")
    for index, following in zip(answered, [*answered[1:], len(seen)], strict=False):
        if all(later.results <= seen[index].results for later in seen[index + 1 : following + 1]):
            raise Disproved("a tool's result never came back to the model")
    if len(answered) != due:
        raise Disproved(f"a run ended after {len(answered)} of its {due} tool calls")


@lru_cache(maxsize=512)  # most frameworks send the same bytes on every repetition
def _evidence(body: str | bytes, result_text: str) -> _Evidence:
    prompt = read_prompt(msgspec.json.decode(body))  # which reads Anthropic's blocks too
    returned = enumerate(x for x in prompt.of("result") if not x.is_error)
    results = {x.call_id or str(index) for index, x in returned if INPUT in x.text}
    catalogue = "\n".join(x.text for x in (prompt.pieces if result_text else prompt.of("tool")))
    if result_text:
        results |= {f"text {index}" for index in range(catalogue.count(result_text))}
    offered = set(_NAME.findall(catalogue)) & set(_DESCRIPTION.findall(catalogue))
    is_opening = not (results or prompt.turn)
    return _Evidence(frozenset(map(int, offered)), frozenset(results), is_opening)
