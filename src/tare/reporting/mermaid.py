"""Charts in Mermaid, written so that other people's text stays text."""

import math
import re
from collections.abc import Iterable, Sequence

from tare.reporting.blocks import Band, Bars, Curve
from tare.terminal import one_line

MAX_LABEL = 32  # with longer ones, Mermaid may find no room and drop every label
MAX_POINTS = 200
"""Mermaid refuses a chart whose source is long."""
_MAX_TITLE = 80
"""A longer title is wider than the chart."""
_KEPT_END = 10
"""A shortened label keeps this many of its last characters."""
_AXIS_MARGIN = 1.05
"""An axis runs a little past the largest value, so that no bar or line touches the edge."""
_FRAME_PIXELS, _BAR_PIXELS = 130, 32
"""The height of a bar chart's title and axis, and that of each bar with its label."""


def bar_chart(chart: Bars) -> str:
    """One series with a category for each bar: Mermaid draws two series on top of each other.

    Each label ends in its value, which a very short bar cannot show.
    """
    bars = chart.bars
    labels: list[str] = []
    for name, value in bars:
        label = f"{_label(name, MAX_LABEL)}: {_figure(value)}"
        while label in labels:  # equal labels would share one bar
            label += "'"
        labels.append(label)
    scale, scale_name = _scale(max(abs(value) for _, value in bars))
    values = [value / scale for _, value in bars]
    low, high = min(0, *values) * _AXIS_MARGIN, max(0, *values) * _AXIS_MARGIN
    axis = _label(chart.unit, MAX_LABEL) + scale_name
    categories = ", ".join(f'"{label}"' for label in labels)
    height = _FRAME_PIXELS + _BAR_PIXELS * len(bars)
    palette = "#3b76af, #e07b39" + (", #999999" if chart.orange else "")
    lines = [
        "```mermaid",
        "---",
        "config:",
        f"  xyChart: {{width: 800, height: {height}, plotReservedSpacePercent: 20}}",
        f'  themeVariables: {{xyChart: {{plotColorPalette: "{palette}"}}}}',
        "---",
        "xychart-beta horizontal",
        f'  title "{_label(chart.title, _MAX_TITLE)}"',
        f"  x-axis [{categories}]",
        f'  y-axis "{axis}" {_number(low)} --> {_number(high if high or low else 1)}',
        f"  bar {_numbers(values)}",
    ]
    if chart.orange:  # a second series, which covers those bars and is zero elsewhere
        covering = [value if at in chart.orange else 0 for at, value in enumerate(values)]
        lines.append(f"  bar {_numbers(covering)}")
        # Mermaid draws a stub for zero. A third series makes that grey on every bar.
        lines.append(f"  bar {_numbers(0 for _ in values)}")
    if low < 0:  # Mermaid 11 grows every bar from the left edge, so zero needs a mark
        lines.append(f"  line {_numbers(0 for _ in values)}")
    return "\n".join([*lines, "```"])


def line_chart(chart: Curve) -> str:
    highest = max(*chart.values, *chart.spikes)
    scale, scale_name = _scale(highest)
    # Mermaid refuses a long source, so each point is the highest of a run of steps.
    run = math.ceil(len(chart.values) / MAX_POINTS)

    def points(values: Sequence[float]) -> str:
        return _numbers(max(values[at : at + run]) / scale for at in range(0, len(values), run))

    axis = _label(chart.unit, MAX_LABEL) + scale_name
    colours = "#e07b39, #3b76af" if chart.spikes else "#3b76af"
    lines = [
        "```mermaid",
        "---",
        "config:",
        "  xyChart: {width: 800, height: 360}",
        f'  themeVariables: {{xyChart: {{plotColorPalette: "{colours}"}}}}',
        "---",
        "xychart-beta",
        f'  title "{_label(chart.title, _MAX_TITLE)}"',
        f'  x-axis "{_label(chart.step, MAX_LABEL)}" 1 --> {len(chart.values)}',
        f'  y-axis "{axis}" 0 --> {_number(highest * _AXIS_MARGIN / scale or 1)}',
        # On an axis of numbers, Mermaid makes a bar as wide as many steps.
        *([f"  line {points(chart.spikes)}"] if chart.spikes else []),
        f"  line {points(chart.values)}",
    ]
    return "\n".join([*lines, "```"])


def band_chart(chart: Band) -> str:
    """A grey line at zero, two light lines for the range, and a dark one for the likely value."""
    labels, lows, likelies, highs = zip(*chart.points, strict=True)
    bottom, top = min(0, *lows) * _AXIS_MARGIN, max(0, *highs) * _AXIS_MARGIN
    categories = ", ".join(f'"{_label(label, MAX_LABEL)}"' for label in labels)
    lines = [
        "```mermaid",
        "---",
        "config:",
        "  xyChart: {width: 800, height: 360}",
        '  themeVariables: {xyChart: {plotColorPalette: "#999999, #a9c6e3, #a9c6e3, #1f4e79"}}',
        "---",
        "xychart-beta",
        f'  title "{_label(chart.title, _MAX_TITLE)}"',
        f'  x-axis "{_label(chart.place, MAX_LABEL)}" [{categories}]',
        f'  y-axis "{_label(chart.unit, MAX_LABEL)}" {_number(bottom)} --> {_number(top or 1)}',
        *(f"  line {_numbers(line)}" for line in ([0] * len(labels), lows, highs, likelies)),
    ]
    return "\n".join([*lines, "```"])


def _scale(largest: float) -> tuple[float, str]:
    """Chooses a larger unit for the axis, since ticks of five digits would run into each other."""
    for scale, name in (1e9, "billions"), (1e6, "millions"), (1e3, "thousands"):
        if largest >= max(scale, 1e4):
            return scale, f", in {name}"
    return 1, ""


def _label(text: str, limit: int) -> str:
    line = one_line(text) or "-"
    # Mermaid has no escapes here, so what it would act on becomes a look-alike.
    line = line.translate(str.maketrans('"`<>#;', "''\u2039\u203a\u266f,"))
    line = re.sub("%(?=%)", "% ", line)
    # Names that begin alike often differ at the end.
    if len(line) <= limit:
        return line
    return f"{line[: limit - _KEPT_END - 1]}…{line[-_KEPT_END:]}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _numbers(values: Iterable[float]) -> str:
    return f"[{', '.join(map(_number, values))}]"


def _number(value: float) -> str:
    """Four significant digits, never with an exponent, which Mermaid cannot read."""
    decimals = max(0, 3 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:.{decimals}f}"
