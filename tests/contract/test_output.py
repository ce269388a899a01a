"""What a host says reaches the client in the same shape."""

import base64

import pytest

from tests.support.images import PNG

pytestmark = pytest.mark.one_host


async def test_text_and_reasoning_stream_and_then_arrive_whole(start):
    session = await start("ask")
    text = "héllo 世界 🌉 in several pieces"
    # OpenCode 2 joins the deltas of each 100 ms.
    await session.turn([{"think": "Let me think.", "say": text, "gap_ms": 120}])
    deltas, [message] = session.of("text.delta"), session.of("message")[1:]
    assert len(deltas) > 1
    assert "".join(delta["text"] for delta in deltas) == message["text"] == text
    assert all(text[delta["offset"] :].startswith(delta["text"]) for delta in deltas)
    assert {delta["message"] for delta in deltas} == {message["id"]}
    assert "".join(delta["text"] for delta in session.of("reasoning.delta")) == "Let me think."
    assert [event["text"] for event in session.of("reasoning")] == ["Let me think."]


@pytest.mark.parametrize("mib", [1, pytest.param(20, marks=pytest.mark.release)])
async def test_a_message_of_mebibytes_arrives_whole(start, mib):
    session = await start("ask")
    await session.turn([{"say": "é🌉 " * 1000, "repeat": 150 * mib}])
    assert session.said() == ["é🌉 " * 150_000 * mib]


async def test_a_call_reports_its_output_and_whether_it_worked(start):
    session = await start("full")
    await session.turn([{"shell": "echo fine"}, {"shell": "echo broken; exit 3"}])
    assert [event["title"] for event in session.of("tool.started")] == ["echo fine", "echo broken; exit 3"]
    good, bad = session.of("tool.finished")
    assert (good["ok"], good["output"].strip()) == (True, "fine")
    assert (bad["ok"], "broken" in bad["output"]) == (False, True)


async def test_an_edit_reports_its_diff(start, workspace):
    path = workspace / "notes.txt"
    path.write_text("alpha\nbeta\n")
    session = await start("workspace")
    await session.turn([{"read": str(path)}, {"edit": str(path), "old": "beta", "new": "gamma"}])
    diff = session.of("tool.finished")[-1]["diff"]
    assert path.read_text() == "alpha\ngamma\n"
    assert diff.startswith("--- a/notes.txt\n+++ b/notes.txt\n")
    assert diff.endswith("-beta\n+gamma\n")


async def test_a_subagents_activity_is_under_its_parent(start):
    session = await start("ask")
    await session.turn([{"subagent": [{"shell": "echo inner"}, {"say": "child's words"}]}, {"say": "parent's words"}])
    parent = session.of("tool.started")[0]
    [inner] = [event for event in session.of("tool.started") if event["title"] == "echo inner"]
    assert (parent["agent"], inner["agent"]) == (None, parent["call"])
    spoken = {event["text"]: event["agent"] for event in session.of("message") if event["role"] == "assistant"}
    assert spoken == {"child's words": parent["call"], "parent's words": None}


async def test_todos_are_part_of_the_session(start, host):
    session = await start("read-only")
    wanted = [["Look", "completed"], ["Leap", "in_progress"]]
    await session.turn([{"todos": wanted}])
    todos = (await session.state())["todos"]
    assert [[each["text"], each["status"]] for each in todos] == wanted
    assert {each["priority"] for each in todos} == {"medium" if host.label == "opencode" else None}


async def test_usage_adds_up_over_turns_and_subagents(start, machine, host):
    session = await start("ask")
    await session.turn([{"say": "one"}])
    await session.turn([{"subagent": [{"say": "two"}]}])
    usage = (await session.state())["usage"]
    requests = len(machine.model.requests)
    assert (usage["input_tokens"], usage["output_tokens"]) == (100 * requests, 10 * requests)
    assert usage["cost"] is None if host == "codex" else usage["cost"] > 0
    assert 0 < usage["context_tokens"] < usage["context_window"]


@pytest.mark.release
async def test_a_listed_model_can_be_chosen(start, machine, host, shared_machine):
    models = (await shared_machine[1].ok("GET", f"hosts/{host}/models"))["models"]
    session = await start("ask")
    await session.turn([{"say": "first"}])
    first = machine.model.requests[-1]["model"]
    other = [model for model in models if not model["default"]][-1]
    await session.api.ok("PATCH", f"sessions/{session.id}", {"model": other["id"]})
    await session.turn([{"say": "second"}])
    assert machine.model.requests[-1]["model"] != first
    assert session.said() == ["first", "second"]


async def test_an_image_reaches_the_model(start, machine):
    session = await start("read-only")
    await session.turn([{"say": "I see"}], images=[{"data": base64.b64encode(PNG).decode()}])
    assert "image/png" in machine.last_request()
    assert session.said() == ["I see"]


async def test_prompt_text_is_not_read_as_a_file_mention(start, machine, tmp_path):
    (tmp_path / "private").write_text("contents of a private file")
    session = await start("read-only")
    await session.turn(f"Look at @{tmp_path}/private")
    assert machine.model_saw(f"Look at @{tmp_path}/private")
    assert not machine.model_saw("contents of a private file")
