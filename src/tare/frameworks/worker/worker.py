"""Runs inside the measured process: `worker.py FD SETTINGS`. It only times and records.

It uses the standard library alone, and imports late whatever the floor would not need.
worker.mjs is its twin, and `tare.frameworks.workers` is the other end of the pipe.
"""

from __future__ import annotations

import json
import os
import sys
import time
from types import ModuleType, SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any

now = time.perf_counter
CO_COROUTINE = 0x80  # as in `inspect`, which takes long to import
LEAD_SECONDS = 0.05  # to start a load's threads or tasks before the first is due


class Barrier:
    """Holds each run's first request until all have come. Polling suits threads and tasks alike."""

    def __init__(self, parties: int, patience: float) -> None:
        self.parties, self.patience = parties, patience
        self.arrivals: list[float] = []
        self.broken = False

    def holds(self) -> bool:
        waiting = len(self.arrivals) < self.parties
        if waiting and now() - self.arrivals[-1] > self.patience:
            self.broken = True
        return waiting and not self.broken


class StubScript:
    """Mode A's model: a call while tools are offered and calls are due, otherwise text."""

    def __init__(self, calls: int, settings: dict[str, Any]) -> None:
        self.calls = calls
        self._lines = settings["lines"]
        self.begin(None)

    def begin(self, barrier: Barrier | None) -> None:
        self.requests: list[tuple[str, bool]] = []
        self._made = 0
        self._barrier = barrier

    def reply(self, messages: list[Any], tools: list[Any]) -> SimpleNamespace:
        if barrier := self._arrive():
            while barrier.holds():
                time.sleep(0.002)
        return self._answer(messages, tools)

    async def reply_async(self, messages: list[Any], tools: list[Any]) -> SimpleNamespace:
        if barrier := self._arrive():
            import asyncio

            while barrier.holds():
                await asyncio.sleep(0.002)
        return self._answer(messages, tools)

    def _arrive(self) -> Barrier | None:
        barrier, self._barrier = self._barrier, None
        if barrier:
            barrier.arrivals.append(now())
        return barrier

    def _answer(self, messages: list[Any], tools: list[Any]) -> SimpleNamespace:
        lines = self._lines
        due = self._made < self.calls and bool(tools or lines["call_text"])
        self.requests.append((json.dumps({"messages": messages, "tools": tools}), due))
        if not due:
            return SimpleNamespace(call=None, text=lines["closing_text"])
        self._made += 1
        call = SimpleNamespace(
            id=f"call_{self._made}", name=lines["tool"], arguments={"input": lines["input"]}
        )
        return SimpleNamespace(call=call, text=lines["call_text"])


def new_tool(spec: dict[str, Any], log: list[tuple[str, str, float]]) -> SimpleNamespace:
    name = spec["name"]

    def plain(input: str) -> str:
        log.append((name, str(input), now()))
        return input

    async def awaited(input: str) -> str:
        return plain(input)

    for function in (plain, awaited):
        function.__name__ = function.__qualname__ = name
        function.__doc__ = spec["description"]
        function.__annotations__ = {"input": str, "return": str}
    return SimpleNamespace(**spec, function=plain, async_function=awaited)


