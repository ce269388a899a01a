"""Faults that the real host cannot be made to show, played by a small stand-in."""

import contextlib
import json
import sys

import pytest

from bridge.model.adapter import HostContext, Prompt, SessionSpec
from bridge.model.errors import HostError, Problem
from bridge.model.events import Message, Notice, TurnEnded
from bridge_adapters.claude import HOST
from tests.support.adapter_rig import RecordingLink
from tests.support.waiting import until

PROGRAM = """
import json, os, sys

def send(**frame):
    print(json.dumps(frame), flush=True)

answers = {
    "initialize": {"hooks_applied": True, "hook_on_failure_supported": True},
    "get_settings": {"effective": json.loads(sys.argv[sys.argv.index("--settings") + 1])},
} | json.loads(os.environ["ANSWERS"])
for frame in map(json.loads, sys.stdin):
    if frame["type"] == "control_request":
        response = {"subtype": "success", "request_id": frame["request_id"]}
        send(type="control_response", response=response | {"response": answers[frame["request"]["subtype"]]})
    elif frame["type"] == "user" and frame["message"]["content"][0]["text"] == "Ask without an id.":
        send(type="control_request", id="r", request={"subtype": "can_use_tool"})
    elif frame["type"] == "user":
        print("not JSON")
        send(type="new")
        send(type="assistant", message=7)
        send(type="control_request", request_id="r", request={"subtype": "new_kind"})
    else:
        send(type="assistant", message={"content": [{"type": "text", "text": frame["response"]["subtype"]}]})
        send(type="result", user_message_uuids=7, model_usage_since_last_result={})
        os._exit(3)
"""


@contextlib.asynccontextmanager
async def faulty_session(folder, link, **answers):
    program = folder / "claude"
    program.write_text(f"#!{sys.executable}\n{PROGRAM}")
    program.chmod(0o755)
    adapter = HOST.adapter(HostContext(str(program), {"HOME": str(folder), "ANSWERS": json.dumps(answers)}, folder))
    try:
        yield await adapter.open(SessionSpec("id", folder, None, ""), link)
    finally:
        await adapter.close()


@pytest.mark.parametrize(
    "answers",
    [{"initialize": {"hooks_applied": True}}, {"get_settings": {"effective": {"env": {"CLAUDE_CODE_SIMPLE": "1"}}}}],
)
async def test_no_session_opens_without_proof_of_the_gate(tmp_path, answers):
    with pytest.raises(HostError) as raised:
        await faulty_session(tmp_path, RecordingLink(), **answers).__aenter__()
    assert raised.value.problem == Problem.GATE_NOT_LOADED


async def test_unknown_frames_are_passed_over_and_unknown_requests_refused(tmp_path, caplog):
    link = RecordingLink()
    async with faulty_session(tmp_path, link) as session:
        await session.prompt(Prompt("Go."))
        await until(lambda: link.lost_because)
    assert [message.text for message in link.of(Message)] == ["error"]
    assert link.of(TurnEnded) == []
    [notice] = link.of(Notice)
    assert "does not know (new_kind)" in notice.text
    assert "Traceback" not in caplog.text
    assert "exited with 3" in link.lost_because


async def test_a_request_that_cannot_be_answered_ends_the_session(tmp_path):
    link = RecordingLink()
    async with faulty_session(tmp_path, link) as session:
        await session.prompt(Prompt("Ask without an id."))
        await until(lambda: link.lost_because)
    assert "`request_id`: Field required" in link.lost_because
