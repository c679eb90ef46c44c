"""The real Codex, from its lock, with a loopback server as its model."""

import json
from urllib.parse import urlsplit

from tare import environments, processes
from tare.hosts import codex_cli
from tare.isolation import isolate

SETTINGS = """\
model_provider = "loopback"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
features.plugins = false
features.apps = false
{more}

[model_providers.loopback]
name = "loopback"
base_url = {url}
env_key = "LOOPBACK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def run_codex(
    url, codex_home, cwd, prompt="Begin.", *, model=None, settings="", arguments=(), env=None
):
    """Runs `codex exec` to its end. Its transcripts are then in `codex_home / "sessions"`.

    `url` is the server's, without /v1. `settings` are more lines of config.toml, and `arguments`
    go before the prompt, as `("resume", "--last")`. Codex really runs the calls that it is sent.
    """
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1" and address.port, "the server must be on loopback"
    environment = environments.ensure(codex_cli.FOLDER)
    codex_home.mkdir(parents=True, exist_ok=True)
    config = SETTINGS.format(url=json.dumps(f"{url}/v1"), more=settings)
    (codex_home / "config.toml").write_text(config)
    argv = [environment.program("codex"), "exec", "--skip-git-repo-check"]
    argv += [*(("--model", model) if model else ()), *arguments, prompt]
    with isolate() as isolation:
        env = isolation.env(environment.path) | (env or {})
        env |= {"CODEX_HOME": str(codex_home), "LOOPBACK_KEY": "tare-dummy-key"}
        finished = processes.run(argv, env=env, cwd=cwd, timeout=300)
    assert finished.ok, finished.complaint()
    return finished