class Clock:
    """Times a call, plain or async, leaving out the event loop's own start and stop."""

    loop: Any = None

    def time(self, function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
        start = now()
        value = function(*arguments)
        seconds = now() - start
        self.awaited = hasattr(value, "__await__")
        if self.awaited:
            if self.loop is None:
                import asyncio

                self.loop = asyncio.new_event_loop()
                asyncio.set_event_loop(self.loop)
            value, awaited = self.loop.run_until_complete(self._await(value))
            seconds += awaited
        return value, seconds

    @staticmethod
    async def _await(pending: Awaitable[Any]) -> tuple[Any, float]:
        start = now()
        return await pending, now() - start


class TimedAgent:
    """One agent with tools of its own, and the record of what it did."""

    def __init__(
        self,
        harness: Harness,
        agent_name: str,
        calls: int,
        streams: bool = False,
        shares_client: bool = False,
        on_sdk: bool = False,
    ) -> None:
        settings, adapter = harness.settings, harness.sdk_adapter() if on_sdk else harness.adapter
        self.log: list[tuple[str, str, float]] = []
        self.chunks: list[tuple[str, float]] = []
        self.seconds = 0.0
        self.script = StubScript(calls, settings)
        specs = json.loads(settings["fixture"])
        if shares_client:  # so the key cannot tell the gateway which agent is asking
            specs[-1]["description"] += f" For agent {agent_name}."
        tools = [new_tool(spec, self.log) for spec in specs]
        streams = streams and hasattr(adapter, "build_streaming")
        build = adapter.build_streaming if streams else adapter.build
        arguments = [tools, self.on_chunk] if streams else [tools]
        source: Any = self.script
        if endpoint := settings["endpoint"]:
            key = f"{endpoint['api_key']}-{'shared' if shares_client else agent_name}-{calls}"
            source = SimpleNamespace(**{**endpoint, "api_key": key}, calls=calls, stream=streams)
        if shares_client:
            model, model_seconds = harness.shared_model(source), 0.0
        else:
            make_model = adapter.client_model if on_sdk else harness.make_model
            model, model_seconds = harness.clock.time(make_model, source)
        self.run, build_seconds = harness.clock.time(build, model, *arguments)
        self.readings = {"model": model_seconds, "build": build_seconds}
        if not callable(self.run):
            raise TypeError("build() must return a callable that runs one conversation")

    def on_chunk(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"on_chunk() takes a chunk's text, not a {type(text).__name__}")
        self.chunks.append((text, time.time()))  # the one clock that the gateway shares

    def take_record(self) -> tuple[Any, ...]:
        record = tuple(self.script.requests), tuple(entry[:2] for entry in self.log)
        self.log.clear()
        self.script.begin(None)
        return record


class Harness:
    """Carries out the parent's commands, each of which names one of these methods."""

    def __init__(self, settings: dict[str, Any], adapter: Any, make_model: Any) -> None:
        self.settings, self.adapter, self.make_model = settings, adapter, make_model
        self.clock = Clock()
        self.agents = {"turn": [first := TimedAgent(self, "turn", 1)], "fresh": [first]}
        self.is_async = False
        self.pool: Any = None
        self.pool_size = 0
        self._shared_model: Any = None

    def shared_model(self, endpoint: Any) -> Any:
        """The one client that all the agents of a server would use."""
        if self._shared_model is None:
            self._shared_model = self.clock.time(self.make_model, endpoint)[0]
        return self._shared_model

    def sdk_adapter(self) -> ModuleType:
        """The floor for the vendor's SDK, which here imports the framework's own version of it."""
        return load_module("tare_sdk_floor", self.settings["sdk_entry"])

    def time_one(self, agents: list[TimedAgent]) -> dict[str, float]:
        return {"run": self.clock.time(agents[0].run)[1]}

    def time_fresh(self, agents: list[TimedAgent]) -> dict[str, float]:
        agent = agents[0] = TimedAgent(self, "fresh", 1)
        return {**agent.readings, **self.time_one(agents)}

    def time_together(self, agents: list[TimedAgent]) -> dict[str, float]:
        return {"run": self.clock.time(self.together, [agent.run for agent in agents])[1]}

    def time_stream(self, agents: list[TimedAgent]) -> dict[str, float]:
        start = time.process_time()
        readings = self.time_one(agents)
        self.is_async = self.clock.awaited
        return {**readings, "cpu": time.process_time() - start}

    def time_load(self, agents: list[TimedAgent], spread: float) -> dict[str, float]:
        """Starts are spread over `spread` seconds. A late start counts, as it would for a user."""

        def plain(agent: TimedAgent, due: float) -> None:
            time.sleep(max(0, due - now()))
            agent.run()
            agent.seconds = now() - due

        async def awaited(agent: TimedAgent, due: float) -> None:
            await asyncio.sleep(due - now())
            await agent.run()
            agent.seconds = now() - due

        import asyncio
        from functools import partial

        start, gap = now() + LEAD_SECONDS, spread / len(agents)
        one = awaited if self.is_async else plain
        runs = [partial(one, agent, start + index * gap) for index, agent in enumerate(agents)]
        return {"run": self.clock.time(self.together, runs)[1]}

    def together(self, runs: list[Any]) -> Any:
        """Async runs are gathered, and plain ones go on threads."""
        flags = getattr(getattr(runs[0], "__code__", None), "co_flags", 0)
        if self.is_async or flags & CO_COROUTINE:
            return gather(runs)
        if self.pool_size < len(runs):
            from concurrent.futures import ThreadPoolExecutor

            self.pool, self.pool_size = ThreadPoolExecutor(len(runs)), len(runs)
        values = [future.result() for future in [self.pool.submit(run) for run in runs]]
        self.is_async = hasattr(values[0], "__await__")
        return gather([lambda value=value: value for value in values]) if self.is_async else None

    def burst(
        self, operation: dict[str, Any], repetitions: int, seconds: float, patience: float
    ) -> dict[str, Any]:
        """Repeat an operation until both minimums are met. With `patience`, runs wait for all."""
        agents = self.agents.setdefault(operation["name"], [])
        while len(agents) < operation["agents"]:
            agent_name = f"{operation['name']}{len(agents)}"
            agents.append(TimedAgent(self, agent_name, operation["calls"], **operation["kind"]))
        readings: list[dict[str, float]] = []
        records: dict[tuple[Any, ...], int] = {}
        barrier = Barrier(len(agents), patience) if patience else None
        end = now() + seconds
        while len(readings) < repetitions or now() < end:
            for agent in agents if barrier else ():
                agent.script.begin(barrier)
            began = now()
            readings.append(getattr(self, operation["body"])(agents, *operation["arguments"]))
            tool_times = [entry[2] - began for entry in agents[0].log]
            for agent in agents:
                record = agent.take_record()
                records[record] = records.get(record, 0) + 1
        heard = [(agent.seconds, agent.chunks) for agent in agents if operation["kind"]["streams"]]
        for agent in agents:
            agent.chunks = []
        return {
            "heard": heard,
            "readings": readings,
            "runs": [[*record, count] for record, count in records.items()],
            "tool_times": tool_times,
            "overlapped": not (barrier and barrier.broken),
        }

    def about(self) -> dict[str, Any]:
        import resource

        unit = 1 if sys.platform == "darwin" else 1024
        return {
            "runtime": "python " + ".".join(map(str, sys.version_info[:3])),
            "streams": hasattr(self.adapter, "build_streaming"),
            "peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit,
            "child_peak_bytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit,
        }

    def probe(self, path: str, function: str, *arguments: Any) -> Any:
        import runpy

        return runpy.run_path(path)[function](self, *arguments)

    def versions(self, packages: list[str]) -> dict[str, Any]:
        from importlib.metadata import distributions

        found = {name: next(iter(distributions(name=name)), None) for name in packages}
        return {name: package.version for name, package in found.items() if package}


async def gather(runs: list[Any]) -> None:
    import asyncio

    await asyncio.gather(*(run() for run in runs))


def load_module(name: str, path: str) -> ModuleType:
    """By hand, so that no __pycache__ appears in the adapter's folder."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    with open(path, "rb") as file:  # noqa: PTH123
        exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def in_checkout(entry: str, work_tree: str, checkout: str) -> str:
    """An editable install puts the work tree on the path, where a revision needs its own code."""
    real = os.path.realpath(entry) + "/"
    is_installed = "/site-packages/" in real or "/lib/python3" in real
    if is_installed or not real.startswith(work_tree + "/"):
        return entry
    return checkout + real[len(work_tree) :]


def serve(pipe: int, send: Callable[[dict[str, Any]], None]) -> None:
    with open(sys.argv[2], "rb") as file:  # noqa: PTH123
        settings = json.load(file)
    if settings["moved"]:
        sys.path[:] = [in_checkout(entry, *settings["moved"]) for entry in sys.path]
    sys.path[:1] = settings["import_paths"]
    load_module("tare_no_network", __file__.removesuffix("worker.py") + "no_network.py")
    adapter = load_module("adapter", settings["entry"])
    maker = "client_model" if settings["endpoint"] else "stub_model"
    if not hasattr(adapter, maker):
        send({"lacks": maker})
        return
    harness = Harness(settings, adapter, getattr(adapter, maker))
    send({"value": None})
    idle_since = time.process_time()
    with open(pipe, "rb", closefd=False) as commands:
        for line in commands:
            idle_cpu = time.process_time() - idle_since
            name, arguments = json.loads(line)
            send({"value": getattr(harness, name)(*arguments), "idle_cpu": idle_cpu})
            idle_since = time.process_time()


def main() -> None:
    pipe = int(sys.argv[1])
    os.set_inheritable(pipe, False)

    def send(message: dict[str, Any]) -> None:
        with open(pipe, "wb", closefd=False) as replies:
            replies.write(json.dumps(message).encode() + b"\n")

    try:
        serve(pipe, send)
    except BaseException as error:
        import traceback

        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{frame.filename.rpartition('/')[2]}, line {frame.lineno}"
        while inner := getattr(error, "exceptions", None):
            error = inner[0]
        text = f"{type(error).__name__}: {error} ({place})"
        send({"error": text.encode(errors="replace").decode()})
    finally:
        os._exit(0)  # a thread that the framework left running must not keep the process alive


if __name__ == "__main__":
    main()
