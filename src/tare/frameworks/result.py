"""The frameworks result file."""

from typing import Annotated, Literal

import msgspec

from tare.frameworks.dimensions import STANDARD, DimensionInfo, dimension_infos
from tare.frameworks.faults.result import Fault, FaultRun
from tare.frameworks.live.result import LiveFigures, LiveRun
from tare.frameworks.profiling.records import TimeProfile
from tare.frameworks.workload import Mode, Workload
from tare.prices import Price
from tare.results import ResultFile

Status = Literal["ok", "invalid", "failed", "unavailable"]
Sample = Annotated[float, msgspec.Meta(ge=0)]


class Dimension(msgspec.Struct, frozen=True):
    """What was measured for one framework on one dimension."""

    unit: str
    median: Sample
    samples: Annotated[list[Sample], msgspec.Meta(min_length=1)]
    """One a trial: the median of its bursts."""
    bursts: list[list[Sample]] = []
    """For each trial, its bursts in order. Those at one position ran next to each other."""
    ranked: bool = True
    """False where the row did less work than its rivals."""
    interval: tuple[float, float] | None = None
    """The median's, at 95%. Below six trials it is only their range."""


class ConversationBill(msgspec.Struct, frozen=True):
    """Of one conversation of T calls, by tare's tokenizer."""

    model: str
    usd: float
    """With the framework's default settings."""
    cache_read_tokens: int
    usd_if_marked: float | None
    """Had each request been marked at its end. None if the requests do not simply grow."""
    usd_with_switch: float | None = None
    """Of a second conversation, with the framework's own switch for the prompt cache on."""
    cache_switch: str | None = None
    """That switch, as the line of code that a user would type."""
    no_cache_switch: str | None = None
    """Why there is no bill with a switch. None if the adapter does not say."""
    cached_unasked: bool = False
    """Its client speaks an API, such as OpenAI's, whose provider caches without any mark."""

    @property
    def best_usd(self) -> float:
        """The lower of the two measured bills."""
        return self.usd if self.usd_with_switch is None else min(self.usd, self.usd_with_switch)


class ServerTokens(msgspec.Struct, frozen=True):
    """What the framework's MCP server adds to every request of a host."""

    tools: int = 0
    tokens: int = 0
    claude_code_tokens: int = 0
    """That host lists the tools by name alone."""
    reason: str | None = None
    """Why there are no figures."""


class LoadFigures(msgspec.Struct, frozen=True):
    """How the gateway bore the load: the medians over the trials."""

    gateway_late_ms: float
    """The 99th percentile of how far a reply's last chunk was behind its schedule."""
    gateway_cpu_share: float


class LoadLevel(msgspec.Struct, frozen=True):
    """One run that checks how many agents a core holds."""

    agents: float
    """How many conversations were under way at once, had none been delayed."""
    delay_ms: float
    """The 99th percentile of the time added to a conversation."""
    queued: bool
    """Whether that delay shows that the agents waited for the core."""


class Capacity(msgspec.Struct, frozen=True):
    """How many streaming agents one core holds, before they wait for it."""

    agents_per_core: float
    """The model's time for a conversation, over the CPU time that the conversation takes."""
    shared_client: bool
    checks: tuple[LoadLevel, ...] = ()
    """With --load: real runs on one core, with fewer agents than that and with more."""

    @property
    def confirmed(self) -> bool:
        """Whether the queue really began between the two runs."""
        return [check.queued for check in self.checks] == [False, True]


class SdkFloor(msgspec.Struct, frozen=True):
    """A conversation on the vendor's SDK alone, at the version that the framework uses."""

    package: str
    version: str | None
    conversation: Dimension
    share: float
    """Its time over the framework's, from bursts that ran next to each other."""


