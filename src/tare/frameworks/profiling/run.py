"""The profiling pass: one more launch of an adapter, with its turns proved like any others."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import convert

from tare.errors import SetupError
from tare.frameworks.adapter import Adapter
from tare.frameworks.dimensions import ONE_TURN
from tare.frameworks.profiling import cpython, v8
from tare.frameworks.profiling.records import TimeProfile, shares
from tare.frameworks.programs import Program, prepare
from tare.frameworks.proof import Disproved, script_lines
from tare.frameworks.prover import Prover
from tare.frameworks.wire import open_wire
from tare.frameworks.workers import Assignment, Worker, WorkerFailed
from tare.frameworks.workload import Mode, Workload

WARM_SECONDS = 0.2
# V8 samples about once a millisecond, so a share's standard error is under 2 points.
PROFILED_SECONDS = 1.0
LEAST_TURNS = 3


class _ProbedWorker(Worker):
    """Once `profiling` is set, a burst runs under the profiler, which leaves its `findings`."""

    def __init__(self, program: Program, assignment: Assignment) -> None:
        is_node = program.adapter.is_node
        self.probe = Path(__file__).resolve().with_name("probe.mjs" if is_node else "probe.py")
        flags = ["--import", self.probe.as_uri()] if is_node else ["-X", "importtime"]
        super().__init__(program, assignment, runtime_flags=flags)
        self.profiling = False
        self.findings: dict[str, Any] = {}

    def ask_probe(self, function: str, *arguments: object) -> Any:
        return self.ask("probe", str(self.probe), function, *arguments)

    def _repeat(self, *burst: object) -> Any:
        if not self.profiling:
            return super()._repeat(*burst)
        self.findings = self.ask_probe("turns", *burst)
        return self.findings["burst"]


def profile(adapter: Adapter, mode: Mode, workload: Workload) -> TimeProfile:
    """A fault here costs only the profile: the timings were proved by themselves."""
    lines = script_lines(adapter.settings.text_protocol)
    try:
        with ExitStack() as stack:
            wire = stack.enter_context(open_wire(lines)) if mode == "W" else None
            program = stack.enter_context(prepare(adapter))
            assignment = Assignment(workload, wire.endpoint if wire else None)
            with Worker(program, assignment):
                pass  # fills the caches of this scratch HOME, as the unrecorded launch does
            worker = stack.enter_context(_ProbedWorker(program, assignment))
            read = _read_node if adapter.is_node else _read_python
            return read(worker, Prover(workload, lines, wire))
    except (Disproved, SetupError, WorkerFailed) as error:
        return TimeProfile(reason=str(error))


def _read_python(worker: _ProbedWorker, prover: Prover) -> TimeProfile:
    log = worker.stderr()
    findings = _profile_turns(worker, prover)
    standard = frozenset(findings["standard"])
    functions = convert(findings["functions"], list[cpython.Function])
    return TimeProfile(
        shares(cpython.import_seconds(log, standard, worker.cold_start_seconds)),
        shares(cpython.call_seconds(functions, standard)),
    )


def _read_node(worker: _ProbedWorker, prover: Prover) -> TimeProfile:
    start = worker.ask_probe("cold_start")
    modules = convert(start["modules"], list[tuple[str, int]])
    turns = _profile_turns(worker, prover)
    return TimeProfile(
        shares(v8.sample_seconds(convert(start["profile"], v8.CpuProfile), modules)),
        shares(v8.sample_seconds(convert(turns["profile"], v8.CpuProfile))),
    )


def _profile_turns(worker: _ProbedWorker, prover: Prover) -> dict[str, Any]:
    prover.burst(worker, ONE_TURN, LEAST_TURNS, WARM_SECONDS)
    worker.profiling = True
    prover.burst(worker, ONE_TURN, LEAST_TURNS, PROFILED_SECONDS)
    return worker.findings
