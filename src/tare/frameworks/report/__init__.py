"""Reports on framework results: pure functions of result files."""

from tare.frameworks.report.matrix import layout, print_summary, render
from tare.frameworks.report.platforms import render_platforms
from tare.frameworks.report.wording import headline
from tare.frameworks.sota import standings

__all__ = ["headline", "layout", "print_summary", "render", "render_platforms", "standings"]
