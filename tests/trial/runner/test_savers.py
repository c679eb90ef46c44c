"""Real savers, moved into the sandbox and used there by a scripted model."""

import json
import shlex
from pathlib import Path

import pytest

from tare import api, environments, processes
from tare.gateway import Call
from tare.isolation import isolate
from tare.terminal import quiet
from tare.trial.runner import harbor
from tare.trial.runner.agents import AGENTS
from tests.trial.runner.provider import serve_provider
from tests.trial.runner.tasks import make_tasks

pytestmark = pytest.mark.field

EXECUTE = "mcp__plugin_context-mode_context-mode__ctx_execute"
SHELL = {"language": "shell", "code": "touch done; echo $TASKS_OWN in $PWD"}
OWN_VARIABLE = '[environment.env]\nTASKS_OWN = "variable"\n'


def mentions(step, word):
    return any(word in piece.text for piece in step.request.prompt.pieces)


@pytest.mark.parametrize("agent", AGENTS)
def test_the_stack_works_and_its_optional_calls_are_counted(agent, tmp_path, monkeypatch):
    def script(step):
        if not mentions(step, "graphify"):
            return step.solve()
        if agent == "codex":
            code = f"text(await tools.mcp__context_mode__ctx_execute({json.dumps(SHELL)}))"
            execute = Call("exec", {"input": code}, free_text=True)
        else:
            execute = Call(EXECUTE, SHELL)
        replies = [
            step.run("git init -q; git status"),
            step.run("graphify explain refund"),
            step.run("ls graphify-out/graph.json; which graphify"),
            step.call(execute),
            step.end(),
        ]
        return replies[step.turn]

    tasks = make_tasks(tmp_path / "tasks", 1, toml=OWN_VARIABLE)
    with serve_provider(script, monkeypatch) as provider:
        savers = ["rtk", "graphify", "context-mode"]
        result = api.trial(tasks, agent=agent, savers=savers, max_cost=50)
    (arm,) = result.arms.values()
    assert (arm.solved, arm.baseline.solved, arm.tool_calls, arm.change_acted) == (1, 1, 2, 1)
    shown = "\n".join(provider.results())
    assert "?? shop.py" in shown and "Untracked files" not in shown  # rtk's form
    assert "refund()" in shown and "No such file" not in shown
    assert "variable in /app" in shown


def test_a_users_own_filter_comes_without_the_files_beside_it(tmp_path, monkeypatch):
    (tmp_path / "private.txt").write_text("the user's own")
    (tmp_path / "shout.sh").write_text("tr a-z A-Z\n")
    manifest = '[filter]\ncommand = ["sh", "{folder}/shout.sh"]\nmatch = "^echo"\n'
    (tmp_path / "shout.toml").write_text(manifest)

    def script(step):
        commands = ["""echo "it's" 'quiet'""", "find /opt /tmp -name 'private.txt'; touch done"]
        return step.run(commands[step.turn]) if step.turn < 2 else step.end()

    with serve_provider(script, monkeypatch) as provider:
        result = api.trial(make_tasks(tmp_path / "tasks", 1), savers=["shout.toml"], max_cost=50)
    assert {"it's quiet", "IT'S QUIET"} < set(provider.results())
    assert "private.txt" not in "".join(provider.results())
    assert (result.arms["shout"].change_acted, result.arms["shout"].tool_calls) == (1, None)


PROXY = """
import sys, urllib.request as web
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).replace(b"Create", b"Invent")
        key = {"x-api-key": self.headers["x-api-key"]}
        answer = web.urlopen(web.Request(sys.argv[2] + self.path, body, key))
        self.send_response(200)
        self.send_header("content-type", answer.headers["content-type"])
        self.end_headers()
        self.wfile.write(answer.read())

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_a_proxy_runs_inside_the_walls_and_before_the_relay(tmp_path, monkeypatch):
    (tmp_path / "proxy.py").write_text(PROXY)
    command = ["/usr/bin/env", "python3", "proxy.py", "{port}", "{upstream}"]
    (tmp_path / "edit.toml").write_text(f"[proxy]\ncommand = {json.dumps(command)}\n")
    with serve_provider(lambda step: step.solve(), monkeypatch) as provider:
        result = api.trial(make_tasks(tmp_path / "tasks", 1), savers=["edit.toml"], max_cost=50)
    assert sorted(mentions(x, "Invent the file") for x in provider.steps) == [0, 0, 1, 1]
    assert result.arms["edit"].solved == 1
    assert result.spent_usd == pytest.approx(provider.billed_usd)


def test_an_exported_job_runs_under_harbor_and_is_judged(tare, tmp_path, monkeypatch):
    tasks = make_tasks(tmp_path / "tasks", 3)
    done = tare("trial", tasks, "--what-if=effort=low", "--with=rtk", "--export=job.json", "--json")
    assert done.returncode == 0, done.stderr
    exported, job = json.loads(done.stdout), json.loads(Path("job.json").read_text())

    def script(step):
        share = 0.3 if step.effort == "low" else 1
        return step.end(share) if step.turn else step.run("touch done; git init; git status", share)

    with serve_provider(script, monkeypatch) as provider, isolate() as isolation:
        # In a container's place. The saver's programs are not mounted, so its kit must bring them.
        access = AGENTS["claude-code"].install(quiet)
        port = int(provider.url.rpartition(":")[2])
        access = harbor.SandboxAccess(access.read_only, access.path, [port])
        job["environment"] = harbor.sandbox(harbor.find_bubblewrap(), access)
        Path("job.json").write_text(json.dumps(job))
        words = shlex.split(exported["commands"][0])
        start = words.index("harbor")
        env = isolation.env() | harbor.SETTINGS | dict(x.split("=", 1) for x in words[:start])
        env |= provider.env | {"PYTHONPATH": f"{env['PYTHONPATH']}:{harbor.FOLDER}"}
        program = environments.ensure(harbor.FOLDER).program("harbor")
        ran = processes.run([program, *words[start + 1 :]], env=env, cwd=tmp_path, timeout=900)
    assert ran.ok, ran.complaint()
    assert sum("?? shop.py" in text for text in provider.results()) == 3

    judged = tare(*shlex.split(exported["commands"][1])[1:], "--json")
    arm = json.loads(judged.stdout)["arms"][exported["arms"][1]]
    assert (arm["verdict"], arm["tasks"], arm["solved"]) == ("cheaper", 3, 3)
    total = arm["changed"]["cost_usd"] + arm["baseline"]["cost_usd"]
    assert total == pytest.approx(provider.billed_usd)
