"""Finding what a recording must not hold: keys, and whatever `--redact` matches.

A replay masks each request in the same way before it compares it, so a masked recording replays.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tare.errors import InputError
from tare.gateway.recording.rows import FingerprintRow
from tare.gateway.routes import DUMMY_KEY
from tare.provider import SHORTEST_KEY

KEY, REDACTED = "[key]", "[redacted]"

_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,14}|[A-Z]{1,15}|\d{1,15}")
"""Such as the dummy key `anything`. Masking it would change what the model said."""
_PLACEHOLDERS = re.compile(f"{re.escape(KEY)}|{re.escape(REDACTED)}")

_SECRET_VARIABLE = re.compile(
    r"(?i)(API_?KEY|(^|(?<!MODEL)(?<!CACHE)_)(KEY|PAT)|TOKEN|SECRET|PASSW(OR)?D)S?(_\d+)?$"
)
_SECRET_HEADER = re.compile(r"(?i).*(api.?key|subscription-key|authorization|token|secret)|key")
_SECRET_FIELD = re.compile(
    r"(?i)(api.?key|authorization|password|(secret|private|access).?key|-(key|token|secret)"
    r"|(authorization|auth|access|refresh|bearer|api|session)_?token|client_?secret)\\*$"
)
_SECRET_PARAMETER = re.compile(r"(?i)[?&](api.?key|key|(access_|auth_)?token|sig)$")
_LONGEST_NAME = 32
"""How many characters before a value are searched for a name that marks it as a secret."""
# Each begins with a fixed character, which keeps a search of a long request quick.
_FIELD_VALUE = re.compile(r'":\s*(\\*)"(?:Bearer |Basic )?([^"\\\s]{8,})\\*"')
_PARAMETER_VALUE = re.compile(r"=([\w.~%-]{16,})")
_BEARER = re.compile(r"Bearer ([\w.~+/=-]{16,})")
_URL_PASSWORD = re.compile(r'://[^/:@\s"]*:([^/@\s"]+)@')
_LOOKS_RANDOM = re.compile(r"(?=.*\d).{16,}")
"""Inside a prompt or a file, an example such as YOUR_API_KEY is more common than a real key."""
_SYNTAX = re.compile(r"\\[A-Za-z]|\[(?:\\.|[^\]])*\]|\{[\d,]*\}|\(\?\w*[:)]|(?<!\\)[|()*+?^$]")


class Span(NamedTuple):
    """A stretch of text to mask, and what is written in its place."""

    start: int
    end: int
    placeholder: str


class Mask:
    """Finds secrets in text. It learns keys as the run goes, and masks each from then on."""

    def __init__(
        self, patterns: Iterable[str] = (), fingerprints: Iterable[FingerprintRow] = ()
    ) -> None:
        self.keys: set[str] = set()
        self._patterns = [_compiled(pattern) for pattern in patterns]
        self._withheld = {x for x in self._patterns if _spells_out_a_match(x)}
        self._salt = secrets.token_hex(8)
        self._fingerprints: dict[tuple[str, int, str], set[str]] = {}
        self.new_fingerprints: list[FingerprintRow] = []
        """The fingerprints that are still to be written to the recording."""
        for row in fingerprints:
            self._fingerprints.setdefault((row.first, row.length, row.salt), set()).add(row.digest)

    @classmethod
    def of_environment(
        cls, patterns: Iterable[str] = (), fingerprints: Iterable[FingerprintRow] = ()
    ) -> "Mask":
        """A mask that knows the keys in this process's variables, and a replay's dummy key."""
        mask = cls(patterns, fingerprints)
        mask.add_keys([DUMMY_KEY, *_keys_in(os.environ)])
        return mask

    @property
    def saved_patterns(self) -> list[str]:
        """The patterns that may be saved. One that spells out its secret leaves only
        fingerprints.
        """
        return [x.pattern for x in self._patterns if x not in self._withheld]

    @property
    def redacts(self) -> bool:
        return bool(self._patterns or self._fingerprints)

    def add_keys(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self.keys and len(key) >= SHORTEST_KEY and not _PLAIN_WORD.fullmatch(key):
                in_json = json.dumps(key)[1:-1]
                self.keys |= {key, in_json, in_json.replace("/", r"\/")}

    def learn_from_headers(self, headers: Iterable[tuple[str, str]]) -> list[str]:
        """Learn the keys among a request's headers and query parameters, and return them."""
        sent = [x.rpartition(" ")[2] for name, x in headers if _SECRET_HEADER.fullmatch(name)]
        self.add_keys(sent)
        return sent

    def learn_from_body(self, text: str) -> None:
        self.add_keys(x for x in _credentials_in(text) if not _PLACEHOLDERS.search(x))

    def without_keys(self, text: str) -> str:
        for key in sorted(self.keys, key=len, reverse=True):  # one may hold another
            text = text.replace(key, KEY)
        return text

    def spans(self, text: str, *, keys_only: bool = False) -> list[Span]:
        """What to mask in a text, in order. Matches that overlap become one."""
        found = [Span(at, at + len(key), KEY) for key in self.keys for at in _places(text, key)]
        if self.redacts and not keys_only:
            done = [x.span() for x in _PLACEHOLDERS.finditer(text)]
            found += [
                Span(start, end, REDACTED)
                for start, end in self._matches(text)
                if start < end and not any(first <= start and end <= last for first, last in done)
            ]
        merged: list[Span] = []
        for span in sorted(found):
            if merged and span.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
            else:
                merged.append(span)
        return merged

    def _matches(self, text: str) -> Iterator[tuple[int, int]]:
        for pattern in self._patterns:
            for match in pattern.finditer(text):
                if match[0] and pattern in self._withheld:
                    self._keep_fingerprint(match[0])
                yield match.span()
        for (first, length, salt), digests in self._fingerprints.items():
            for at in _places(text, first):
                if _digest(salt, text[at : at + length]) in digests:
                    yield at, at + length

    def _keep_fingerprint(self, text: str) -> None:
        digests = self._fingerprints.setdefault((text[0], len(text), self._salt), set())
        if (digest := _digest(self._salt, text)) not in digests:
            digests.add(digest)
            self.new_fingerprints.append(FingerprintRow(text[0], len(text), self._salt, digest))


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"--redact takes a regular expression, and one has a fault: {error}"
        ) from None
    if compiled.fullmatch(""):
        raise InputError("a pattern of --redact matches an empty text; write + in place of *")
    return compiled


