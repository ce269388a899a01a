"""Each field of a packet is removed or given another type in turn. None may be read as an empty value."""

import copy
import functools
import operator

import pytest

from bridge.model.calls import Grant, Unknown
from bridge.model.errors import Problem
from bridge.model.events import Notice
from bridge_adapters.common.schema import SchemaError
from bridge_adapters.opencode import HOST, output
from bridge_adapters.opencode.calls import read_questions
from bridge_adapters.opencode.v1.gate import OpenCodeGate
from bridge_adapters.opencode.v1.transcript import PartTranslator
from tests.support.hosts import packets

PACKETS = packets("opencode")
REMOVED = object()
STEP = {"cost": 0.5, "tokens": {"input": 10, "output": 2, "reasoning": 3, "cache": {"read": 100, "write": 5}}}
INPUTS = {
    "bash": {"command": "ls", "workdir": "sub"},
    "read": {"filePath": "a"},
    "lsp": {"filePath": "a"},
    "glob": {"pattern": "*.py", "path": "sub"},
    "grep": {"path": "sub"},
    "write": {"filePath": "a", "content": "x"},
    "edit": {"filePath": "a", "oldString": "x", "newString": "y", "replaceAll": True},
    "apply_patch": {"patchText": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"},
    "webfetch": {"url": "http://127.0.0.1/"},
    "read_mcp_resource": {"server": "notes", "uri": "note://one"},
    "list_mcp_resources": {"server": "notes"},
    "question": {"questions": [{"question": "Which?", "options": [{"label": "A"}]}]},
}
OPTIONAL = {
    ("bash", "workdir"),
    ("glob", "path"),
    ("grep", "path"),
    ("edit", "replaceAll"),
    ("list_mcp_resources", "server"),
}


def fields(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key), child
        yield from fields(child, (*path, key))


def mutations(packet):
    """Yields the field's path, its new value and the changed packet. A shorter list is not a changed field."""
    for path, old in fields(packet):
        others = [new for new in (7, "7", [7], {"x": 7}) if type(new) is not type(old)]
        for new in others if isinstance(path[-1], int) else [REMOVED, *others]:
            if isinstance(old, float) and isinstance(new, int):
                continue
            changed = copy.deepcopy(packet)
            parent = functools.reduce(operator.getitem, path[:-1], changed)
            if new is REMOVED:
                del parent[path[-1]]
            else:
                parent[path[-1]] = new
            yield path, new, changed


def is_unreadable(action):
    return isinstance(action, Unknown) or action == Grant(unreadable=True)


@pytest.mark.parametrize("name", PACKETS)
def test_a_changed_field_of_a_recorded_packet_is_unreadable_or_changes_nothing(name):
    recorded = HOST.read_packet(PACKETS[name]).action
    for path, new, changed in mutations(PACKETS[name]):
        action = HOST.read_packet(changed).action
        if path[1:] in (("permission",), ("patterns",), ("metadata",), ("questions",)):
            assert isinstance(action, Unknown), (path, new)
        elif new is REMOVED and path[-1] in ("diff", "files"):
            # An edit can be asked about with no diff, and only a patch has `files`.
            assert action.changes[0].path
        else:
            assert is_unreadable(action) or action == recorded, (path, new)


@pytest.mark.parametrize("tool", INPUTS)
def test_a_changed_argument_makes_the_call_unknown_and_is_named(tool):
    packet = {"tool": tool, "args": INPUTS[tool]}
    assert not isinstance(HOST.read_packet(packet).action, Unknown)
    for path, new, changed in mutations(packet):
        action = HOST.read_packet(changed).action
        if new is REMOVED and (tool, path[-1]) in OPTIONAL:
            assert not isinstance(action, Unknown)
        else:
            assert isinstance(action, Unknown), (path, new)
            assert len(path) == 1 or path[1] in action.why


def test_null_stands_for_an_argument_that_is_left_out():
    for tool, name in OPTIONAL:
        assert not is_unreadable(HOST.read_packet({"tool": tool, "args": INPUTS[tool] | {name: None}}).action)
    [question] = read_questions({"questions": [{"question": "Which?", "options": [], "multiple": None}]})
    assert (question.multiple, question.free_text) == (False, True)


def test_changed_usage_is_an_error():
    assert output.usage(STEP, "p/m", None, main=True).cost == 0.5
    for path, _, changed in mutations(STEP):
        with pytest.raises(SchemaError, match=path[-1]):
            output.usage(changed, "p/m", None, main=True)


def test_unreadable_usage_gives_one_warning_and_no_zeros():
    events = []
    transcript = PartTranslator(events.append, OpenCodeGate(None, None), {}, lambda *_: None, lambda _: None)
    transcript.read("message.updated", {"info": {"id": "msg_1", "sessionID": "ses_1", "role": "assistant"}}, None)
    for part in ("prt_1", "prt_2"):
        step = {"id": part, "messageID": "msg_1", "type": "step-finish", "cost": 1}
        transcript.read("message.part.updated", {"part": step}, None)
    [notice] = events
    assert isinstance(notice, Notice)
    assert "`tokens`" in notice.text


def test_a_changed_error_still_fails_the_turn():
    error = {"name": "APIError", "data": {"statusCode": 429}}
    for path, new, changed in [*mutations(error), ((), None, {})]:
        ended = output.turn_ended(changed)
        assert ended.status == "failed"
        if not (new is REMOVED and path[-1] == "statusCode"):
            assert ended.problem is Problem.HOST_FAILED
            assert "cannot read" in ended.error
