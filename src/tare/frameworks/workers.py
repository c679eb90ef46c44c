"""The parent's end of a worker: one fresh process, commanded over a pipe of its own."""

import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import psutil

from tare import processes
from tare.frameworks.adapter import BUNDLED
from tare.frameworks.dimensions import Operation
from tare.frameworks.memory import LISTS_CHILDREN, TreePeak, descendants
from tare.frameworks.programs import Program
from tare.frameworks.proof import script_lines
from tare.frameworks.workload import MAX_TOKENS, MODEL, SYSTEM, TASK, Workload, fixture

SOURCES = Path(__file__).with_name("worker")


def usable_cpus() -> set[int] | None:
    """None where a process cannot be pinned."""
    if sys.platform == "linux":
        return os.sched_getaffinity(0)
    return None


class WorkerFailed(Exception):
    """The adapter raised, crashed or ran out of time."""


class ModeUnsupported(Exception):
    """The adapter has no model for this mode."""


class Endpoint(msgspec.Struct, frozen=True):
    url: str
    api_key: str
    """A dummy. A client's key is `{api_key}-{agent}-{calls}`, or has `shared` for the agent."""
    model: str = MODEL
    max_tokens: int = MAX_TOKENS
    temperature: float = 0


@dataclass(frozen=True)
class Assignment:
    workload: Workload
    endpoint: Endpoint | None = None
    """Without one, the worker uses the adapter's stub."""
    tools: list[dict[str, Any]] | None = None
    """By default the fixture's K."""
    task: str = TASK
    switches: tuple[str, ...] = ()
    """Variables that are set to 1, to ask the adapter for other settings than the workload's."""

    @property
    def variables(self) -> dict[str, str]:
        """What the adapter is told. Environment variables can be read in any language."""
        switches = dict.fromkeys(self.switches, "1")
        return {"TARE_SYSTEM": SYSTEM, "TARE_TASK": self.task, **switches}


class Run(msgspec.Struct, frozen=True, array_like=True):
    """What the worker saw of one conversation, and how many went exactly so."""

    requests: list[tuple[str, bool]]
    """Each as JSON, and whether it was answered with a call. Only a stub records them."""
    tool_calls: list[tuple[str, str]]
    count: int


class StreamRecord(msgspec.Struct, frozen=True, array_like=True):
    """What one agent's caller got in an operation that streams."""

    seconds: float
    """Under load, from when its conversation was due to start until it ended."""
    chunks: list[tuple[str, float]]
    """Each text, and the `time.time` at which it came."""


class Burst(msgspec.Struct, frozen=True):
    readings: list[dict[str, float]]
    """For each repetition, what the operation's timed body gave."""
    runs: list[Run]
    tool_times: list[float]
    """Seconds from the last run's start to the end of each of its tool calls."""
    overlapped: bool
    heard: list[StreamRecord]


class _WorkerReply(msgspec.Struct, frozen=True):
    value: Any = None
    idle_cpu: float = 0
    error: str | None = None
    lacks: str | None = None


def worker_settings(program: Program, assignment: Assignment) -> dict[str, Any]:
    adapter, sdk = program.adapter, program.adapter.settings.sdk
    tools = assignment.tools or fixture(assignment.workload.K)
    own_paths = [adapter.folder / path for path in adapter.settings.import_paths]
    return {
        "entry": str(program.entry),
        "sdk_entry": str(BUNDLED / f"{sdk}-sdk/adapter.py") if sdk else None,
        "import_paths": [str(path) for path in (program.entry.parent, *own_paths)],
        "moved": [str(path) for path in adapter.moved or ()],
        "fixture": msgspec.json.encode(tools).decode(),
        "endpoint": assignment.endpoint,
        "lines": script_lines(adapter.settings.text_protocol),
    }


