"""The result of one arm. Input is what the model reads; output is what it writes."""

from typing import Any, Literal

import msgspec

from tare.errors import InputError
from tare.evidence import BilledTrial, Mix
from tare.evidence.history import AuditedHistory
from tare.hosts import StandingCost
from tare.prices import Price
from tare.results import ResultFile
from tare.tokens.facts import Fact

CallStep = Literal["saver", "follow-up", "plain", "narrow"]
Miss = Literal["facts", "exit-status", "empty", "crash", "timeout"]
Variation = Literal["settled", "always"]


class Tokens(msgspec.Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


class Standing(Tokens, frozen=True):
    """What is in the context besides the calls: instructions, tools and what hooks say."""

    items: tuple[StandingCost, ...] = ()


class ScenarioCall(msgspec.Struct, frozen=True, kw_only=True):
    """One model turn."""

    tool: str
    arguments: dict[str, Any]
    exit_code: int | None
    """None if it never finished."""
    raw_tokens: int
    """The result before the host's cuts, and after any saver."""
    seen_tokens: int
    call_tokens: int = 0
    step: CallStep = "plain"
    raw_extrapolated: bool = False
    cut: bool = False
    rewritten: str | None = None
    rewrote_tokens: int = 0
    """Tokens that were cached, and that a proxy changed in the request with this result."""


class ScenarioResult(Tokens, frozen=True, kw_only=True):
    """One scenario on one arm.

    Input is the ask and each call's `seen_tokens`. Output is each call's `call_tokens`.
    """

    id: str
    status: Literal["ok", "recovered", "failed"]
    """`recovered`: the saver's first reply missed, and further calls were paid for."""
    calls: tuple[ScenarioCall, ...] = ()
    ask: str = ""
    ask_tokens: int = 0
    action: str = ""
    """The plain command, read or call, for showing."""
    facts: tuple[Fact, ...] = ()
    """What the answer must show. A scenario without any is unchecked."""
    saver: str | None = None
    """Who took it; None if no saver touched it."""
    miss: Miss | None = None
    """What was wrong with the saver's first reply."""
    lost_facts: tuple[Fact, ...] = ()
    """The facts that the saver's first reply lacked."""
    exit_status: Literal["changed", "hidden"] | None = None
    """What the saver did to the command's exit status."""
    misleading: bool = False
    """The miss looked like an answer, so a real agent might not have retried."""
    reason: str | None = None
    """Why it failed, or the miss in words."""
    varies: Variation | None = None
    """Its plain output changed between runs. `settled`: at first only, and every arm was measured
    after that. `always`: every arm is charged the baseline's calls."""

    @property
    def fault(self) -> bool:
        """Whether the saver broke on it, which is no evidence on what it keeps."""
        return self.miss in ("crash", "timeout")


class SaverCounter(msgspec.Struct, frozen=True):
    """A saver's own claim for the calls of this arm. It is shown, and never used."""

    token_source: str
    before_tokens: int
    after_tokens: int


class SaverResult(msgspec.Struct, frozen=True, kw_only=True):
    """One saver's state on an arm."""

    status: Literal["ok", "unavailable", "failed"]
    version: str | None = None
    role: str = ""
    origin: str | None = None
    """Where the program came from."""
    path: str | None = None
    """The file or folder of a saver that is not bundled."""
    reason: str | None = None
    """Why it did not run, with the remedy."""
    counter: SaverCounter | None = None
    caveat: str | None = None
    strategy: str | None = None
    """The best of `strategies`, which is the one that this arm holds."""
    strategies: dict[str, int] = {}
    """The tokens that its scenarios in the full stack took, by each way that it recommends."""


class Repeat(msgspec.Struct, frozen=True):
    """The totals of one run of `--repeat`."""

    totals: Tokens
    scenarios: dict[str, int]
    """Input plus output, by id, for the scenarios that did not fail."""


class ScenarioSet(msgspec.Struct, frozen=True):
    """Identifies the work that an arm did, so that unlike arms are never compared."""

    name: str = ""
    """`sample`, or the name of the repository's folder."""
    tree: str = ""
    """A hash of the commit, the index and the files that git does not ignore."""
    scenarios: str = ""
    """A hash of the scenarios and the MCP catalogue."""
    derived: bool = False
    """tare made the scenarios from the repository, so they hold no test runs, builds or logs."""
    commands: bool = False
    """They are those of `--run`, so no facts were checked."""


class ServerCost(msgspec.Struct, frozen=True, kw_only=True):
    """What one server of `--mcp-config` costs on one host before any call."""

    server: str
    host: str
    router: str | None = None
    tools: int = 0
    tokens: int | None = None
    """None if it could not be measured."""
    reason: str | None = None


class TokensResult(ResultFile, frozen=True, kw_only=True, tag="tokens"):
    """The result file of one arm of `tare tokens`."""

    mode: Literal["baseline", "stack"]
    token_source: str
    savers: dict[str, SaverResult]
    """The savers that were asked for on this arm; none on the baseline."""
    standing: Standing
    totals: Tokens
    """Standing cost plus the scenarios that did not fail."""
    scenarios: tuple[ScenarioResult, ...]
    ablation: str | None = None
    """`only-<saver>` or `without-<saver>`; None on the baseline and the full stack."""
    tokenizer: str = "o200k"
    host: str = "claude-code"
    host_version: str = ""
    host_prompt_tokens: int = 0
    """The size of the host's own prompt, which is in the bill and not in `totals`."""
    model: str | None = None
    """Whose prices the bill uses. Release 0.1.0 wrote None for its default."""
    workload: ScenarioSet = ScenarioSet()
    seed: int = 0
    repeats: tuple[Repeat, ...] = ()
    """With `--repeat`, every run in order. The rest of the file is the first."""
    call_outs: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    """Refused attempts to reach the network, by saver and host name."""
    server_costs: tuple[ServerCost, ...] = ()
    run_id: str = ""
    """Shared by the arms of one run."""
    prices: tuple[Price, ...] = ()
    chose_prices: bool = False
    """`--model` or `--prices` was given, so these hold for an arm from another run too."""
    mix: Mix | None = None
    """What the user's bill is made of, or one public team's. No figure rests on it."""
    histories: tuple[AuditedHistory, ...] = ()
    """The audits that say what its savers are worth on real work."""
    trials: tuple[BilledTrial, ...] = ()
    """The billed trials of its savers."""


def require_alike(first: TokensResult, second: TokensResult) -> None:
    """Refuse two arms that did not do the same work."""
    differences = [
        message
        for message, one, other in (
            (f"host ({first.host} and {second.host})", first.host, second.host),
            (
                f"tokenizer ({first.tokenizer} and {second.tokenizer})",
                (first.tokenizer, first.token_source),
                (second.tokenizer, second.token_source),
            ),
            (
                "tree (a file that git does not ignore was edited or added between them)",
                first.workload.tree,
                second.workload.tree,
            ),
            ("scenarios", _scenario_set(first), _scenario_set(second)),
        )
        if one != other
    ]
    if differences:
        raise InputError(
            f"these arms cannot be compared: they differ in {' and in '.join(differences)}; "
            "run both again"
        )


def _scenario_set(result: TokensResult) -> tuple[str, set[str]]:
    return result.workload.scenarios, {scenario.id for scenario in result.scenarios}
