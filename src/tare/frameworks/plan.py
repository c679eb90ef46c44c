"""What `tare frameworks` was asked to do."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from tare.errors import InputError, unknown_name
from tare.frameworks.adapter import Adapter
from tare.frameworks.growth import parse_sweep
from tare.frameworks.live.settings import LiveSettings
from tare.frameworks.result import Sweep
from tare.frameworks.selection import choose_adapters
from tare.frameworks.workload import LIMITS, Mode, Workload
from tare.prices import Prices


@dataclass(frozen=True)
class MatrixPlan:
    adapters: Sequence[Adapter]
    workload: Workload
    modes: Sequence[Mode] = ("A",)
    sweeps: Sequence[Sweep] = ()
    seed: int = 0
    profile: bool = False
    stream: bool = False
    load: int | None = None
    """How many agents."""
    live: LiveSettings | None = None
    """For Mode B, in place of the defaults."""
    prices: Prices = dataclasses.field(default_factory=Prices)
    faults: bool = False


def make_plan(
    *,
    only: Sequence[str] = (),
    everything: bool = False,
    adapters: Sequence[str | Path] = (),
    python: str | None = None,
    modes: Sequence[Mode] = (),
    sweeps: Sequence[str] = (),
    model: str | None = None,
    endpoint: str | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    prices: str | Path | None = None,
    profile: bool = False,
    stream: bool = False,
    load: int | None = None,
    faults: bool = False,
    seed: int = 0,
    **workload: int,
) -> MatrixPlan:
    """Check the command's options. `workload` takes N, K, T, trials and warmup."""
    is_paced = stream or load is not None
    modes = tuple(dict.fromkeys(modes or (("W",) if is_paced or faults else ("A",))))
    if is_paced and "W" not in modes:
        raise InputError("--stream and --load apply to Mode W; add --mode W")
    if faults and "W" not in modes:
        raise InputError("--faults applies to Mode W; add --mode W")
    if load is not None and not 1 <= load <= LIMITS["N"][1]:
        raise InputError(f"--load must be from 1 to {LIMITS['N'][1]} agents, not {load}")
    if unknown := [mode for mode in modes if mode not in get_args(Mode)]:
        raise InputError(unknown_name("mode", unknown[0], get_args(Mode)))
    parsed = [parse_sweep(text) for text in sweeps]
    if len({sweep.parameter for sweep in parsed}) < len(parsed):
        raise InputError("--sweep names one parameter twice; join its values")
    given: dict[str, Any] = {"model": model, "endpoint": endpoint, "max_cost": max_cost}
    given["max_tokens"] = max_tokens
    live = {name: value for name, value in given.items() if value is not None}
    if live and "B" not in modes:
        raise InputError(f"--{next(iter(live)).replace('_', '-')} applies to Mode B; add --mode B")
    if (profile or sweeps) and modes == ("B",):
        raise InputError("--profile and --sweep apply to Modes A and W; add one with --mode")
    table = Prices.load(prices)
    return MatrixPlan(
        adapters=choose_adapters(
            only, [Path(x) for x in adapters], everything=everything, python=python
        ),
        workload=Workload(**workload),
        modes=modes,
        sweeps=parsed,
        seed=seed,
        profile=profile,
        stream=stream,
        load=load,
        live=LiveSettings(**live, prices=table) if "B" in modes else None,
        prices=table,
        faults=faults,
    )
