"""The provider's own count, from Anthropic's `count_tokens`. Text leaves the machine."""

import hashlib
import time
import weakref

import httpx2

from tare.counting.offline import utf8
from tare.errors import InputError
from tare.provider import ProviderError, find_provider
from tare.terminal import progress, warn

MODEL = "claude-sonnet-5-5"
MAX_CHARACTERS = 1_000_000
"""The most text in one request. Escaped as JSON, that is well inside the API's 32 MB."""
_PROBE = "a"
"""A text of one token, which shows how many tokens the provider adds around every message."""


class ProviderCount:
    """A tokenizer that asks the provider, once for each distinct text."""

    source = "provider"

    def __init__(self, model: str = MODEL) -> None:
        if not model:
            raise InputError(f"name a model, as in provider:{MODEL}")
        self.name = "provider" if model == MODEL else f"provider:{model}"
        self._model = model
        self._provider = find_provider()
        self._client = httpx2.Client(**self._provider.client_options())
        weakref.finalize(self, self._client.close)
        self._counts: dict[bytes, int] = {}
        warn(
            "the provider tokenizer sends every text that it counts, file contents and command "
            f"output included, off this machine to {self._provider.url}"
        )
        self._frame = self._message(_PROBE) - 1

    def count(self, text: str) -> int:
        starts = range(0, len(text), MAX_CHARACTERS)
        return sum(self._piece(text[start : start + MAX_CHARACTERS]) for start in starts)

    def _piece(self, text: str) -> int:
        if text.isspace():  # the API refuses a blank message
            return self._piece(text + _PROBE) - 1
        data = utf8(text)
        digest = hashlib.sha256(data).digest()
        if digest not in self._counts:
            self._counts[digest] = self._message(data.decode()) - self._frame
        return self._counts[digest]

    def _message(self, text: str) -> int:
        waits: list[float] = []
        while True:
            try:
                return self._ask(text)
            except ProviderError as error:
                seconds = error.next_wait(waits)
                if seconds is None:
                    raise
                progress(f"trying again in {seconds:g} s: {error}")
                time.sleep(seconds)
                waits.append(seconds)

    def _ask(self, text: str) -> int:
        body = {"model": self._model, "messages": [{"role": "user", "content": text}]}
        try:
            response = self._client.post("/v1/messages/count_tokens", json=body)
        except httpx2.HTTPError as error:
            raise self._provider.broken(error) from None
        if response.status_code != 200:
            raise self._provider.refused(response.status_code, response.content, response.headers)
        try:
            return int(response.json()["input_tokens"])
        except (ValueError, KeyError, TypeError):
            raise self._provider.broken("it holds no input_tokens") from None
