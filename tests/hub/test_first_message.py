"""A first message is checked before a session is made for it."""

import pytest


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("/reveiw it", "There is no command /reveiw. Did you mean /review?"),
        ("\ufeff /plan /nope", "There is no command /nope."),
        ("/server:prompt", "There is no command /server:prompt."),
        ("/UNDO", "/UNDO works on a conversation"),
        *(
            (text, None)
            for text in ("/review", "/plan a task", "/help", "/tmp is full", "/src is empty", "a /nope", "")
        ),
    ],
)
async def test_its_command_is_judged_as_a_session_would_judge_it(api, workspace, text, refusal):
    (workspace / "src").mkdir()
    status, answer = await api.request("POST", "commands/check", {"host": "fake", "cwd": str(workspace), "text": text})
    assert status == (400 if refusal else 200), answer
    assert not refusal or refusal in answer["error"]["message"]
    assert (await api.ok("GET", "sessions"))["sessions"] == []
