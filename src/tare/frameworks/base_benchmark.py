"""What a benchmark keeps in every mode: what really ran, and the fault that ended it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tare.errors import SetupError
from tare.frameworks.adapter import Adapter
from tare.frameworks.programs import Program, prepare
from tare.frameworks.proof import Disproved
from tare.frameworks.result import Row, Status
from tare.frameworks.workers import ModeUnsupported, Worker, WorkerFailed
from tare.frameworks.workload import Mode, Workload
from tare.terminal import Progress


class BaseBenchmark:
    """One adapter in one mode on one workload."""

    def __init__(self, adapter: Adapter, mode: Mode, workload: Workload) -> None:
        self.adapter, self.mode, self.workload = adapter, mode, workload
        self.status: Status = "ok"
        self.reason: str | None = None
        self._program: Program | None = None
        self._process = ExitStack()
        self._runtime: str | None = None
        self._packages: dict[str, str] = {}

    def set_up(self, stack: ExitStack, progress: Progress) -> None:
        with self._catching_failures():
            self._program = stack.enter_context(prepare(self.adapter, progress))

    def end_process(self) -> None:
        self._process.close()

    def row(self) -> Row:
        """Without figures."""
        settings = self.adapter.settings
        version = self._runtime and self._runtime.partition(" ")[2]
        return Row(
            framework=self.adapter.name,
            version=self._packages.get(settings.packages[0]) if settings.packages else version,
            mode=self.mode,
            status=self.status,
            reason=self.reason,
            runtime=self._runtime,
            packages=self._packages,
            caveats=settings.caveats,
            floor=settings.floor,
            own_loop=settings.own_loop,
            proviso=settings.proviso,
            call_outs=dict(self._program.isolation.call_outs) if self._program else {},
        )

    def _read_versions(self, worker: Worker) -> None:
        self._runtime, self._packages = worker.runtime(), worker.versions()

    @contextmanager
    def _catching_failures(self) -> Iterator[None]:
        try:
            yield
        except Disproved as error:
            self.status, self.reason = "invalid", str(error)
        except ModeUnsupported as error:
            self.status, self.reason = "unavailable", str(error)
        except (WorkerFailed, SetupError) as error:
            self.status, self.reason = "failed", str(error)
        if self.status != "ok":
            self.end_process()
