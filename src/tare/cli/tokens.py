"""`tare tokens`."""

from pathlib import Path
from typing import Any

import click

from tare.cli.options import PATH, prices
from tare.terminal import emit, progress, say, tell, warn


@click.command()
@click.option("--repo", type=PATH, metavar="DIR", help="Measure this git repository.  [default: .]")
@click.option("--sample", is_flag=True, help="Measure the bundled sample repository.")
@click.option(
    "--scenarios",
    type=PATH,
    help="Run this scenario file, or a folder of them.  [default: made from the repository]",
)
@click.option(
    "--run",
    multiple=True,
    metavar="COMMAND",
    help="Measure this command in place of scenarios. No facts are checked. Repeat it for more.",
)
@click.option("--show", metavar="SCENARIO", help="Print what the agent saw, and any lost fact.")
@click.option(
    "--with",
    "savers",
    multiple=True,
    metavar="SAVER",
    help="Measure this saver: a name, a TOML file or a folder. Repeat it to use several together.",
)
@click.option(
    "--host",
    default="claude-code",
    show_default=True,
    metavar="NAME",
    help="Show tool output as claude-code or codex would, or uncut with raw. "
    "claude-code-cli runs the real program.",
)
@click.option(
    "--tokenizer",
    default="o200k",
    show_default=True,
    metavar="NAME",
    help="Count with o200k, claude, bytes/4, or provider, which sends the text to Anthropic.",
)
@click.option(
    "--mode",
    metavar="baseline|stack",
    help="Write only the result without the savers (baseline) or with them (stack).",
)
@click.option("--ablate", is_flag=True, help="Also try each saver alone, and the stack without it.")
@click.option("--repeat", default=1, metavar="R", help="Run R times, and report the spread.")
@click.option("--model", metavar="NAME", help="Estimate the bill at this model's prices.")
@prices
@click.option(
    "--history",
    type=PATH,
    metavar="AUDIT.json",
    help="Show the savers' verdicts from your own `tare audit --out`, not from public histories.",
)
@click.option(
    "--mcp-config", type=PATH, metavar="FILE", help="Also price the servers of this .mcp.json."
)
@click.option("--seed", default=0, help="Shuffle the scenarios of each repeat with this seed.")
@click.option(
    "--out",
    type=PATH,
    help="Write the results to this folder, or with --mode to this file.  [default: under .tare/]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def command(out: Path | None, as_json: bool, **options: Any) -> int:
    """Measure what token savers really save.

    A scripted agent works through the same scenarios without and with the savers. Every call
    really runs, and an answer that a saver loses is paid for again.
    """
    from tare.reporting import show
    from tare.results import to_json
    from tare.tokens.output import changes_the_tree, check_out, save
    from tare.tokens.plan import Plan
    from tare.tokens.report import layout, summarise
    from tare.tokens.report.answer import qualifications
    from tare.tokens.run import measure

    plan = Plan(**options)
    check_out(plan, out)
    print_line = tell if as_json else say  # with --json, stdout holds the JSON alone
    results = measure(plan, progress, print_line)
    paths = save(results, out)
    summary = summarise(results)
    if as_json or plan.show:
        for note in qualifications(summary):
            warn(note)
    if out and plan.mode and changes_the_tree(plan, out):
        warn(f"{out} changes the repository, so the other arm will not match; have git ignore it")
    if as_json:
        emit(to_json(summary))
    elif not plan.show:
        show(layout(summary))
    print_line(f"{'Report' if len(paths) > 1 else 'Result'}: {paths[-1]}")
    return 1 if summary.failed else 0
