"""The work that every framework does."""

from typing import Any, Literal

import msgspec

from tare.errors import InputError
from tare.frameworks.dimensions import Operation

Mode = Literal["A", "W", "B"]
TIMED_MODES: tuple[Mode, ...] = ("W", "A")
"""Those that are ranked, the nearest to real use first."""

SYSTEM = "You are a benchmarking agent. When asked to call a tool, call it."
TOOL = "tool_00"
INPUT = "bench"
TASK = f"Call {TOOL} with the input {INPUT}."
MODEL = "claude-haiku-4-5"
MAX_TOKENS = 64

LIMITS = {"N": (1, 500), "K": (1, 2000), "T": (1, 200), "trials": (1, 500), "warmup": (0, 1000)}


class Workload(msgspec.Struct, frozen=True):
    N: int = 10
    K: int = 50
    T: int = 5
    trials: int = 7
    warmup: int = 3

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")

    def __str__(self) -> str:
        return f"N={self.N}, K={self.K}, T={self.T}"

    def calls_in(self, operation: Operation) -> int:
        return self.T if operation.long else 1

    def agents_in(self, operation: Operation) -> int:
        return self.N if operation.at_once else 1


def tool_spec(name: str, description: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    return {"name": name, "description": description, "parameters": schema}


def fixture(count: int = 50) -> list[dict[str, Any]]:
    return [
        tool_spec(f"tool_{index:02}", f"Benchmark tool {index:02} — echoes its input.")
        for index in range(count)
    ]
