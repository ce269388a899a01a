"""A field that Codex renames, drops or retypes is an error or an `Unknown`, and never an empty value."""

import copy
import subprocess
import sys

import pytest

from bridge.model.calls import Grant, Unknown
from bridge.model.errors import Problem
from bridge.model.events import Notice, ToolFinished, Usage
from bridge_adapters.codex import HOST, output, schemas
from bridge_adapters.common import mcp
from bridge_adapters.common.schema import SchemaError
from tests.support.hosts import packets

PACKETS = packets("codex")
MISSING = object()
OPTIONAL = {"additionalPermissions", "readOnlyHint", "tool_annotations", "codex_approval_kind"}
"""Codex leaves these out itself, so their absence has a meaning."""
FREE_FORM = {"arguments", "tool_params", "tool_annotations"}
"""An MCP server chooses the fields inside these."""


def fields(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key), inner
        yield from fields(inner, (*path, key))


def changed(packet, path, value):
    place = packet = copy.deepcopy(packet)
    for key in path[:-1]:
        place = place[key]
    if value is MISSING:
        place[f"{path[-1]}Renamed"] = place.pop(path[-1])
    else:
        place[path[-1]] = value
    return packet


def mutations(packet):
    """Yields the packet with each field renamed, and with a value of each other type in its place."""
    for path, old in fields(packet):
        values = [value for value in ("x", 7, True, ["x"], {"x": 1}) if type(value) is not type(old)]
        for value in [*values, MISSING] if isinstance(path[-1], str) else values:
            if old is not None or value is MISSING or value == 7:
                yield path, value, changed(packet, path, value)


@pytest.mark.parametrize("name", PACKETS)
def test_a_changed_field_leaves_the_action_as_it_was_or_makes_it_unreadable(name):
    recorded = HOST.read_packet(PACKETS[name]).action
    free_form = FREE_FORM | {"tool_input"} if name.startswith("hook_mcp") else FREE_FORM
    for path, value, packet in mutations(PACKETS[name]):
        if free_form & set(path[:-1]) or (value is MISSING and path[-1] in OPTIONAL):
            continue
        action = HOST.read_packet(packet).action
        unreadable = isinstance(action, Unknown) or (isinstance(action, Grant) and action.unreadable)
        assert unreadable or action == recorded, (path, value, action)


def test_an_unknown_names_the_field_but_not_its_value():
    action = HOST.read_packet(changed(PACKETS["hook_bash"], ("tool_input", "command"), ["secret"])).action
    assert "`command`" in action.why
    assert "secret" not in action.why


def test_importing_the_host_loads_no_schema():
    code = "import sys, bridge_adapters.codex; sys.exit('bridge_adapters.codex.schemas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def tamper(monkeypatch, server, faults):
    """Changes a field in each packet whose method is in `faults`. Returns the latest true packet of each method."""
    route, seen = server._route, {}

    def tampered(packet):
        seen[method := packet.get("method")] = packet.get("params")
        route(changed(packet, ("params", *faults[method]), MISSING) if method in faults else packet)

    monkeypatch.setattr(server, "_route", tampered)
    return seen


@pytest.mark.hosts
async def test_changed_packets_from_the_real_codex(rig, link, monkeypatch):
    session, faults = await rig.open(link), {}
    seen = tamper(monkeypatch, session._server, faults)

    async def turn(steps, changes):
        faults.clear()
        faults.update(changes)
        link.events.clear()
        return await rig.turn(session, link, steps)

    def notices(words):
        return [notice for notice in link.of(Notice) if words in notice.text]

    # This is the control, and it records the packets that are mutated below.
    (rig.workspace / "old").write_text("a\n")
    patch = "*** Begin Patch\n*** Update File: old\n@@\n-a\n+b\n*** End Patch\n"
    ended = await turn([{"shell": "touch a"}, {"tool": "apply_patch", "input": patch}], {})
    assert (ended.status, notices("cannot read"), len(link.calls)) == ("completed", [], 2)
    assert ((rig.workspace / "a").exists(), (rig.workspace / "old").read_text()) == (True, "b\n")

    usage = {"thread/tokenUsage/updated": schemas.UsageUpdated, "rawResponse/completed": schemas.ResponseCompleted}
    for method, schema in usage.items():
        errors = 0
        for path, _, packet in mutations(seen[method]):
            try:
                assert schema.parse(packet, "usage") == schema.parse(seen[method], "usage"), path
            except SchemaError:
                errors += 1
        assert errors
    for path, _, packet in mutations(seen["turn/completed"]["turn"]):
        ended = output.turn_ended(packet)
        assert ended.problem == Problem.HOST_FAILED if path == ("status",) else ended.status in ("completed", "failed")

    for path in (("turn", "status"), ("turn", "id"), ("turn",), ("threadId",)):
        ended = await turn([], {"turn/completed": path})
        assert (ended.status, ended.problem) == ("failed", Problem.HOST_FAILED)
        assert f"{path[-1]}`: Field required" in ended.error

    changes = {
        "rawResponse/completed": ("usage", "inputTokens"),
        "thread/tokenUsage/updated": ("tokenUsage", "last"),
        "item/commandExecution/requestApproval": ("cwd",),
    }
    assert (await turn([{"shell": "touch b"}], changes)).status == "completed"
    assert (link.of(Usage), len(notices("token usage")), len(notices("`cwd`"))) == ([], 2, 1)
    assert [finished.ok for finished in link.of(ToolFinished)] == [False]

    async def without_the_calls_id(message, tools, run):
        return await answer(changed(message, ("params", "arguments", "tool_use_id"), MISSING), tools, run)

    answer = mcp.answer
    monkeypatch.setattr(mcp, "answer", without_the_calls_id)
    assert (await turn([{"shell": "touch c"}], {})).status == "completed"
    assert (len(notices("`tool_use_id`")), rig.model_saw("cannot read Codex's hook packet")) == (1, True)
    assert {path.name for path in rig.workspace.iterdir()} == {"a", "old"}
