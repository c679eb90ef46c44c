from pathlib import Path
from types import SimpleNamespace

from tare.hosts import HostSetup, Instructions, Server
from tare.hosts.claude_code_cli.home import CliHome
from tare.hosts.claude_code_cli.standing import standing_costs
from tare.isolation import isolate


def test_each_new_line_is_paid_for_by_whoever_added_it(tmp_path):
    servers = tuple(
        Server(name, (), {}, listed=name != "hidden") for name in ("a", "a__b", "hidden")
    )
    lines = SimpleNamespace(count=lambda text: len(text.split("\n")))
    setup = HostSetup(tmp_path, {}, lines, (Instructions("saver", "## a"),), servers)
    with isolate() as isolation:
        home = CliHome(Path("claude"), setup, isolation)
    installed = [
        *("A heading", f"Contents of {home.instructions_file('saver')} (yours):", "## a"),
        "Tools:",
        *("mcp__a__x", "mcp__a__b__y", "mcp__hidden__z"),
        "Agents:",
        *("Servers", "## a", "## ab", "The following MCP servers are configured but failed"),
        "Skills:",
        "A line of nobody's",
    ]
    costs = standing_costs(home, setup, ["Tools:", "Agents:", "Skills:"], installed)
    assert [(x.name, x.input_tokens) for x in costs] == [("saver", 3), ("a", 4), ("a__b", 1)]
