"""The fault runs: untimed, after the rounds, each with a process and a gateway of its own."""

import dataclasses
import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from multiprocessing.pool import ThreadPool
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from tare.errors import SetupError
from tare.frameworks.adapter import Adapter
from tare.frameworks.faults.model import FaultyModel, serve_model
from tare.frameworks.faults.result import FAULTS, MAX_REQUESTS, Fault, FaultRun
from tare.frameworks.faults.watch import SILENCE_SECONDS, SILENCES_IN_A_RUN, Ending, WatchedWorker
from tare.frameworks.programs import prepare
from tare.frameworks.result import FrameworksResult
from tare.frameworks.workers import Assignment, Endpoint, WorkerFailed, usable_cpus
from tare.frameworks.workload import Workload, fixture
from tare.terminal import Progress, advance, quiet

RUNS_A_CORE = 3
"""Much of a run is spent waiting to retry."""
MOST_AT_ONCE = 12
"""Each may hold some hundreds of MiB."""
TOOLS = 3
"""Whatever K is. The number of tools changes no count, and many make 200 turns slow."""
_CALLS = 5 * MAX_REQUESTS
"""An adapter that sets its limit from `endpoint.calls` must not end the run before tare does."""
_LONGEST_DETAIL = 200
_STAGE = "trying faults"


class _Conversation(msgspec.Struct, frozen=True):
    """What the probe saw."""

    error: str | None
    tool_calls: int


def with_faults(
    result: FrameworksResult, adapters: Sequence[Adapter], progress: Progress = quiet
) -> FrameworksResult:
    """Only a row that did the workload in Mode W gets faults: another's would prove nothing.

    That mode's rows stand in the order of `adapters`.
    """
    rows = list(result.results)
    in_mode = [index for index, row in enumerate(rows) if row.mode == "W"]
    tried = {at: x for at, x in zip(in_mode, adapters, strict=True) if rows[at].status == "ok"}
    for index, runs in zip(tried, run_faults(list(tried.values()), progress), strict=True):
        rows[index] = replace(rows[index], faults=runs)
    return replace(result, results=rows)


def run_faults(
    adapters: Sequence[Adapter], progress: Progress = quiet
) -> list[dict[Fault, FaultRun]]:
    # The longest waits begin first, so that the other runs fill them.
    order = sorted(FAULTS, key=lambda fault: fault != "rate-limit")
    cells = [(index, fault) for fault in order for index in range(len(adapters))]
    cancelled = threading.Event()
    runs: dict[tuple[int, Fault], FaultRun] = {}

    def fill(cell: tuple[int, Fault]) -> None:
        runs[cell] = run_fault(adapters[cell[0]], cell[1], cancelled)

    cores = len(usable_cpus() or ()) or os.cpu_count() or 1
    progress(advance(_STAGE, 0, len(cells)))
    try:
        # These threads, unlike an executor's, do not hold up Ctrl-C.
        with ThreadPool(min(RUNS_A_CORE * cores, MOST_AT_ONCE)) as pool:
            for done, _ in enumerate(pool.imap_unordered(fill, cells), 1):
                progress(advance(_STAGE, done, len(cells)))
    finally:
        cancelled.set()
    return [{fault: runs[index, fault] for fault in FAULTS} for index in range(len(adapters))]


def run_fault(adapter: Adapter, fault: Fault, cancelled: threading.Event) -> FaultRun:
    """Whatever the framework does costs only this run."""
    model = FaultyModel(fault, adapter.settings.text_protocol)
    try:
        outcome, detail = _converse(adapter, fault, model, cancelled)
    except (SetupError, WorkerFailed) as error:
        outcome, detail = Ending("unknown", f"it did not start: {error}")
    return FaultRun(
        model.requests, outcome, detail[:_LONGEST_DETAIL], adapter.settings.has_defaults
    )


def _converse(
    adapter: Adapter, fault: Fault, model: FaultyModel, cancelled: threading.Event
) -> Ending:
    silence = min(SILENCE_SECONDS, adapter.settings.timeout)
    # The worker's own time limit is only a backstop here, behind those that are watched.
    settings = replace(adapter.settings, timeout=(SILENCES_IN_A_RUN + 1) * silence)
    probe = Path(__file__).resolve().with_name("probe.mjs" if adapter.is_node else "probe.py")
    with ExitStack() as stack:
        endpoint = Endpoint(stack.enter_context(serve_model(model)), "tare-dummy")
        program = stack.enter_context(prepare(dataclasses.replace(adapter, settings=settings)))
        assignment = Assignment(Workload(K=TOOLS), endpoint, switches=("TARE_DEFAULTS",))
        worker = stack.enter_context(WatchedWorker(program, assignment))
        worker.peak_mib()  # which ends the sampling of its memory
        source = {**asdict(endpoint), "calls": _CALLS, "stream": False}
        arguments = source, fixture(TOOLS), fault == "tool-error"
        try:
            with worker.watched(model, silence, cancelled):
                seen = worker.ask("probe", str(probe), "converse", *arguments)
            ending = _orderly_ending(fault, model, msgspec.convert(seen, _Conversation))
        except WorkerFailed as error:
            ending = worker.ending or Ending("crashed", str(error))
    # A quick run may meet tare's refusal, and raise, before it is ended.
    return Ending("stopped") if model.is_past_limit else ending


def _orderly_ending(fault: Fault, model: FaultyModel, seen: _Conversation) -> Ending:
    """An ending counts only if the fault really happened."""
    how = f"raised {seen.error}" if seen.error else "returned"
    if not model.requests:
        return Ending("unknown", f"it {how} before it asked the model")
    if fault in ("endless", "tool-error") and not seen.tool_calls:
        return Ending("unknown", f"it {how} before it ran the tool")
    return Ending("raised", seen.error) if seen.error else Ending("returned")
