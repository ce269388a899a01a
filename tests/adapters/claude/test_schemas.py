"""Recorded packets, changed one field at a time. `turns.jsonl` has three turns of the real host, less their tools."""

import json
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from bridge.model.calls import Unknown
from bridge.model.events import Notice, TurnEnded, Usage
from bridge.model.modes import Mode
from bridge_adapters.claude import HOST
from bridge_adapters.claude.gate import ClaudeGate
from bridge_adapters.claude.output import Output
from bridge_adapters.claude.turns import ClaudeTurns
from tests.support.adapter_rig import RecordingLink
from tests.support.hosts import packets

PACKETS = packets("claude")
TURNS = defaultdict(list)
for line in map(json.loads, Path(__file__).with_name("turns.jsonl").read_text().splitlines()):
    TURNS[line["turn"]].append(line["frame"])


def mutations(value, path=()):
    """Yields the path of each field with a copy that lacks it, and with a copy in which it has another type."""
    for key, field in value.items():
        yield (*path, key), "missing", {name: each for name, each in value.items() if name != key}
        yield (*path, key), "mistyped", value | {key: 7 if isinstance(field, str) else "7"}
        if isinstance(field, dict):
            yield from ((where, how, value | {key: inner}) for where, how, inner in mutations(field, (*path, key)))


@pytest.mark.parametrize("name", PACKETS)
def test_a_changed_gate_packet_is_the_same_action_or_an_unknown_that_names_the_field(name):
    recorded = HOST.read_packet(PACKETS[name])
    for path, how, packet in mutations(PACKETS[name]):
        call, field = HOST.read_packet(packet), path[-1]
        if isinstance(call.action, Unknown):
            assert field in call.action.why or (field, how) == ("mcp_server", "missing"), path
        elif call.tool.startswith("mcp__") and call.input != recorded.input:
            assert call.action.tool == recorded.action.tool  # An MCP tool's input is its server's to define.
        elif how == "missing" and field in ("isolation", "durable", "cell_id", "transcript_path", "source"):
            assert call.tool == recorded.tool  # The host may leave these out, and that has a meaning.
        else:
            assert call.action == recorded.action, (path, how)


@pytest.mark.parametrize(
    ("name", "path", "reason"),
    [
        ("ask.write", ("input",), "`input`: Field required"),
        ("ask.write", ("tool_use_id",), "gave it no id"),
        ("ask.mcp.in_process_server", ("mcp_server", "source"), "who configured its MCP server"),
        ("ask.user_question", ("input", "questions"), "`questions`: Field required"),
    ],
)
async def test_the_gate_refuses_a_request_that_lacks_a_field(tmp_path, name, path, reason):
    setup = SimpleNamespace(env={"HOME": "/home/u"}, project=SimpleNamespace(workspace=tmp_path), isolated_agents=())
    link, request = RecordingLink(Mode.FULL), PACKETS[name]["request"]
    assert (await ClaudeGate(link, setup, None).on_permission(request))["behavior"] == "allow"
    [changed] = [each for where, how, each in mutations(request) if (where, how) == (path, "missing")]
    answer = await ClaudeGate(link, setup, None).on_permission(changed)
    assert answer["behavior"] == "deny"
    assert reason in answer["message"]


def replay(frames, prompt):
    """Returns the turn's end, its usage and its notices."""
    events, output = [], Output()
    turns = ClaudeTurns(events.append, output.ending)
    turns.sent(prompt)
    for frame in frames:
        events.extend(output.events(frame))
        turns.follow(frame)
    [end] = [event for event in events if isinstance(event, TurnEnded)]
    notices = [event.text for event in events if isinstance(event, Notice)]
    return end, [event for event in events if isinstance(event, Usage)], notices


def changed_turns(frames):
    for index, frame in enumerate(frames):
        for path, how, changed in mutations(frame):
            yield frame["type"], path, how, [*frames[:index], changed, *frames[index + 1 :]]


@pytest.mark.parametrize(("status", "tokens"), [("completed", 330), ("failed", 0), ("stopped", 110)])
def test_a_changed_turn_ends_once_and_says_what_could_not_be_read(status, tokens):
    frames = TURNS[status]
    prompt = frames[1]["command_uuid"]
    end, usage, notices = replay(frames, prompt)
    assert (end.status, sum(each.input_tokens + each.output_tokens for each in usage), notices) == (status, tokens, [])
    for kind, path, how, changed in changed_turns(frames):
        new_end, new_usage, notices = replay(changed, prompt)
        if path == ("type",) and kind == "result":
            assert "went idle without" in new_end.error
            continue
        if new_end.status != status and (path, how) != (("terminal_reason",), "missing"):
            assert new_end.status == "failed"
            assert f"`{path[-1]}`" in new_end.error
        assert status == "completed" or new_end.status != "completed"
        is_model_absent = (len(path), how) == (2, "missing")
        if kind == "result" and new_usage != usage and not is_model_absent:
            [notice] = notices
            assert path[-1] in notice
        if "usage" in path and kind == "stream_event" and (how == "mistyped" or path[-1] != "input_tokens"):
            [notice] = notices
            assert path[-1] in notice
