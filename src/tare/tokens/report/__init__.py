"""The token report, a pure function of result files."""

from collections.abc import Sequence

from msgspec.structs import replace

from tare.reporting import to_markdown
from tare.tokens.findings.summary import Summary, summary_of
from tare.tokens.report.answer import headline
from tare.tokens.report.page import layout
from tare.tokens.result import TokensResult

__all__ = ["layout", "render", "render_markdown", "summarise"]


def summarise(results: Sequence[TokensResult]) -> Summary:
    """Sums up one arm, or a baseline with any stacks, in any order. Unlike arms are refused."""
    summary = summary_of(results)
    return replace(summary, headline=headline(summary))


def render(summary: Summary) -> str:
    return to_markdown("Token savings", layout(summary))


def render_markdown(results: Sequence[TokensResult]) -> str:
    return render(summarise(results))
