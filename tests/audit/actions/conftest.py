import pytest

from tare.audit.run import audit
from tests.audit.rows import write


@pytest.fixture
def run(tmp_path):
    def run(*lines, **options):
        return audit([write(tmp_path / "a.jsonl", *lines)], replay=False, **options)

    return run
