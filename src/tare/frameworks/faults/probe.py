"""Runs inside a Python worker, with the standard library alone. probe.mjs is its twin."""

from types import SimpleNamespace
from typing import Any


def converse(
    harness: Any, endpoint: dict[str, Any], specs: list[Any], tool_raises: bool
) -> dict[str, Any]:
    """Build an agent, run one conversation, and say how it ended."""
    calls: list[str] = []
    tools = [_tool(spec, calls, tool_raises) for spec in specs]
    model, _ = harness.clock.time(harness.adapter.client_model, SimpleNamespace(**endpoint))
    run, _ = harness.clock.time(harness.adapter.build, model, tools)
    try:
        harness.clock.time(run)
    except SystemExit:  # it would have ended the caller's process
        raise
    except BaseException as error:
        while inner := getattr(error, "exceptions", None):
            error = inner[0]
        return {"error": type(error).__name__, "tool_calls": len(calls)}
    return {"error": None, "tool_calls": len(calls)}


def _tool(spec: dict[str, Any], calls: list[str], raises: bool) -> SimpleNamespace:
    def plain(input: str) -> str:
        calls.append(spec["name"])
        if raises:
            raise RuntimeError("the tool failed")
        return input

    async def awaited(input: str) -> str:
        return plain(input)

    for function in (plain, awaited):
        function.__name__ = function.__qualname__ = spec["name"]
        function.__doc__ = spec["description"]
    return SimpleNamespace(**spec, function=plain, async_function=awaited)
