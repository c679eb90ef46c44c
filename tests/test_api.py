import inspect
from typing import Any

import pytest

from tare import api


def test_frameworks_returns_a_result_and_writes_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = api.frameworks(only=["bare"], N=2, K=3, T=2, trials=1)
    assert [(row.framework, row.status) for row in result.results] == [("bare", "ok")]
    assert "bare (floor)" in api.report(result)
    assert list(tmp_path.iterdir()) == []


def test_tokens_returns_the_arms_that_it_wrote(tmp_path):
    scenario = '[[scenario]]\nid = "log"\nask = "What is the last commit?"\nrun = "git log -1"\n'
    (tmp_path / "s.toml").write_text(scenario)
    arms = api.tokens(sample=True, scenarios=f"{tmp_path}/s.toml", savers=["rtk"], out=tmp_path)
    assert arms == [api.load(tmp_path / name) for name in ("baseline.json", "stack.json")]
    assert api.report(*arms) == (tmp_path / "token-savings.md").read_text()


def test_bad_input_raises_one_kind_of_error(tmp_path):
    with pytest.raises(api.InputError, match="unknown mode 'C'"):
        api.frameworks(modes=["C"])
    with pytest.raises(api.InputError, match=tmp_path.name):
        api.audit([tmp_path])


@pytest.mark.parametrize("name", [name for name in api.__all__ if name.islower()])
def test_every_option_has_a_name_and_a_type(name):
    for option in inspect.signature(getattr(api, name)).parameters.values():
        assert option.kind is not option.VAR_KEYWORD
        assert option.annotation not in (option.empty, Any)
