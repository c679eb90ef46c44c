from tare.gateway.apis.anthropic import read_prompt
from tare.hosts.claude_code_cli import wire


def test_a_result_is_what_came_since_the_model_wrote_and_reminders_are_no_part_of_its_text():
    def returned(content, **fields):
        return {"role": "user", "content": [{"type": "tool_result", "content": content, **fields}]}

    parts = [{"type": "text", "text": "new"}, {"type": "image", "source": {}}]
    messages = [
        returned("old"),
        {"role": "assistant", "content": []},
        returned(parts, is_error=True),
        {"role": "system", "content": "a reminder"},
    ]
    assert wire.result(read_prompt({"messages": messages})) == ("new", True, "new\na reminder")
