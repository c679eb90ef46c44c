import json
import subprocess

import pytest

from tare.errors import InputError
from tare.hosts.mcp_client import McpServer
from tare.tokens.mcp_config import read_mcp_config

SHOP = '{"shop": {"command": "run", "args": ["https://a//b"]}}'
FILES = {
    "claude-code": f'{{"mcpServers": {SHOP}}}',
    "plugin": SHOP,
    "vs-code": f'// mine\n{{"inputs": [], /* here */ "servers": {SHOP},\r\n}}',
    "vs-code-settings": f'{{"editor.tabSize": 2, "mcp": {{"servers": {SHOP}}}}}',
}


def read(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "mcp.json").write_text(text, encoding="utf-8-sig")
    return read_mcp_config(folder / "mcp.json")


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_each_agents_file_gives_the_same_servers(tmp_path, text):
    assert read(tmp_path, text).servers == {"shop": McpServer("run", ("https://a//b",), {})}


def test_variables_are_expanded_and_other_agents_keys_are_allowed(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_ROOT", "/srv")
    args = ["${SHOP_MODE:-safe}", "${env:SHOP_ROOT}", "${workspaceFolder}${/}x", "${PWD##*/}"]
    entry = {"command": "${SHOP_ROOT}/run", "args": args, "env": {"PORT": 80, "UNSET": None}}
    text = json.dumps({"servers": {"shop": {**entry, "autoApprove": [], "type": "stdio"}}})
    config = read(tmp_path / ".vscode", text)
    expanded = ("safe", "/srv", f"{tmp_path}/x", "${PWD##*/}")
    assert config.servers == {"shop": McpServer("/srv/run", expanded, {"PORT": "80"})}
    assert (config.folder, config.secrets) == (tmp_path, {"/srv"})


def test_a_server_starts_in_its_cwd(tmp_path):
    (tmp_path / "my shop").mkdir()
    (server,) = read(tmp_path, '{"a": {"command": "pwd", "cwd": "my shop"}}').servers.values()
    assert subprocess.check_output([server.command, *server.args], text=True).endswith("my shop\n")


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"serverUrl": "https://example.org"}, "remote"),
        ({"command": "x", "enabled": False}, "disabled"),
        ({"command": "x", "env": {"KEY": "${input:key}"}}, "${input:key}"),
        ({"command": "${env:NOT_SET_HERE}"}, "NOT_SET_HERE is not set"),
        ({"command": "x", "envFile": ".env"}, "envFile"),
        ({"comand": "x"}, "did you mean 'command'"),
        (None, "Expected `object`"),
    ],
)
def test_an_entry_that_cannot_run_is_listed_and_the_rest_go_on(tmp_path, entry, reason):
    servers = read(tmp_path, json.dumps({"mcpServers": {"odd": entry, **json.loads(SHOP)}})).servers
    assert reason in servers["odd"]
    assert servers["shop"].command == "run"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"mcpServers": {}\n"a"}', "not valid JSON: line 2"),
        ("//" + " " * 100_000, "only up to 100,000"),
        ("[]", "Expected `object`"),
        ('{"mcpServer": {}}', "needs the key 'mcpServers'; it has 'mcpServer'"),
        ('{"mcpServers": {}}', "names 0 servers"),
        ('{"mcpServers": {"a": {"command": "x", "args": "y"}}}', "a: args: Expected"),
        ('{"mcpServers": {"a": {}}}', "needs a `command` or a `url`"),
        (json.dumps({"mcpServers": {n: {} for n in range(101)}}), "it needs 1 to 100"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_file_is_refused_with_its_place_and_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"mcp\.json: .*{words}"):
        read(tmp_path, text)
