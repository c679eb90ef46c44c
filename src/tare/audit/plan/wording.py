"""A what-if and its saving in words."""

from tare.audit.plan.result import Plan, WhatIf
from tare.whatifs.choices import CACHE, COMPACT_AT, MODEL, OUTPUT_CAP


def title_of(what_if: WhatIf) -> str:
    key, value = what_if.key, what_if.value
    if key == COMPACT_AT:
        return f"Compact at {value:,} tokens"
    if key == CACHE:
        return f"Keep the cache for {'an hour' if value == '1h' else 'five minutes'}"
    if key == OUTPUT_CAP:
        return f"Cap shell output at {value:,} tokens"
    return f"Use {value}" if key == MODEL else f"Drop {value} (unused)"


def share(per_cent: float) -> str:
    """Rounds to a whole per cent, as a simulation knows no more, but never a small one to 0."""
    digits = 1 if 0 < abs(per_cent) < 1 else 0
    return f"{round(per_cent, digits) + 0.0:,.{digits}f}%"


def range_of(saving: WhatIf | Plan) -> str:
    if saving.high is None:
        return "unknown"
    if saving.low is None:
        return f"at most {share(max(0.1, saving.high))}"
    low, high = share(saving.low), share(saving.high)
    return low if low == high else f"{low} to {high}"
