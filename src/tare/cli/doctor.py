"""`tare doctor`."""

import click

from tare.cli import options
from tare.terminal import emit, tell


@click.command(short_help="Show what is set up, and what is not.")
@click.option("--clear-cache", is_flag=True, help="First remove every environment and download.")
@options.as_json
def command(clear_cache: bool, as_json: bool) -> None:
    """List each tool's version and state, with the remedy. It installs nothing."""
    from tare import environments, savers
    from tare.frameworks import status as frameworks
    from tare.reporting import Answer, Notes, Table, show
    from tare.results import this_platform, to_json
    from tare.tokens import status as tokens
    from tare.trial import status as trial

    folder = environments.cache_folder()
    if clear_cache:
        environments.clear_cache()
        tell(f"cleared {folder}")
    tools = [
        *environments.runtime_statuses(),
        *frameworks.statuses(),
        *savers.statuses(),
        *tokens.statuses(),
        *trial.statuses(),
    ]
    size = environments.cache_size()
    if as_json:
        cache = {"folder": str(folder), "bytes": size}
        emit(to_json({"cache": cache, "platform": this_platform(), "tools": tools}))
        return
    ready = sum(x.state == "ready" for x in tools)
    answer = f"{ready} of {len(tools)} tools are ready; the table says how to get the rest."
    header = "Tool", "Role", "Version", "State", "Remedy or origin"
    rows = [(x.name, x.role, x.version, x.state, x.remedy or x.origin) for x in tools]
    notes = (
        f"Platform: {this_platform()}",
        f"Cache: {size / 1e6:,.0f} MB in {folder}; `tare doctor --clear-cache` empties it.",
        "Setting up needs the network. Nothing else does, unless you ask for a real model.",
    )
    show(
        [
            Answer(f"All {ready} tools are ready." if ready == len(tools) else answer),
            Table(header, rows, len(header), where="screen"),
            Notes(notes, where="screen"),
        ]
    )
