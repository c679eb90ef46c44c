"""Giving both arms an equally warm cache.

Whichever arm ran first would pay to cache the agent's fixed prompt for the other. So tare caches
each arm's own before its run, and that small cost goes to the trial and to neither arm.
"""

import math
import time
from collections.abc import Mapping
from contextlib import suppress

import httpx2

from tare.gateway import ModelRequest
from tare.gateway.relay import CappedRelay
from tare.provider import ANTHROPIC_VERSION, TIMEOUT_SECONDS
from tare.trial.runner.arms import Arm

_WARM_SECONDS = 240
"""An entry lives five minutes, and the agent needs some of that to start."""


class Warmer:
    """Caches an arm's fixed prompt at the provider, if it may have gone cold."""

    def __init__(self, relay: CappedRelay, first_requests: Mapping[str, ModelRequest]) -> None:
        self._relay, self._first_requests = relay, first_requests
        self._last_used: dict[str, float] = {}

    def before(self, arm: Arm) -> None:
        now = time.monotonic()
        is_cold = now - self._last_used.get(arm.name, -math.inf) > _WARM_SECONDS
        self._last_used[arm.name] = now
        if is_cold and arm.agent.shares_cache:
            self._send(self._first_requests[arm.name])

    def _send(self, request: ModelRequest) -> None:
        body = request.json | {"messages": [{"role": "user", "content": "Say OK."}]}
        # The output limit may not be below a fixed budget for thinking.
        body["max_tokens"] = 1 + (request.json.get("thinking") or {}).get("budget_tokens", 0)
        # If the provider is at fault, the run that follows finds that out.
        with self._relay.run() as run, suppress(httpx2.HTTPError):
            headers = ANTHROPIC_VERSION | {"x-api-key": run.key}
            if request.betas:
                headers["anthropic-beta"] = ",".join(request.betas)
            url = f"{self._relay.url}/v1/messages"
            httpx2.post(url, json=body, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False)
