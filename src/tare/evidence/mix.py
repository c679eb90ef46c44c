"""What a history's bill is made of. It holds counts and no names, so it can be shared."""

from bisect import bisect_right
from pathlib import Path

import msgspec

from tare.conversation import Kind

BANDS = (0, 100, 300, 1000, 3000, 10_000)
"""Where each band of sizes starts, in tokens."""
RETRY_CALL_TOKENS = 100
"""A retry is the context, read from the cache, and a call of this size."""
REFERENCE = Path(__file__).with_name("reference.json")


class MixSlice(msgspec.Struct, frozen=True, kw_only=True):
    """The tool results of one kind, family and size. Amounts are in per cent of the bill."""

    kind: Kind
    family: str
    """The family, as `family_of` names it."""
    band: int
    results: int
    tokens: int
    """Their size, with each token counted once."""
    share: float
    """What they cost, over all the requests that carried them."""
    retries: float
    """What one more request after each of them would cost, without its result."""
    added_token: float
    """What one more token in each of them would cost, such as a hook's."""


class Mix(msgspec.Struct, frozen=True, kw_only=True):
    """What a history's bill is made of.

    Amounts are in per cent of the bill, or of the tokens where no model has a price.
    """

    credit: str = ""
    """Whose work it is. Empty for the user's own."""
    conversations: int
    requests: int
    standing_token: float
    """What one more token in every request's fixed prompt would cost."""
    output_token: float
    """What one more token of output would cost, once."""
    prose: float
    """What the model's own words cost, written and then carried. Calls are not among them."""
    schemas: float
    """The fixed prompts that held MCP schemas, whose own size is not recorded."""
    slices: tuple[MixSlice, ...]


def band_of(tokens: float) -> int:
    return BANDS[bisect_right(BANDS, tokens) - 1]


def reference_mix() -> Mix:
    """Gives one public team's mix, which `tare tokens` stores if it was given no history."""
    return msgspec.json.decode(REFERENCE.read_bytes(), type=Mix)
