"""Running the user's command, unchanged, with its model clients pointed at the gateway."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tare.errors import InputError, TareError
from tare.terminal import clear_progress

BASE_VARIABLES = {
    "https://api.anthropic.com/v1": (
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_URL",
        "ANTHROPIC_API_BASE",
    ),
    "https://api.openai.com/v1": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "https://generativelanguage.googleapis.com/v1beta": (
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_API_BASE",
    ),
}
"""By provider: its own SDK's variable, then those that LangChain and LiteLLM prefer to it."""
_KEYS = (
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
)
_DUMMY = "tare-replay-needs-no-key"
_FROM_THE_KEYBOARD = signal.SIGINT, signal.SIGQUIT
_PASSED_ON = *_FROM_THE_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2


def run_command(
    command: Sequence[str], url: str, *, dummy_keys: bool = False, stdout_to_stderr: bool = False
) -> int:
    """It keeps the terminal. Gives its status as a shell would: 128 and a signal that ended it."""
    env = _environment(url, dummy_keys)
    clear_progress()
    with _signals_passed_on() as children:
        try:
            stdout = 2 if stdout_to_stderr else None
            children.append(subprocess.Popen(command, env=env, stdout=stdout, close_fds=False))
        except OSError as error:
            raise InputError(
                f"cannot run {command[0]!r}: {error.strerror}; "
                "after `--`, give a program and its arguments, without quotes around the whole"
            ) from None
        status = children[0].wait()
    return status if status >= 0 else 128 - status


def no_request_error(command: Sequence[str]) -> TareError:
    return TareError(
        f"{command[0]} made no request to a model through tare. Most likely a base URL is fixed "
        "in its code or settings: let it read ANTHROPIC_BASE_URL, OPENAI_BASE_URL or "
        "GOOGLE_GEMINI_BASE_URL"
    )


def _environment(url: str, dummy_keys: bool) -> dict[str, str]:
    env = dict(os.environ)
    # The path tells the gateway which variable a client read, and so where it meant to go.
    env |= {name: f"{url}/{name}" for names in BASE_VARIABLES.values() for name in names}
    # Or the SDKs would send a loopback request, key and all, to HTTP_PROXY.
    spellings = "no_proxy", "NO_PROXY"
    direct = [x.strip() for name in spellings for x in env.get(name, "").split(",") if x.strip()]
    hosts = "*" if "*" in direct else ",".join(dict.fromkeys([*direct, "127.0.0.1"]))
    env |= dict.fromkeys(spellings, hosts)
    if dummy_keys:
        env.pop("ANTHROPIC_AUTH_TOKEN", None)
        env |= dict.fromkeys(_KEYS, _DUMMY)
        env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"  # its traces go to a fixed address
    return env


@contextmanager
def _signals_passed_on() -> Iterator[list[subprocess.Popen[bytes]]]:
    children: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, frame: object) -> None:
        if not children:
            raise KeyboardInterrupt
        if not (number in _FROM_THE_KEYBOARD and _has_the_terminal()):  # else it has had it
            children[0].send_signal(number)

    with ExitStack() as stack:
        for number in _PASSED_ON if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, pass_on))
        yield children


def _has_the_terminal() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
