"""Mode B in the report and the terminal. Rows keep the adapters' order, since none is ranked."""

from collections.abc import Iterator

from tare.frameworks.live.result import FIRST_TURN, OWN_TIME, LiveRun
from tare.frameworks.report.wording import API_NAMES, column, figure, name
from tare.frameworks.result import FrameworksResult, Row
from tare.reporting import Bars, Block, Notes, Paragraph, Table, section

_METHOD = """\
Each trial is one conversation in a fresh process, after warm-ups against scripted replies. The \
model and the network make up most of every time here, so nothing is ranked. The gateway's own \
time, its failed attempts and its waits are taken out of every time. It asks the model for one \
call a turn and as little thinking as it allows, and hands each reply over whole."""


def live_section(result: FrameworksResult, *, on_screen: bool) -> list[Block]:
    if not (run := result.live):
        return []
    rows = result.rows_in("B")
    shown = [row for row in rows if FIRST_TURN in row.dimensions]
    medians = [
        [
            name(row),
            *(_median(row, x.name) for x in run.dimensions),
            f"{len(row.dimensions[FIRST_TURN].samples)} of {result.workload.trials}",
        ]
        for row in shown
    ]
    header = ["Framework", *map(column, run.dimensions), "Trials"]
    bars = [(name(row), row.dimensions[OWN_TIME].median) for row in shown]
    return section(
        "Mode B: a real model (indicative)",
        Table(header, medians, where="both" if on_screen else "report"),
        Notes([f"{x.title} ({x.name}): {x.meaning}" for x in run.dimensions]),
        Bars("The framework's own time in a conversation (indicative)", "ms", bars),
        _usage(rows),
        Notes([*_changes(rows), *_settings(run)]),
        Paragraph(_METHOD),
    )


def _median(row: Row, dimension: str) -> str:
    return figure(row.dimensions[dimension].median) if dimension in row.dimensions else "unknown"


def _usage(rows: list[Row]) -> Table:
    kinds = ("input", "cache write", "cache read", "output")
    body = []
    for row in rows:
        if seen := row.live:
            counts = [(seen.usage or {}).get(f"{x.replace(' ', '_')}_tokens") for x in kinds]
            body.append(
                [
                    name(row),
                    API_NAMES.get(seen.api, seen.api),
                    f"{seen.requests:,}",
                    *("unknown" if count is None else f"{count:,}" for count in counts),
                    figure(seen.gateway_ms_per_request),
                ]
            )
    header = ["Tokens in all trials (provider)", "API", "Requests", *map(str.capitalize, kinds)]
    return Table([*header, "Gateway, ms a request"], body, 2)


def _changes(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        if not row.live:
            continue
        translated = ["Chat Completions translated to Messages"] * (row.live.api == "openai")
        if changes := [*translated, *row.live.enforced]:
            yield f"The gateway changed {row.label}'s requests: {'; '.join(changes)}."
        for fault, count in row.live.retried.items():
            yield f"The gateway tried again for {row.label} ({count}×): {fault}"


def _settings(run: LiveRun) -> Iterator[str]:
    served = f", answered as {', '.join(run.served_by)}" if run.served_by else ""
    limit = "none" if run.max_cost_usd is None else f"${run.max_cost_usd:g}"
    yield f"Model: {run.model} at {run.endpoint}{served}"
    yield f"Pinned: max_tokens {run.max_tokens}, temperature {run.temperature:g}, one echo tool"
    yield f"System prompt: {run.system}"
    yield f"Task: {run.task}"
    yield f"Prices: {run.prices}. Cost limit: {limit}."
    if run.stand_ins and run.cost_usd is None:
        yield "A model that answered has no known price. Give it one, by that name, with --prices."