def _spells_out_a_match(pattern: re.Pattern[str]) -> bool:
    """Whether a pattern holds its own secret, as `Jane Doe` does and `ACME-[0-9]+` does not."""
    runs = _SYNTAX.split(pattern.pattern)
    return any(pattern.search(re.sub(r"\\(.)", r"\1", run)) for run in runs)


def _digest(salt: str, text: str) -> str:
    return hashlib.blake2b(f"{salt}{text}".encode(errors="replace"), digest_size=8).hexdigest()


def _places(text: str, part: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def _keys_in(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        # Not `Path.exists`, which raises for a token that is too long to be a file's name.
        if _SECRET_VARIABLE.search(name) and not os.path.exists(value):  # noqa: PTH110
            yield value.strip()
        yield from _URL_PASSWORD.findall(value)


def _credentials_in(text: str) -> Iterator[str]:
    def is_named(match: re.Match[str], name: re.Pattern[str]) -> bool:
        return bool(name.search(text[max(0, match.start() - _LONGEST_NAME) : match.start()]))

    for match in _FIELD_VALUE.finditer(text):
        is_in_prose = bool(match[1])
        if (not is_in_prose or _LOOKS_RANDOM.match(match[2])) and is_named(match, _SECRET_FIELD):
            yield match[2]
    yield from (x[1] for x in _PARAMETER_VALUE.finditer(text) if is_named(x, _SECRET_PARAMETER))
    yield from filter(_LOOKS_RANDOM.match, _BEARER.findall(text))
    yield from _URL_PASSWORD.findall(text)
