"""What a result file keeps of a framework's faults."""

from typing import Annotated, Literal, get_args

import msgspec

Fault = Literal["endless", "rate-limit", "bad-request", "tool-error"]
FAULTS: tuple[Fault, ...] = get_args(Fault)
Outcome = Literal["returned", "raised", "stopped", "hung", "crashed", "unknown"]

MAX_REQUESTS = 200
"""Where tare stops a run. By then the framework's own limit is no protection for a bill."""


class FaultRun(msgspec.Struct, frozen=True):
    """One conversation in which one thing went wrong."""

    requests: Annotated[int, msgspec.Meta(ge=0)]
    """To the model, retries included."""
    outcome: Outcome
    detail: str = ""
    """The exception's type, or why the run was ended or says nothing."""
    has_defaults: bool = False
    """False where the adapter's own limits applied, in place of the framework's."""
