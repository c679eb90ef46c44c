"""A scripted provider whose model solves the tasks of tasks.py, and the bill that it would send."""

import random
import re
from contextlib import contextmanager
from dataclasses import dataclass, field

from tare import gateway
from tare.conversation import Usage, cost
from tare.gateway import RawReply, Reply
from tare.prices import Prices
from tare.trial.runner.agents import AGENTS

KEY = "sk-made-up-0123456789-for-the-scripted-provider"
TOKENS = 20_000


@dataclass
class Step:
    """One request, as a script sees it."""

    request: gateway.ModelRequest
    task: str
    effort: str
    turn: int

    def run(self, command, share=1.0):
        agent = AGENTS["claude-code" if self.request.api == "anthropic" else "codex"]
        return self.call(agent.shell_call(command, self.request.prompt.tools), share)

    def call(self, call, share=1.0):
        return Reply("Next.", (call,), usage=self._usage(share))

    def end(self, share=1.0):
        return Reply("Done.", usage=self._usage(share))

    def solve(self, share=1.0):
        return self.end(share) if self.turn else self.run("touch /app/done", share)

    def _usage(self, share):
        """It varies by a tenth, with the task and the arm."""
        noise = random.Random(f"{self.task} {self.effort}").uniform(0.9, 1.1)
        return Usage(round(TOKENS * share * noise), 0, 0, 10)


@dataclass
class Provider:
    script: object
    url: str = ""
    billed_usd: float = 0
    warm_ups: list = field(default_factory=list)
    steps: list = field(default_factory=list)

    @property
    def env(self):
        keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), KEY)
        return keys | {"ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1"}

    @property
    def begun(self):
        """The task and effort of each run, in order."""
        return [(step.task, step.effort) for step in self.steps if step.turn == 0]

    def results(self):
        news = (piece for step in self.steps for piece in step.request.prompt.news)
        return [piece.text for piece in news if piece.kind == "result"]

    async def respond(self, request):
        assert request.key == KEY
        prompt = request.prompt
        effort = prompt.settings.get("effort", "")
        if named := re.search(r"This is ([\w-]+)\.", "\n".join(x.text for x in prompt.pieces)):
            self.steps.append(Step(request, named[1], effort, prompt.turn))
            reply = self.script(self.steps[-1])
            reply = reply if isinstance(reply, Reply | RawReply) else await reply
        else:
            self.warm_ups.append(request)
            reply = Reply("OK", usage=Usage(1000, 0, 0, 1))
        if isinstance(reply, Reply):
            self.billed_usd += cost(reply.usage, Prices().of(request.model, reply.usage.context))
        return reply


@contextmanager
def serve_provider(script, monkeypatch):
    provider = Provider(script)
    with gateway.serve(provider.respond) as server:
        provider.url = server.url
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        yield provider
        server.take()  # raises what a script raised