class WireFigures(msgspec.Struct, frozen=True):
    """What the gateway saw in Mode W."""

    api: str
    prompt_tokens: int
    """Over all the requests of one conversation of T calls."""
    floor_prompt_tokens: Annotated[int, msgspec.Meta(gt=0)]
    gateway_ms_per_request: float
    token_source: str = "estimated"
    bill: ConversationBill | None = None


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that was measured for one framework in one mode."""

    framework: str
    version: str | None = None
    mode: Mode
    status: Status
    reason: str | None = None
    dimensions: dict[str, Dimension] = {}
    runtime: str | None = None
    packages: dict[str, str] = {}
    caveats: tuple[str, ...] = ()
    floor: bool = False
    own_loop: str | None = None
    proviso: str | None = None
    """What must be said wherever it is named first."""
    installed_bytes: int | None = None
    """Of its packages, in Mode W. None for an environment that tare did not install."""
    mcp_server: ServerTokens | None = None
    call_outs: dict[str, int] = {}
    """Refused attempts to reach the network, by host."""
    model_requests: dict[str, int] = {}
    """Requests in one run, by dimension."""
    other_requests: int | None = None
    """In one conversation of Mode W, beside those to the model, such as to count tokens."""
    other_paths: dict[str, int] = {}
    """Those requests by their path."""
    idle_cpu_share: float = 0
    wire: WireFigures | None = None
    load: LoadFigures | None = None
    capacity: Capacity | None = None
    sdk: SdkFloor | None = None
    failures: dict[str, str] = {}
    """By dimension, the crash or hang that left it blank. The row's other figures hold."""
    gaps: tuple[str, ...] = ()
    """Why it lacks a bill or a streaming or load dimension, or is unranked on one."""
    live: LiveFigures | None = None
    profile: TimeProfile | None = None
    faults: dict[Fault, FaultRun] | msgspec.UnsetType = msgspec.UNSET
    """In Mode W, and only if they were asked for."""

    @property
    def label(self) -> str:
        return f"{self.framework} {self.version}" if self.packages else self.framework

    @property
    def bill(self) -> ConversationBill | None:
        return self.wire.bill if self.wire else None

    @property
    def ranked(self) -> bool:
        return self.status == "ok" and self.mode != "B" and not (self.floor or self.own_loop)


class Series(msgspec.Struct, frozen=True):
    """One adapter in one mode, with a row for each of the sweep's values."""

    points: Annotated[list[Row], msgspec.Meta(min_length=1)]


class Sweep(msgspec.Struct, frozen=True):
    parameter: Literal["K", "N", "T"]
    values: Annotated[list[int], msgspec.Meta(min_length=2)]
    series: list[Series] = []


class CpuUse(msgspec.Struct, frozen=True):
    """Seconds spent during the rounds."""

    wall: float = 0
    parent: float = 0
    gateway: float = 0
    workers: float = 0
    others: float = 0
    """The rest of the machine."""

    @property
    def parent_share(self) -> float:
        return self.parent / (self.parent + self.workers) if self.parent else 0.0


class FrameworksResult(ResultFile, frozen=True, kw_only=True, tag="frameworks"):
    workload: Workload
    results: list[Row]
    dimensions: tuple[DimensionInfo, ...] = dimension_infos(STANDARD)
    sweeps: list[Sweep] = []
    seed: int = 0
    partial: bool = False
    """True until the last round has been saved."""
    cpu: CpuUse = CpuUse()
    load_agents: int | None = None
    live: LiveRun | None = None
    prices: tuple[Price, ...] = ()
    """Those behind its dollars."""

    def rows_in(self, mode: Mode) -> list[Row]:
        return [row for row in self.results if row.mode == mode]

    def is_like(self, other: "FrameworksResult") -> bool:
        """Whether the dimensions that both hold measure the same work."""
        loads = {self.load_agents, other.load_agents} - {None}
        return str(self.workload) == str(other.workload) and len(loads) < 2

    @property
    def work(self) -> str:
        load = f", a load of {self.load_agents}" if self.load_agents else ""
        return f"{self.workload}{load}"

    @property
    def all_well(self) -> bool:
        swept = [row for sweep in self.sweeps for series in sweep.series for row in series.points]
        rows = [*self.results, *swept]
        return all(row.status in ("ok", "unavailable") and not row.failures for row in rows)