class Worker:
    """Entering launches the process and waits for its first agent; leaving ends its tree."""

    def __init__(
        self,
        program: Program,
        assignment: Assignment,
        *,
        runtime_flags: Sequence[str] = (),
    ) -> None:
        self._program, self._assignment = program, assignment
        self._flags = runtime_flags
        self._stack = ExitStack()
        self.idle_cpu_seconds = self.idle_seconds = 0.0

    def __enter__(self) -> Self:
        try:
            self._launch()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _launch(self) -> None:
        program, keep = self._program, self._stack.enter_context
        settings = keep(tempfile.NamedTemporaryFile(dir=program.isolation.home.parent))  # noqa: SIM115
        settings.write(msgspec.json.encode(worker_settings(program, self._assignment)))
        settings.flush()
        self._stderr = keep(tempfile.TemporaryFile())  # noqa: SIM115
        self._pipe, theirs = map(keep, socket.socketpair())
        source = SOURCES / ("worker.mjs" if program.adapter.is_node else "worker.py")
        argv = [program.interpreter, *self._flags, source, theirs.fileno(), settings.name]
        start = time.perf_counter()
        try:
            self._process = processes.spawn(
                list(map(str, argv)),
                env={**program.env, **self._assignment.variables},
                cwd=program.isolation.home,
                pass_fds=[theirs.fileno()],
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
            )
        except OSError as error:
            raise WorkerFailed(
                f"cannot start {program.interpreter.name}: {error.strerror}"
            ) from error
        self._stack.callback(processes.end_tree, self._process)
        theirs.close()
        self.memory = TreePeak(self._process.pid)
        self._watching = LISTS_CHILDREN  # otherwise a scan would disturb the cold start
        self._receive("starting")
        self.cold_start_seconds = time.perf_counter() - start
        self._watching = True

    def burst(
        self, operation: Operation, repetitions: int = 1, seconds: float = 0, patience: float = 0
    ) -> Burst:
        workload = self._assignment.workload
        shares_client = operation.may_share_client and self._program.adapter.settings.shares_client
        asked = {
            "name": operation.name,
            "body": operation.body,
            "arguments": operation.arguments,
            "agents": operation.agents or workload.agents_in(operation),
            "calls": workload.calls_in(operation),
            "kind": {
                "streams": operation.streams,
                "shares_client": shares_client,
                "on_sdk": operation.on_sdk,
            },
        }
        return msgspec.convert(self._repeat(asked, repetitions, seconds, patience), Burst)

    def _repeat(self, *burst: object) -> Any:
        return self.ask("burst", *burst)

    def peak_mib(self, *, keep_watching: bool = False) -> float:
        """The tree's peak so far. Sampling stops here, so that it cannot disturb the timings.

        With `keep_watching` it goes on, if there have been children to sample.
        """
        self._watching = keep_watching and self.memory.children_bytes > 0
        about = self.ask("about")
        return self.memory.mib(about["peak_bytes"], about["child_peak_bytes"])

    def children_cpu_seconds(self) -> float:
        """Of the processes below the worker, ended or not, in the kernel's coarse ticks."""
        total = 0.0
        for pid in (self._process.pid, *descendants(self._process.pid)):
            with suppress(psutil.Error):
                times = psutil.Process(pid).cpu_times()
                total += times.children_user + times.children_system
                total += (times.user + times.system) * (pid != self._process.pid)
        return total

    def can_stream(self) -> bool:
        return bool(self.ask("about")["streams"])

    def runtime(self) -> str:
        return str(self.ask("about")["runtime"])

    def versions(self) -> dict[str, str]:
        return dict(self.ask("versions", self._program.packages))

    def strays(self, work_tree: Path) -> list[str]:
        """The loaded modules that are the work tree's code, or an installed copy of it."""
        return list(self.ask("probe", str(SOURCES / "strays.py"), "strays", str(work_tree)))

    def stderr(self) -> str:
        file = self._stderr.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def pin(self, cpus: set[int] | None) -> None:
        """Keep every thread of the tree on these CPUs."""
        if sys.platform == "linux" and cpus:
            for pid in (self._process.pid, *descendants(self._process.pid)):
                with suppress(OSError, psutil.Error):
                    for thread in psutil.Process(pid).threads():
                        os.sched_setaffinity(thread.id, cpus)

    def ask(self, command: str, *arguments: object) -> Any:
        self.idle_seconds += time.perf_counter() - self._idle_since
        with suppress(OSError):  # a worker that has died is explained by the reading below
            self._pipe.sendall(msgspec.json.encode([command, arguments]) + b"\n")
        return self._receive("running")

    def _receive(self, activity: str) -> Any:
        limit = self._program.adapter.settings.timeout
        deadline = time.monotonic() + limit
        poller = select.poll()
        poller.register(self._pipe, select.POLLIN)
        line = bytearray()
        while not line.endswith(b"\n"):
            if time.monotonic() > deadline:
                raise WorkerFailed(f"still {activity} at the time limit of {limit:g} s")
            if poller.poll(1000 * (self.memory.interval if self._watching else 0.5)):
                line += self._read()
            # It may have answered, and ended, since the wait above ran out.
            elif self._process.poll() is not None and not poller.poll(0):
                raise WorkerFailed(self._cause_of_death())
            elif self._watching:
                self.memory.sample(time.monotonic())
        self._idle_since = time.perf_counter()
        reply = msgspec.json.decode(line.partition(b"\n")[0], type=_WorkerReply)
        if reply.error:
            raise WorkerFailed(reply.error[:1000])
        if reply.lacks:
            raise ModeUnsupported(f"its adapter has no {reply.lacks}")
        self.idle_cpu_seconds += reply.idle_cpu
        return reply.value

    def _read(self) -> bytes:
        with suppress(ConnectionResetError):
            if chunk := self._pipe.recv(1 << 17):
                return chunk
        raise WorkerFailed(self._cause_of_death())

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - 400))
        said = " ".join(self._stderr.read().decode(errors="replace").split())
        return f"the process ended with status {self._process.returncode}. {said}".strip()
