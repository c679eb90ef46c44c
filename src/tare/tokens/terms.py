"""What a report needs besides the calls. A result stores it, so that its report stays the same."""

import uuid
from dataclasses import dataclass

from msgspec.structs import replace

from tare.errors import InputError
from tare.evidence import Mix, load_mix, reference_mix, trials_of
from tare.prices import Price, Prices
from tare.tokens.plan import Plan
from tare.tokens.result import TokensResult

DEFAULT_MODEL = "claude-sonnet-5-5"


@dataclass(frozen=True)
class Terms:
    run_id: str
    model: str
    prices: tuple[Price, ...]
    chose_prices: bool
    mix: Mix

    @classmethod
    def of(cls, plan: Plan) -> "Terms":
        """Reads the user's files, so that a faulty one is refused before the run."""
        prices, model = Prices.load(plan.prices), plan.model or DEFAULT_MODEL
        if prices.of(model) is None:
            raise InputError(
                f"no price is known for the model {model!r}; give one with --prices FILE, "
                f"or try {DEFAULT_MODEL}"
            )
        mix = load_mix(plan.history) if plan.history else reference_mix()
        return cls(uuid.uuid4().hex, model, prices.used(), bool(plan.model or plan.prices), mix)

    def stamp(self, result: TokensResult) -> TokensResult:
        return replace(result, **vars(self), trials=trials_of(*result.savers))
