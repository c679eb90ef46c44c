"""Nothing here opens a connection."""

import time
from email.utils import formatdate

import pytest

from tare.errors import InputError
from tare.provider import Provider, ProviderError, find_provider

LOCAL = "http://127.0.0.1:9"


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/messages", " "])
def test_an_endpoint_is_read_as_people_type_it(ending):
    assert find_provider(LOCAL + ending) == Provider(LOCAL, "")


def test_the_flag_wins_over_the_variable_and_the_key_is_trimmed_and_unprinted(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{LOCAL}/other")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-dummy\r\n")
    assert find_provider().url == f"{LOCAL}/other"
    assert find_provider(LOCAL) == Provider(LOCAL, "sk-dummy")
    assert "sk-dummy" not in repr(find_provider(LOCAL))


@pytest.mark.parametrize(
    ("endpoint", "key", "cause"),
    [
        (None, "", "set ANTHROPIC_API_KEY"),
        ("localhost:8080", "", "must be an address"),
        ("http://127.0.0.1:port", "", "must be an address"),
        ("http://127.0.0.1:99999", "", "must be an address"),
        ("http://me:secret@127.0.0.1", "", "no password or query"),
        (f"{LOCAL}?key=secret", "", "no password or query"),
        ("http://models.invalid", "secret", "unencrypted"),
        (LOCAL, "secret…", "a character that no key has"),
    ],
)
def test_a_faulty_setting_is_refused_without_showing_a_secret(monkeypatch, endpoint, key, cause):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    with pytest.raises(InputError, match=cause) as refusal:
        find_provider(endpoint)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("status", "retry_after", "waits"),
    [
        (401, None, []),
        (400, None, []),
        (529, None, [1, 2, 4]),
        (0, None, [1, 2, 4]),
        (429, 25, [25, 25]),
        (429, 3600, []),
    ],
)
def test_only_passing_faults_are_retried_and_not_for_long(status, retry_after, waits):
    made = []
    while (seconds := ProviderError("", status, retry_after).next_wait(made)) is not None:
        made.append(seconds)
    assert made == waits


def test_retry_after_may_be_a_date():
    headers = {"retry-after": formatdate(time.time() + 1000, usegmt=True)}
    error = Provider(LOCAL, "").refused(429, b"", headers)
    assert error.retry_after == pytest.approx(1000, abs=100)


def test_a_key_is_hidden_even_where_a_long_page_is_cut():
    page = b"x" * 290 + b"sk-dummy-0123456789"
    assert str(Provider(LOCAL, "sk-dummy-0123456789").refused(502, page, {})).endswith("x[key]")
