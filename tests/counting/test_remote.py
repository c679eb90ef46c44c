import pytest

from tare.counting import remote, tokenizer
from tare.gateway.apis import as_json
from tare.provider import ProviderError
from tests.upstream import as_provider, error


@pytest.fixture
def upstream(monkeypatch):
    """It counts words, plus a frame."""
    with as_provider(monkeypatch) as upstream:
        yield upstream


def test_it_says_that_text_leaves_the_machine_and_is_labelled_provider(upstream, capsys):
    counter = tokenizer("provider")
    assert f"off this machine to {upstream.url}" in capsys.readouterr().err
    assert (counter.name, counter.source) == ("provider", "provider")
    assert upstream.headers[0]["anthropic-version"] == "2023-06-01"


def test_no_other_tokenizer_calls_out(upstream):
    assert tokenizer().count("one") == tokenizer("bytes/4").count("one") == 1
    assert upstream.requests == []


def test_the_frame_is_taken_out_and_no_blank_message_is_sent(upstream):
    texts = ["one two three", "", " \n", "cut \ud83d"]
    assert list(map(tokenizer("provider").count, texts)) == [3, 0, 0, 2]


def test_a_text_is_sent_once_and_for_the_named_model(upstream):
    counter = tokenizer("provider:claude-haiku-4-5")
    assert counter.count("one two") == counter.count("one two") == 2
    assert counter.name == "provider:claude-haiku-4-5"
    assert upstream.requests[1:] == [
        {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": "one two"}]}
    ]


def test_a_long_text_goes_in_pieces(upstream, monkeypatch):
    monkeypatch.setattr(remote, "MAX_CHARACTERS", 8)
    assert tokenizer("provider").count("one two six ten a") == 5
    assert len(upstream.requests) == 4


def test_a_wrong_key_fails_before_any_text_is_sent_and_is_not_shown(upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-wrong-dummy")
    with pytest.raises(ProviderError, match=r"401 .* \[key\]; check ANTHROPIC_API_KEY"):
        tokenizer("provider")
    assert len(upstream.requests) == 1


def test_a_passing_fault_is_retried(upstream):
    counter = tokenizer("provider")
    upstream.script = [error(429, "rate_limit_error", retry_after="0"), error(529, "overloaded")]
    assert counter.count("one two") == 2


def test_a_server_that_does_not_count_is_an_error_and_no_zero(upstream):
    upstream.script = [lambda request: as_json({})] * 4
    with pytest.raises(ProviderError, match="holds no input_tokens"):
        tokenizer("provider")
