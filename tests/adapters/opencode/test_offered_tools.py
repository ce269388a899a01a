"""Every tool that OpenCode offers its model is one that the adapter can classify."""

import pytest

from bridge.model.adapter import HostContext
from bridge.model.calls import Unknown
from bridge.scripted import script
from bridge_adapters.opencode import HOST
from bridge_adapters.opencode.calls import read_call
from tests.support.adapter_rig import AdapterRig, RecordingLink
from tests.support.hosts import program
from tests.support.real import machine_in, subscribed_machine_in

pytestmark = pytest.mark.hosts

PATCH = "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch"
SAMPLES = {"string": "a", "integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}
# OpenCode chooses the tools by the provider and by words in the model's id.
HOMES = {
    "key": (machine_in, ["mock/scripted", "mock/gpt-5"], {"write", "apply_patch", "lsp"}),
    "subscription": (
        lambda folder, **options: subscribed_machine_in(folder, "opencode", **options),
        [None, "opencode-go/claude-haiku-5-5", "opencode/big-pickle"],
        {"write", "apply_patch", "websearch"},
    ),
}


def sample_arguments(schema):
    required = {name: schema["properties"][name] for name in schema.get("required", [])}
    return {name: PATCH if name == "patchText" else SAMPLES[shape["type"]] for name, shape in required.items()}


def subagent(kind):
    return {"tool": "task", "input": {"description": "d", "prompt": script.prompt([]), "subagent_type": kind}}


@pytest.mark.release
@pytest.mark.parametrize("home", HOMES)
async def test_no_tool_on_offer_is_unknown(home, tmp_path, workspace):
    machine_of, models, expected = HOMES[home]
    async with machine_of(tmp_path, permissive=False) as machine:
        if home == "subscription":
            del machine.env["OPENCODE_MODELS_PATH"]  # The default model is then chosen from the whole catalogue.
        env = machine.env | ({"OPENCODE_EXPERIMENTAL": "true"} if home == "key" else {})
        adapter = HOST.adapter(HostContext(program("opencode"), env, tmp_path))
        rig = AdapterRig(adapter, machine.model, env, machine.home, workspace)
        try:
            for model in models:
                session = await rig.open(link := RecordingLink(), model)
                ended = await rig.turn(session, link, [subagent("general"), subagent("explore")])
                assert ended.status == "completed"
        finally:
            await adapter.close()

    assert len(machine.model.requests) == 5 * len(models)
    tools = [tool["function"] for request in machine.model.requests for tool in request["tools"]]
    catalog = session.current.instance.catalog
    actions = {tool["name"]: read_call(tool["name"], sample_arguments(tool["parameters"]), catalog) for tool in tools}
    assert {name: action for name, action in actions.items() if isinstance(action, Unknown)} == {}
    assert expected | {"bridge_echo", "files_read_file"} <= actions.keys()
