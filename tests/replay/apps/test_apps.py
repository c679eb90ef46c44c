"""Real frameworks, each used as its quick start would have it, with no word of tare in them."""

import json
import re
import struct
import sys
from base64 import b64encode
from pathlib import Path

import pytest

from tare import environments, processes
from tare.gateway import Call, RawReply, Reply, serve
from tare.gateway.recording import read_recording
from tare.hosts import claude_code_cli
from tare.isolation import isolate
from tests.gateway.relaying import pointed_at

pytestmark = pytest.mark.field
HERE = Path(__file__).parent
APPS = {
    "langchain_agent.py": {"anthropic"},
    "deep_agent.py": {"anthropic"},
    "openai_agent.py": {"responses"},
    "adk_agent.py": {"gemini"},
    "vercel_agent.mjs": {"anthropic", "responses"},
    "claude_code.sh": {"anthropic"},
    "litellm_agent.py": {"anthropic", "openai"},
    "llamaindex_agent.py": {"openai"},
}
PROGRAMS = {".py": "python", ".mjs": "node", ".sh": "sh"}
KEY = "sk-dummy-0123456789"
KEYS = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY"), KEY)
NO_TELEMETRY = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def forecaster(request):
    prompt = request.prompt
    if results := prompt.of("result"):
        return Reply(f"The tool says: {results[-1].text}")
    if "get_weather" in prompt.tools:
        return Reply("Let me see.", (Call("get_weather", {"city": "Lyon"}),))
    if "Bash" in prompt.tools:
        return Reply("Let me see.", (Call("Bash", {"command": "echo It is sunny in Lyon."}),))
    if found := re.search(r"It is sunny in \w+", prompt.pieces[-1].text):
        return Reply(f"The report says: {found[0]}.")
    return Reply("Weather")


def embedder(method, path, body):
    """Texts about one city point the same way."""
    if not path.endswith("/embeddings"):
        return None
    asked = json.loads(body)
    vectors = [struct.pack("2f", "Lyon" in text, 0.1) for text in asked["input"]]
    data = [{"index": n, "embedding": b64encode(x).decode()} for n, x in enumerate(vectors)]
    whole = {"model": asked["model"], "data": data, "usage": {"prompt_tokens": 7 * len(data)}}
    return RawReply(200, "application/json", json.dumps(whole).encode())


def programs_for(app):
    if app != "claude_code.sh":
        return environments.ensure(HERE)
    root = environments.ensure(claude_code_cli.FOLDER).root
    return environments.Environment(root, (*root.glob("lib/*/site-packages/claude_*/_bundled"),))


@pytest.mark.parametrize("app", APPS)
def test_it_is_recorded_audited_and_replayed_and_a_longer_prompt_is_caught(app, tmp_path):
    environment, source = programs_for(app), (HERE / app).read_text()
    (tmp_path / app).write_text(source)
    if app.endswith(".mjs"):
        (tmp_path / "node_modules").symlink_to(environment.root / "node_modules")
    command = "--", PROGRAMS[Path(app).suffix], app

    with isolate() as isolation, serve(forecaster, cache=True, others=embedder) as provider:

        def tare(*arguments, keys=None):
            env = isolation.env(environment.path) | pointed_at(provider.url) | NO_TELEMETRY
            argv = [sys.executable, "-m", "tare", *arguments]
            return processes.run(argv, env=env | (keys or {}), cwd=tmp_path, timeout=600)

        recorded = tare("record", "--out", "app.tare", *command, keys=KEYS)
        asked = provider.take()
        assert recorded.ok and "sunny in Lyon" in recorded.stdout, recorded.stderr
        assert {x.request.key for x in asked} == {KEY}
        assert KEY not in (tmp_path / "app.tare").read_text()
        assert {x.api for x in read_recording(tmp_path / "app.tare").exchanges} == APPS[app]

        audited = json.loads(tare("audit", "app.tare", "--no-replay", "--json").stdout)
        tokens = sum(x for name, x in audited["totals"].items() if name.endswith("_tokens"))
        embedded = 4 * 7 if "llamaindex" in app else 0  # three reports and the question
        assert tokens == sum(x.reply.usage.total for x in asked) + embedded
        chats = sum(not x.request.prompt.turn for x in asked)
        assert audited["history"]["conversations"] == chats

        same = tare("replay", "app.tare", "--json", *command)
        assert (same.exit_code, json.loads(same.stdout)["verdict"]) == (0, "same"), same.stdout
        assert "sunny in Lyon" in same.stderr
        assert sum(json.loads(same.stdout)["new"]["embedded_tokens"].values()) == embedded

        longer = source.replace("Be brief.", "Be brief. " * 1500)
        (tmp_path / app).write_text(longer.replace("embed_batch_size=3", "embed_batch_size=2"))
        dearer = tare("replay", "app.tare", "--json", *command)
        result = json.loads(dearer.stdout)
        assert (dearer.exit_code, result["verdict"]) == (1, "dearer"), dearer.stdout
        assert result["causes"][0]["id"] == "system-prompt"
        assert (provider.take(), dict(isolation.call_outs)) == ([], {})
