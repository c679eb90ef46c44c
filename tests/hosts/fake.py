"""A host that runs nothing: each call gets a reply from a table."""

from contextlib import nullcontext

from tare.hosts import HookError, Observation, StandingCost

HANGS = object()
"""As a reply: the call reaches its time limit, at once."""


class FakeHost:
    """`replies` maps a command, or another tool's name, to a text or to (text, status).

    A function is asked anew on each call.
    """

    version, prompt_tokens = "", 0

    def __init__(self, replies):
        self.replies, self.ran = replies, []

    def open(self, setup):
        self.setup = setup
        return nullcontext(self)

    def standing(self):
        count = self.setup.tokenizer.count
        return tuple(
            StandingCost("instructions", x.saver, x.saver, count(x.text))
            for x in self.setup.instructions
        )

    def call(self, call, *, timeout=60, bypass=False):
        key, hook = call.arguments.get("command", call.tool), self.setup.hook
        try:
            rewritten = hook.rewrite(key) if hook and call.tool == "Bash" and not bypass else None
        except HookError as error:
            return self._seen(call, str(error), None, "timeout" if error.timed_out else "crash")
        self.ran.append(rewritten or key)
        reply = self.replies.get(self.ran[-1], ("not found", 127))
        reply = reply() if callable(reply) else reply
        if reply is HANGS:
            return self._seen(call, "", None, "timeout")
        return self._seen(call, *((reply, 0) if isinstance(reply, str) else reply))

    def _seen(self, call, text, status, fault=None):
        count = self.setup.tokenizer.count
        return Observation(
            call=call,
            text=text,
            call_tokens=count(call.written()),
            seen_tokens=count(text),
            raw_tokens=count(text),
            empty=not text.strip(),
            exit_code=status,
            fault=fault,
        )
