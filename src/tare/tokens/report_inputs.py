"""What a report needs besides the calls. A result stores it, so that its report stays the same."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from tare.errors import InputError
from tare.evidence import Mix, reference_mix, trials_of
from tare.evidence.history import AuditedHistory, load_audit, public_teams
from tare.prices import Price, Prices
from tare.savers import Saver, bundled
from tare.tokens.plan import Plan
from tare.tokens.result import TokensResult

DEFAULT_MODEL = "claude-sonnet-5-5"
"""The scenarios' bill is priced on this model unless `--model` names another."""


@dataclass(frozen=True)
class ReportInputs:
    """The prices and the audited histories that every arm of a run stores."""

    run_id: str
    model: str
    prices: tuple[Price, ...]
    chose_prices: bool
    mix: Mix
    histories: tuple[AuditedHistory, ...]

    @classmethod
    def of(cls, plan: Plan, savers: Sequence[Saver]) -> "ReportInputs":
        """Reads the user's files, so that a faulty one is refused before the run."""
        prices, model = Prices.load(plan.prices), plan.model or DEFAULT_MODEL
        if prices.of(model) is None:
            raise InputError(
                f"no price is known for the model {model!r}; give one with --prices FILE, "
                f"or try {DEFAULT_MODEL}"
            )
        own = load_audit(plan.history) if plan.history else None
        return cls(
            run_id=uuid.uuid4().hex,
            model=model,
            prices=prices.used(),
            chose_prices=bool(plan.model or plan.prices),
            mix=own.mix if own else reference_mix(),
            histories=(own.history(),) if own else _teams(plan.host, savers),
        )

    def stamp(self, result: TokensResult) -> TokensResult:
        stamped = replace(result, **vars(self), trials=trials_of(*result.savers))
        # A baseline has no savers to look up, but may pass the user's audit on to a later stack.
        needless = result.mode == "baseline" and self.mix.credit
        return replace(stamped, histories=()) if needless else stamped


def _teams(host: str, savers: Sequence[Saver]) -> tuple[AuditedHistory, ...]:
    """Gives the teams' verdicts on bundled savers. A user's saver of the same name gets none."""
    ours = {saver.file for saver in bundled()}
    names = {saver.name for saver in savers if saver.file in ours}
    return tuple(
        replace(
            team,
            savers={name: judged for name, judged in team.savers.items() if name in names},
            stack=team.stack if team.stack and names >= set(team.stack.verdict.savers) else None,
        )
        for team in public_teams(host)
    )
