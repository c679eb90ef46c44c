"""The real model provider: where it is, its key, and what its errors mean."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from tare.errors import InputError, TareError

Vendor = Literal["anthropic", "openai"]
DEFAULT_URL = "https://api.anthropic.com"
KEY_VARIABLE = "ANTHROPIC_API_KEY"


class _SdkDefaults(NamedTuple):
    """A vendor's address, and the variables in which its SDK looks for another and for the key."""

    url: str
    url_variable: str
    key_variable: str


_SDK_DEFAULTS: dict[Vendor, _SdkDefaults] = {
    "anthropic": _SdkDefaults(DEFAULT_URL, "ANTHROPIC_BASE_URL", KEY_VARIABLE),
    "openai": _SdkDefaults("https://api.openai.com", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
}
SHORTEST_KEY = 8
"""Local servers take keys such as "x", which are no secret and occur in any text."""
FAULTS_OF_A_REQUEST = 400, 413, 422
"""The statuses that blame the request. Other errors come from the key, or from the provider."""
_WORTH_A_RETRY = 0, 408, 409, 429
"""A broken connection, and the statuses below 500 that the vendors' SDKs retry."""
ANTHROPIC_VERSION = {"anthropic-version": "2023-06-01"}
RETRIES = 3
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 60.0
"""The most that one request waits over all its retries. Rate limits are counted by the minute."""
TIMEOUT_SECONDS = 60.0

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_REMEDIES = {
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
        is_temporary = self.status in _WORTH_A_RETRY or self.status >= 500
        seconds = self.retry_after
        if seconds is None:
            seconds = FIRST_WAIT_SECONDS * 2.0 ** len(waits)
        in_time = len(waits) < RETRIES and sum(waits) + seconds <= MAX_WAIT_SECONDS
        return seconds if is_temporary and in_time else None


@dataclass(frozen=True)
class Provider:
    """A model provider's address, and the user's key for it."""

    url: str
    """Its address, without /v1."""
    key: str = field(repr=False)
    vendor: Vendor = "anthropic"

    def key_headers(self) -> dict[str, str]:
        if not self.key:
            return {}
        is_bearer = self.vendor == "openai"
        return {"authorization": f"Bearer {self.key}"} if is_bearer else {"x-api-key": self.key}

    def proxy(self) -> str | None:
        return proxy_for(self.url)

    def client_options(self) -> dict[str, Any]:
        """The options for an httpx2 client. It follows no redirect, so the key goes
        nowhere else.
        """
        return {
            "base_url": self.url,
            "headers": ANTHROPIC_VERSION | self.key_headers(),
            "timeout": TIMEOUT_SECONDS,
            "trust_env": httpx2.URL(self.url).host not in LOOPBACK,
        }

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_KEY else text

    def refused(self, status: int, body: bytes, headers: Mapping[str, str]) -> ProviderError:
        """The error for a reply with an error status, with a remedy where one is known."""
        try:
            error = json.loads(body)["error"]
            said = f"{error['type']}: {error['message']}"
        except (ValueError, KeyError, TypeError):
            said = body.decode(errors="replace")
        retry_after = _seconds(headers.get("retry-after", ""))
        key_variable = _SDK_DEFAULTS[self.vendor].key_variable
        parts = [
            f"{self.url} answered {status} {' '.join(self.redact(said).split())[:300]}".rstrip(),
            f"it asks for a wait of {retry_after:.0f} s" if retry_after else "",
            f"check {key_variable}" if status == 401 else _REMEDIES.get(status, ""),
        ]
        return ProviderError("; ".join(filter(None, parts)), status, retry_after)

    def broken(self, cause: object) -> ProviderError:
        """The error for a reply that never came, or did not come whole."""
        said = self.redact(str(cause) or type(cause).__name__)[:300]
        return ProviderError(f"no whole reply came from {self.url}: {said}")


def find_provider(endpoint: str | None = None, *, vendor: Vendor = "anthropic") -> Provider:
    """The provider at `endpoint`, else where the official SDKs would look, with the user's key."""
    default, url_variable, key_variable = _SDK_DEFAULTS[vendor]
    text = (endpoint or os.environ.get(url_variable) or default).strip()
    source = "--endpoint" if endpoint else url_variable
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError(f"{source} must be an address such as {default}")
    if url.userinfo or url.query or url.fragment:
        raise InputError(
            f"{source} is written into results, so it may hold no password or query; "
            f"put the key in {key_variable}"
        )
    address = text.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
    key = os.environ.get(key_variable, "").strip()
    if not key and address == default:
        raise InputError(f"set {key_variable} to a key for {address}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{key_variable} holds a character that no key has; copy it again")
    if key and url.scheme == "http" and url.host not in LOOPBACK:
        raise InputError(
            f"{address} would get the key unencrypted; use https, or unset {key_variable}"
        )
    return Provider(address, key, vendor)


def proxy_for(address: str) -> str | None:
    """The user's HTTP proxy for this address, if any. This machine is always reached directly."""
    url, proxies = urlsplit(address), getproxies()
    if url.hostname in LOOPBACK or proxy_bypass(url.hostname or ""):
        return None
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def _seconds(retry_after: str) -> float | None:
    """Read a Retry-After header, which holds either seconds or a date."""
    try:
        return max(0.0, float(retry_after))
    except ValueError:
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
