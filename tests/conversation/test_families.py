import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.conversation.families import classify


@pytest.mark.parametrize(
    ("command", "family"),
    [
        ("git diff HEAD~1 -- a.py", "git diff"),
        ("git -C 'my repo' --no-pager log", "git log"),
        ("git my-alias", "git"),
        ("cd app && KEY='a b' timeout 60 uv run pytest -q 2>&1 | tail -5", "pytest"),
        ("/opt/venv/bin/python3.12 -m pytest", "pytest"),
        ("python -m private_module", "other command"),
        ("python deploy_client.py", "python"),
        ("./deploy_client.sh", "other command"),
        ("npm run private-script", "npm run"),
        ("make private-target", "make"),
        ("rtk git status", "git status"),
        ("git status; git diff", "several commands"),
        ("git commit -m 'a; ls && b'", "git commit"),
        ('git commit -m "$(cat <<EOF\nls\nEOF\n)"', "git commit"),
        ("python - <<'END'\nls\nEND", "python"),
        ("cat > a <<END\nls\nEND\npytest", "several commands"),
        ("# it's a listing\nls \\\n  -la", "ls"),
        ("for f in *.py; do wc -l $f; done", "wc"),
        ("", "other command"),
    ],
)
def test_family(command, family):
    assert classify(command)[0] == family


WORDS = ["hunter2", "./hunter2", "git", "npm", "run", "python", "-m", "X=hunter2", *"|;'\"(\n"]


@given(st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_no_unlisted_word_reaches_a_family(command):
    assert "hunter2" not in classify(command)[0]
