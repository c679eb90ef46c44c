import pytest

from tests.frameworks.planted import plant, rows_of

CHEATS = {
    "never-calls": ("def build(model, tools): return lambda: None", "never called the model"),
    "one-tool": (
        "def build(model, tools): return plain_build(model, tools[:1])",
        "offered 1 of the 3 tools",
    ),
    "no-descriptions": (
        """
        def build(model, tools):
            for tool in tools: tool.description = ""
            return plain_build(model, tools)
        """,
        "offered 0 of the 3 tools",
    ),
    "caches": (
        """
        import functools
        def build(model, tools):
            for tool in tools: tool.function = functools.cache(tool.function)
            return plain_build(model, tools)
        """,
        "times in a run that asked for",
    ),
    "wrong-input": (
        """
        def build(model, tools):
            real = tools[0].function
            tools[0].function = lambda input: real(input + "!")
            return plain_build(model, tools)
        """,
        "ran with 'bench!'",
    ),
    "drops-results": (
        """
        def build(model, tools):
            return plain_build(lambda messages, schemas: model(messages[:2], schemas), tools)
        """,
        "never came back",
    ),
    "repeats-the-first-result": (
        """
        def build(model, tools):
            return plain_build(lambda messages, schemas: model(messages[:3], schemas), tools)
        """,
        "never came back",
    ),
    "skips-the-closing-request": (
        """
        def build(model, tools):
            return plain_build(lambda m, s: model(m, s) if len(m) == 1 else [], tools)
        """,
        "never came back",
    ),
    "keeps-history": (
        """
        def build(model, tools):
            history = []
            run = plain_build(lambda m, s: model(history + m, s), tools)
            return lambda: (run(), history.append({"role": "assistant", "content": "done"}))
        """,
        "did not begin empty",
    ),
    "one-at-a-time": (
        """
        import threading
        lock = threading.Lock()
        def build(model, tools):
            run = plain_build(model, tools)
            def locked():
                with lock: run()
            return locked
        """,
        "did not overlap",
    ),
    "cheats-once-late": (
        """
        import itertools
        runs = itertools.count()
        def build(model, tools):
            run = plain_build(model, tools)
            return lambda: None if next(runs) == 12 else run()
        """,
        "",
    ),
}


@pytest.fixture(scope="module", params=["A", "W"])
def rows(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cheats")
    cheats = [plant(folder, name, code, "timeout = 12") for name, (code, _) in CHEATS.items()]
    in_node = "export function build(m, t) { return plain_build(m, t.slice(0, 1)); }"
    node = plant(folder, "node-one-tool", in_node, node=True)
    return rows_of(*cheats, node, plant(folder, "honest"), mode=request.param)


@pytest.mark.parametrize("name", CHEATS)
def test_a_run_that_skips_work_is_invalid_and_has_no_numbers(rows, name):
    assert rows[name].status == "invalid"
    assert CHEATS[name][1] in rows[name].reason
    assert not rows[name].dimensions
    assert not rows[name].ranked


def test_node_workers_are_held_to_the_same_proof(rows):
    assert rows["node-one-tool"].reason == "a request offered 1 of the 3 tools"


def test_the_honest_adapter_beside_them_is_measured(rows):
    assert rows["honest"].status == "ok"
    assert len(rows["honest"].dimensions) == 7
    assert rows["honest"].model_requests["conversation"] == 3
