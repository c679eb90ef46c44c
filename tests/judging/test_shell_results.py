import pytest

from tare.conversation import Kind, Part, source
from tare.judging.shell_results import exit_code_of


@pytest.mark.parametrize(
    ("wrapped", "status"),
    [
        ("{}", 0),
        ("Exit code 2\n{}", 2),
        ("Chunk ID: 1\nProcess exited with code 101\nOutput:\n{}", 101),
        ('Script completed\nOutput:\n\n{{"exit_code":1,"output":"{}"}}', 1),
        ("Script completed\nWall time 0.1 seconds\nOutput:\n\n{}", None),
    ],
)
def test_a_commands_status_is_read_where_the_host_states_it(wrapped, status):
    result = Part(source(Kind.SHELL), 0, wrapped.format("built"), None, "built")
    assert exit_code_of(result) == status
