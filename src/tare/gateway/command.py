"""Running the user's command, unchanged, with its model clients pointed at the gateway."""

import os
from collections.abc import Mapping, Sequence

from tare.errors import InputError, TareError
from tare.gateway.routes import BASE_VARIABLES, DUMMY_KEY, TOKENS, key_variables, variables_in_use
from tare.processes.foreground import ForegroundExit, run_in_foreground
from tare.terminal import clear_progress


def run_command(
    command: Sequence[str],
    url: str,
    *,
    routes: Mapping[str, str] | None = None,
    dummy_keys: bool = False,
    stdout_to_stderr: bool = False,
    interruptible: bool = False,
    variables: Mapping[str, str] | None = None,
) -> ForegroundExit:
    """Run `command` with every provider's address set to the gateway's `url`.

    `routes` comes from `find_routes`. For `interruptible`, see `run_in_foreground`.
    """
    env = {**_environment(url, routes or {}, dummy_keys), **(variables or {})}
    clear_progress()
    try:
        stdout = 2 if stdout_to_stderr else None
        return run_in_foreground(command, env, f"{url}/", stdout, interruptible=interruptible)
    except OSError as error:
        raise InputError(
            f"cannot run {command[0]!r}: {error.strerror}; "
            "after `--`, give a program and its arguments, without quotes around the whole"
        ) from None


def no_request_error(command: Sequence[str]) -> TareError:
    return TareError(
        f"{command[0]} made no request to a model through tare. Most likely a base URL is fixed "
        "in its code or settings: let it read ANTHROPIC_BASE_URL, OPENAI_BASE_URL or "
        "GOOGLE_GEMINI_BASE_URL, or name its own variable with --route"
    )


def _environment(url: str, routes: Mapping[str, str], dummy_keys: bool) -> dict[str, str]:
    env = dict(os.environ)
    # The path tells the gateway which variable a client read, and so where it meant to go.
    usual = [name for names in BASE_VARIABLES.values() for name in names]
    endings = dict.fromkeys([*usual, *(variables_in_use() if dummy_keys else ())], "") | {**routes}
    env |= {name: f"{url}/{name.upper()}{ending}" for name, ending in endings.items()}
    # Or the SDKs would send a loopback request, key and all, to HTTP_PROXY.
    spellings = "no_proxy", "NO_PROXY"
    direct = [x.strip() for name in spellings for x in env.get(name, "").split(",") if x.strip()]
    hosts = "*" if "*" in direct else ",".join(dict.fromkeys([*direct, "127.0.0.1"]))
    env |= dict.fromkeys(spellings, hosts)
    if dummy_keys:
        env = {name: value for name, value in env.items() if name not in TOKENS}
        env |= dict.fromkeys(key_variables(routes), DUMMY_KEY)  # and a .env file does not win
        env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"  # its traces go to a fixed address
    return env
