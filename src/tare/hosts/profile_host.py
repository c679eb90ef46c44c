"""A host that really runs each call, and shows its result by a profile's rules."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain

from msgspec.structs import replace

from tare.hosts.capture import KEPT_BYTES, Capture
from tare.hosts.catalogue import McpCatalogue
from tare.hosts.interface import (
    DEFAULT_TIMEOUT,
    HookError,
    Host,
    HostSetup,
    Observation,
    StandingCost,
    ToolCall,
)
from tare.hosts.plugins import HookRunner, HookWordCosts, HookWords, skills_of
from tare.hosts.profiles import Profile, ShownOutput
from tare.hosts.shell import read_lines, run_shell
from tare.inputs import MIB


@contextmanager
def open_profile(profile: Profile, setup: HostSetup) -> Iterator[Host]:
    with ExitStack() as servers, ExitStack() as last_output:
        host = _ProfileHost(profile, setup, McpCatalogue(profile, setup, servers), last_output)
        servers.callback(host.backlog.shutdown, cancel_futures=True)
        yield host


class _ProfileHost:
    version = ""

    def __init__(
        self, profile: Profile, setup: HostSetup, catalogue: McpCatalogue, last_output: ExitStack
    ) -> None:
        self._profile, self._setup, self._catalogue = profile, setup, catalogue
        self._last_output = last_output
        self.prompt_tokens = profile.prompt_tokens
        self._hooks = HookRunner(setup.plugins, setup.cwd)
        self._hook_words = HookWordCosts(setup.tokenizer, profile.hook_words)
        self.backlog = ThreadPoolExecutor(1)
        """Runs, in the order of the calls, the hooks that may lag."""
        self._pending_hooks: list[tuple[ToolCall, Future[list[HookWords]]]] = []
        self._instructions = self._count_instructions()

    def standing(self) -> tuple[StandingCost, ...]:
        while self._pending_hooks:
            call, said = self._pending_hooks.pop()
            self._hook_words.add(call, said.result())
        return (*self._instructions, *self._catalogue.standing(), *self._hook_words.costs())

    def _count_instructions(self) -> list[StandingCost]:
        setup, count = self._setup, self._setup.tokenizer.count
        tokens: Counter[str] = Counter()
        for index, item in enumerate(setup.instructions):
            tokens[item.saver] += count(item.text) + self._profile.heading_tokens
            if index == 0:
                tokens[item.saver] += self._profile.preamble_tokens
        for plugin in setup.plugins:
            lines = (self._profile.skill(plugin.saver, *skill) for skill in skills_of(plugin))
            tokens[plugin.saver] += count("\n".join(lines))
        for saver, words in self._hooks.at_start():
            tokens[saver] += count(self._profile.hook_words("SessionStart", words))
        return [StandingCost("instructions", name, name, x) for name, x in tokens.items() if x]

    def call(
        self, call: ToolCall, *, timeout: float = DEFAULT_TIMEOUT, bypass: bool = False
    ) -> Observation:
        self._last_output.close()
        output = self._last_output.enter_context(Capture())
        # Only their words are taken, so the call need not wait for hooks, which are slow to start.
        self._pending_hooks.append(
            (call, self.backlog.submit(self._hooks.before, call, watching=False))
        )
        with ThreadPoolExecutor(1) as meanwhile:
            said = meanwhile.submit(self._hooks.before, call, watching=True)
            seen = self._make(call, output, timeout, bypass)
        self._hook_words.add(call, said.result())
        return seen

    def _make(self, call: ToolCall, output: Capture, timeout: float, bypass: bool) -> Observation:
        if call.tool == "Bash":
            return self._bash(call, output, timeout, bypass)
        if call.tool == "Read":
            return self._read(call, output, timeout)
        return self._mcp(call, output, timeout)

    def _bash(self, call: ToolCall, output: Capture, timeout: float, bypass: bool) -> Observation:
        setup, command = self._setup, call.arguments["command"]
        hook = None if bypass else setup.hook
        try:
            rewritten = hook.rewrite(command) if hook else None
        except HookError as error:
            output.write(str(error).encode(errors="replace"))
            seen = self._observe(call, output, self._profile.reply(output), None)
            return replace(seen, fault=error.fault, rewritten=command)
        env = {**setup.env, **hook.env} if hook and rewritten else setup.env
        script = setup.prelude + (rewritten or command)
        status = run_shell(script, output, cwd=setup.cwd, env=env, timeout=timeout)
        shown = self._profile.command(output, status, rewritten or command)
        return replace(self._observe(call, output, shown, status), rewritten=rewritten)

    def _read(self, call: ToolCall, output: Capture, timeout: float) -> Observation:
        path = self._setup.cwd / call.arguments["file_path"]
        offset, limit = call.arguments.get("offset", 1), call.arguments.get("limit")
        status = read_lines(path, output, offset=offset, limit=limit, timeout=timeout)
        return self._observe(call, output, self._profile.file(output, limit), status)

    def _mcp(self, call: ToolCall, output: Capture, timeout: float) -> Observation:
        lookup, reply = self._catalogue.call(call, timeout)
        output.write(self._profile.content(reply).encode(errors="replace"))
        status = None if reply.fault else int(reply.is_error)
        seen = self._observe(call, output, self._profile.reply(output), status)
        return replace(seen, lookup=lookup, fault=reply.fault, empty=not reply.text.strip())

    def _observe(
        self, call: ToolCall, output: Capture, shown: ShownOutput, status: int | None
    ) -> Observation:
        tokenizer = self._setup.tokenizer
        raw_tokens, extrapolated = output.count(tokenizer)
        start = output.head(MIB)
        overflows = shown.text is None and output.size > MIB
        return Observation(
            call=call,
            text=start if shown.text is None else shown.text,
            overflow=(lambda: _everything(output)) if overflows else None,
            call_tokens=tokenizer.count(call.written()),
            seen_tokens=raw_tokens if shown.text is None else tokenizer.count(shown.text),
            raw_tokens=raw_tokens,
            raw_extrapolated=extrapolated,
            cut=shown.cut,
            empty=output.size <= MIB and not start.strip(),
            exit_code=status,
            fault="timeout" if status is None else None,
        )


def _everything(output: Capture) -> Iterator[str]:
    return chain(output.pieces(), [f"\n{output.tail()}"] if output.size > KEPT_BYTES else [])
