"""The most that a code graph or a sandbox could save."""

import pytest

from tare.audit.run import audit
from tests.judging.planted import declared, session

CODE = "def total(cart):\n    return sum(cart) * rate\n" + "# a remark\n" * 500
READ = "Read", {"file_path": "/shop/src/cart.py"}, CODE
EDIT = {"file_path": "/shop/src/cart.py", "content": "pass"}
PATCH = 'tools.apply_patch("*** Begin Patch\\n*** Update File: src/cart.py\\n@@\\n+pass\\n")'
CODE_OF_A_TOOL = """
from tare.savers import Driver

class Tool(Driver):
    def first(self, task):
        return []

def start(site):
    return Tool()
"""


def shell(command):
    return "Bash", {"command": command}, CODE


def then(tool, **arguments):
    return tool, arguments, ""


@pytest.mark.parametrize(
    ("steps", "graph", "sandbox"),
    [
        ([READ], 1, 1),
        ([READ, then("Write", **EDIT)], 0, 0),
        ([then("Write", **EDIT), READ], 1, 1),
        ([READ, then("Write", file_path="/shop/src/go_cart.py", content="pass")], 1, 1),
        ([shell("sed -n 1,600p ./src/cart.py"), then("exec", input=PATCH)], 0, 0),
        ([shell("cat src/cart.py src/tax.py"), then("Write", **EDIT)], 0.5, 0.5),
        ([shell("make && git status")], 0, 1),
        ([shell("make && grep -r rate .")], 1, 1),
        ([READ, then("Task", prompt="Check sum(cart) * rate")], 0, 1),
        ([READ, READ, then("Task", prompt="Check sum(cart) * rate")], 1, 1),
    ],
)
def test_the_bound_leaves_out_what_the_tool_could_not_replace(tmp_path, steps, graph, sandbox):
    folders = [tmp_path / role for role in ("graph", "sandbox")]
    for folder in folders:
        folder.mkdir()
        declared(folder, "saver", f'role = "{folder.name}"')
        (folder / "saver.py").write_text(CODE_OF_A_TOOL)
    result = audit([session(tmp_path, *steps)], savers=folders)
    for role, share in {"graph": graph, "sandbox": sandbox}.items():
        verdict, reach = result.verdicts[role], result.findings[role].reach
        assert reach > 5
        assert (verdict.likely, verdict.high) == pytest.approx((0, share * reach), abs=0.01)
