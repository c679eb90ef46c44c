"""The real agents, from the lock in programs/, with a scripted provider on loopback."""

import json
from pathlib import Path

from tare import environments, processes
from tare.conversation import Usage
from tare.counting import tokenizer
from tare.gateway import Reply

PROGRAMS = Path(__file__).with_name("programs")
KEY = "tare-dummy-key"
SONNET = "claude-sonnet-4-6"


class Provider:
    """Follows a script, and keeps its own account of what it billed."""

    def __init__(self):
        self.script, self.billed, self.requests = [], [], []
        self.padding = 0
        """Tokens that it adds to the next step's input, to fill a context with no text."""
        self.summary = "The user wants the numbers listed, and that is done."
        self._cached = set()

    def __call__(self, request):
        prompt = request.prompt
        texts = [x.text for x in prompt.pieces]
        sizes = [tokenizer().count(text) for text in texts]
        held = [n for n in range(len(texts) + 1) if tuple(texts[:n]) in self._cached]
        self._cached.add(tuple(texts))
        read = sum(sizes[: max(held, default=0)])
        new, padding = sum(sizes) - read, 0
        step = self.summary
        if prompt.tools:
            step = self.script.pop(0) if self.script else "Done."
            padding, self.padding = self.padding, 0
        # Each output differs, so a request that is left out or counted twice cannot hide.
        output = 20 + len(self.billed)
        if "claude" in request.model:
            usage = Usage(3 + padding, new, read, output)
        else:
            usage = Usage(new + padding, 0, read, output)
        self.billed.append(usage)
        self.requests.append(request)
        text, calls = (step, ()) if isinstance(step, str) else ("Next.", (step,))
        return Reply(text, calls, id=f"msg_{len(self.billed)}", usage=usage)


class Host:
    program: str

    def __init__(self, url, isolation):
        assert url.startswith("http://127.0.0.1:")
        self.environment = environments.ensure(PROGRAMS)
        self.home, self.cwd = isolation.home, isolation.home / "shop"
        self.cwd.mkdir()
        self.env = isolation.env(self.environment.path)
        self.configure(url)

    def run(self, *arguments):
        argv = [self.executable(), *arguments]
        finished = processes.run(argv, env=self.env, cwd=self.cwd, timeout=300)
        assert finished.ok, finished.complaint()
        return finished.stdout

    def executable(self):
        return self.environment.program(self.program)

    def merge(self, file, settings):
        path = self.home / file
        path.parent.mkdir(parents=True, exist_ok=True)
        before = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(before | settings))


class Pi(Host):
    program = "pi"

    def configure(self, url):
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "ANTHROPIC_API_KEY": KEY}
        self.merge(".pi/agent/models.json", {"providers": {"anthropic": {"baseUrl": url}}})

    def say(self, prompt, *flags):
        self.run("--print", "--model", f"anthropic/{SONNET}", *flags, prompt)


class Opencode(Host):
    def executable(self):
        """The package's own launcher is put in place by a script, which tare never runs."""
        found = self.environment.root.glob("node_modules/opencode-*-*64/bin/opencode")
        return next(found)

    def configure(self, url):
        quiet = "AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE"
        self.env |= {f"OPENCODE_DISABLE_{x}": "true" for x in quiet}
        settings = {
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}},
            "model": f"anthropic/{SONNET}",
            "share": "disabled",
            "permission": "allow",
        }
        self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)

    def say(self, prompt, *flags):
        self.run("run", *flags, prompt)


class Gemini(Host):
    program = "gemini"

    def configure(self, url):
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self.merge(".gemini/settings.json", settings)

    def say(self, prompt, *flags):
        self.run("--yolo", "--model", "gemini-2.5-pro", *flags, "--prompt", prompt)


class Copilot(Host):
    program = "copilot"

    def configure(self, url):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": SONNET,
        }

    def say(self, prompt, *flags):
        self.run("--allow-all-tools", *flags, "--prompt", prompt)
