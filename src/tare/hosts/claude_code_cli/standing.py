"""What the savers and the MCP catalogue add to the CLI's first request."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from tare.hosts.claude_code_cli.home import CliHome, wire_name
from tare.hosts.interface import HostSetup, StandingCost
from tare.hosts.plugins import framed

_Marks = Mapping[str, StandingCost | None]
"""For each start of a line, the cost to which the lines from there on belong, or None."""

_FAILED = "The following MCP servers are configured but failed"


def standing_costs(
    home: CliHome, setup: HostSetup, bare: Sequence[str], installed: Sequence[str]
) -> tuple[StandingCost, ...]:
    """The difference between the CLI's opening with nothing installed and with everything."""
    savers = {
        f"Contents of {home.instructions_file(x.saver)} ": x.saver for x in setup.instructions
    }
    savers |= {f"- {plugin.saver}:": plugin.saver for plugin in setup.plugins}
    for saver, words in home.take_words():
        first_line = words.strip().partition("\n")[0]
        savers |= dict.fromkeys([first_line, framed("SessionStart", first_line)], saver)
    instructions = {mark: StandingCost("instructions", x, x, 0) for mark, x in savers.items()}
    servers: dict[str, StandingCost | None] = {_FAILED: None}
    for server in setup.servers:
        # A server behind a router is installed only so that a retry can reach it.
        owner = StandingCost("tools", server.name, server.saver, 0) if server.listed else None
        prefix = f"mcp__{wire_name(server.name)}__"
        servers |= dict.fromkeys([prefix, f'{{"name":"{prefix}', f"## {server.name}\n"], owner)
    added = defaultdict(list)
    for change, _, _, start, end in SequenceMatcher(
        None, bare, installed, autojunk=False
    ).get_opcodes():
        run = installed[start:end] if change != "equal" else []
        # Instructions come first, since they may hold a line that looks like a server's.
        for owner, line in list(_lines_with_owners(run, instructions)) or _lines_with_owners(
            run, servers
        ):
            added[owner].append(line)
    return tuple(
        replace(owner, input_tokens=setup.tokenizer.count("\n".join(added[owner])))
        for owner in dict.fromkeys([*instructions.values(), *servers.values()])
        if owner and owner in added
    )


def _lines_with_owners(
    run: Sequence[str], marks: _Marks
) -> Iterator[tuple[StandingCost | None, str]]:
    """Give each line to the last mark before it. Lines before the first mark go to that one."""
    longest_first = sorted(marks, key=len, reverse=True)
    found = [next((x for x in longest_first if f"{line}\n".startswith(x)), "") for line in run]
    if mark := next(filter(None, found), ""):
        for line, own_mark in zip(run, found, strict=True):
            mark = own_mark or mark
            yield marks[mark], line
