"""The real model provider: where it is, its key, and what its errors mean."""

import os
import time
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from tare.errors import InputError, TareError

DEFAULT_URL = "https://api.anthropic.com"
KEY_VARIABLE = "ANTHROPIC_API_KEY"
URL_VARIABLE = "ANTHROPIC_BASE_URL"
RETRIES = 3
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 60.0
"""For one request, over all its attempts. Rate limits are counted by the minute."""
TIMEOUT_SECONDS = 60.0

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_REMEDIES = {
    401: f"check {KEY_VARIABLE}",
    402: "check the account's billing",
    403: "the key may not use this model",
    404: "check the model's name and the endpoint",
    429: "the account is at a rate limit or its spend limit",
    529: "try again later",
}


class ProviderError(TareError):
    """A request that got no good reply. The message never holds the key."""

    def __init__(self, text: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.status = status
        """0 when the connection or the stream broke."""
        self.retry_after = retry_after

    def next_wait(self, waits: list[float]) -> float | None:
        """Seconds until the next attempt, given the earlier waits, or None to give up."""
        passes = self.status in (0, 408, 409, 429) or self.status >= 500
        seconds = self.retry_after
        if seconds is None:
            seconds = FIRST_WAIT_SECONDS * 2.0 ** len(waits)
        in_time = len(waits) < RETRIES and sum(waits) + seconds <= MAX_WAIT_SECONDS
        return seconds if passes and in_time else None


@dataclass(frozen=True)
class Provider:
    url: str
    """Without /v1."""
    key: str = field(repr=False)

    def client_options(self) -> dict[str, Any]:
        """For an httpx2 client, which follows no redirect, so the key goes nowhere else."""
        key = {"x-api-key": self.key} if self.key else {}
        return {
            "base_url": self.url,
            "headers": {"anthropic-version": "2023-06-01", **key},
            "timeout": TIMEOUT_SECONDS,
            "trust_env": httpx2.URL(self.url).host not in LOOPBACK,
        }

    def redact(self, text: str) -> str:
        # Local servers take keys such as "x", which are no secret and occur in any text.
        return text.replace(self.key, "[key]") if len(self.key) >= 8 else text

    def refused(self, response: httpx2.Response) -> ProviderError:
        """What a reply with an error status means."""
        status = response.status_code
        try:
            error = response.json()["error"]
            said = f"{error['type']}: {error['message']}"
        except (ValueError, KeyError, TypeError):
            said = response.text
        retry_after = _seconds(response.headers.get("retry-after", ""))
        parts = [
            f"{self.url} answered {status} {' '.join(self.redact(said).split())[:300]}".rstrip(),
            f"it asks for a wait of {retry_after:.0f} s" if retry_after else "",
            _REMEDIES.get(status, ""),
        ]
        return ProviderError("; ".join(filter(None, parts)), status, retry_after)

    def broken(self, cause: object) -> ProviderError:
        said = self.redact(str(cause) or type(cause).__name__)[:300]
        return ProviderError(f"no whole reply came from {self.url}: {said}")


def find_provider(endpoint: str | None = None) -> Provider:
    """The provider at `endpoint`, else where the official SDKs would look, with the user's key."""
    text = (endpoint or os.environ.get(URL_VARIABLE) or DEFAULT_URL).strip()
    source = "--endpoint" if endpoint else URL_VARIABLE
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError(f"{source} must be an address such as {DEFAULT_URL}")
    if url.userinfo or url.query or url.fragment:
        raise InputError(
            f"{source} is written into results, so it may hold no password or query; "
            f"put the key in {KEY_VARIABLE}"
        )
    address = text.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and address == DEFAULT_URL:
        raise InputError(f"set {KEY_VARIABLE} to a key for {address}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} holds a character that no key has; copy it again")
    if key and url.scheme == "http" and url.host not in LOOPBACK:
        raise InputError(
            f"{address} would get the key unencrypted; use https, or unset {KEY_VARIABLE}"
        )
    return Provider(address, key)


def _seconds(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    try:
        return max(0.0, float(retry_after))
    except ValueError:
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
