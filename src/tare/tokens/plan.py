"""What `tare tokens` was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tare.errors import InputError, unknown_name
from tare.hosts.registry import check_host

MAX_REPEATS = 100
"""Every repeat runs all the arms again, so a larger number is surely a mistake."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each field is the command's option of that name; `savers` is `--with`."""

    repo: Path | None = None
    sample: bool = False
    scenarios: Path | None = None
    run: Sequence[str] = ()
    savers: Sequence[str | Path] = ()
    host: str = "claude-code"
    tokenizer: str = "o200k"
    mode: Literal["baseline", "stack"] | None = None
    ablate: bool = False
    repeat: int = 1
    model: str | None = None
    prices: Path | None = None
    history: Path | None = None
    mcp_config: Path | None = None
    seed: int = 0
    show: str | None = None

    def __post_init__(self) -> None:
        if self.repo and self.sample:
            raise InputError("--repo and --sample each name the repository; give one")
        if self.run and self.scenarios:
            raise InputError("--run and --scenarios each say what to run; give one")
        if self.mode not in (None, "baseline", "stack"):
            raise InputError(unknown_name("mode", str(self.mode), ("baseline", "stack")))
        if self.ablate and self.mode:
            raise InputError("--ablate needs every arm, so it cannot go with --mode")
        if not 1 <= self.repeat <= MAX_REPEATS:
            raise InputError(f"--repeat must be from 1 to {MAX_REPEATS}, not {self.repeat}")
        check_host(self.host)
