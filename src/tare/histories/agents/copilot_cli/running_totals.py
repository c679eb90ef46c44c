"""The totals that Copilot CLI writes on shutting down. Older releases count input only there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tare.conversation import Request, Usage
from tare.histories.agents.copilot_cli.rows import ModelTotal
from tare.histories.readers.base import safe_name
from tare.histories.readers.lump_sums import MOST_REQUESTS, share_out, usage_beyond


@dataclass
class _SinceShutdown:
    """One model's requests since the last total."""

    counted: list[Usage] = field(default_factory=list)
    output_only: list[Request] = field(default_factory=list)
    compactions: list[Usage] = field(default_factory=list)


class RunningTotals:
    """Shares each total out among the requests that were made since the one before."""

    def __init__(self) -> None:
        self._earlier: dict[str, tuple[int, Usage]] = {}
        self._since: dict[str, _SinceShutdown] = {}

    def since(self, model: str) -> _SinceShutdown:
        if model not in self._since:
            self._since[model] = _SinceShutdown()
        return self._since[model]

    def resume(self) -> None:
        """Forgets replies that wait for a total, since a run that was killed wrote none."""
        for since in self._since.values():
            since.output_only.clear()

    def settle(self, totals: Mapping[str, ModelTotal], shutdown: Request) -> Iterator[Request]:
        """Gives the replies their input. Yields any requests that only the totals know of."""
        for key, total in totals.items():
            model = safe_name(key, "unknown")
            since = self.since(model)
            count, usage = self._growth(model, total, len(since.counted) + len(since.output_only))
            del self._since[model]  # only now, since a total that cannot be read settles nothing
            count -= len(since.counted)
            known = [*since.counted, *(x.usage for x in since.output_only)]
            if count >= len(since.output_only) + len(since.compactions):  # they are in the total
                count -= len(since.compactions)
                known += since.compactions
            if not (rest := usage_beyond(usage, Usage.sum(known))).context:
                continue
            unseen = max(count - len(since.output_only), 0 if since.output_only else 1)
            more = [
                Request(model, Usage(), shutdown.time, f"{shutdown.message_id} {model} {index}")
                for index in range(min(unseen, MOST_REQUESTS))
            ]
            share_out(rest, [*since.output_only, *more])
            yield from more
        self._since.clear()

    def _growth(self, model: str, total: ModelTotal, seen: int) -> tuple[int, Usage]:
        """Gives what a total adds to the last, unless it is too small to hold both runs."""
        count, usage = total.requests.count or 0, total.usage.usage()
        earlier_count, earlier = self._earlier.get(model, (0, Usage()))
        self._earlier[model] = count, usage
        if usage.context < earlier.context or 0 < count <= seen:
            return count, usage
        return count - earlier_count, usage_beyond(usage, earlier)
