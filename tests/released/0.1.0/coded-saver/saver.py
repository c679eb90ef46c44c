"""A saver with code, which uses every method of a driver and what a site offers."""

import shlex

from tare.hosts import ToolCall
from tare.savers import Claim, Driver, Installation


class Definitions(Driver):
    def __init__(self, site):
        assert site.run("--version").startswith("git version")
        assert site.fill("{repository}") == str(site.workplace.repository)
        assert site.scratch.is_dir() and site.folder.is_dir() and site.env["HOME"]
        self.kinds = site.settings["KINDS"]
        define = site.launcher("define", [site.locate("git"), "grep", "-wE"], {})
        self.installation = Installation(
            instructions=site.manifest.instructions, programs={"define": define}
        )

    def define(self, task, flag):
        return ToolCall.bash(f"define {flag} {shlex.quote(f'({self.kinds}) {task.symbol}')}")

    def first(self, task):
        return [self.define(task, "-c"), self.define(task, "-l")]

    def found(self, task, reply):
        return ":1" in reply

    def follow_up(self, task, reply):
        return self.define(task, "-n")

    def answer(self, call, reply):
        return reply.replace(call.arguments["command"], "")

    def crashed(self, reply):
        return "fatal:" in reply

    def exit_code(self, reply):
        return None

    def counter(self):
        return Claim(100, 10)


def start(site):
    return Definitions(site)
