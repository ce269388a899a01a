"""Every tool that Codex offers a model comes to the gate, as something that the policy can read."""

import asyncio
import json
import re
import subprocess

import pytest

from bridge.model.adapter import HostContext, Verdict
from bridge.model.calls import Unknown
from bridge_adapters.codex import HOST
from tests.support.adapter_rig import AdapterRig, RecordingLink, allow
from tests.support.hosts import program
from tests.support.real import machine_in, subscribed_machine_in

pytestmark = pytest.mark.hosts

NO_HOOK = {"exec", "wait", "tool_search", "write_stdin"}
"""These run or list other tools, or read a command's output. With terminals off, a command takes no input."""
HOSTED = {"web_search"}
"""A provider other than OpenAI runs this itself."""
ARGUMENTS = {
    "exec_command": {"cmd": "true"},
    "apply_patch": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n",
    "view_image": {"path": "a.png"},
    "read_mcp_resource": {"server": "files", "uri": "file:///a"},
}
LIST_NESTED = {"tool": "exec", "input": 'text(`NESTED ${ALL_TOOLS.map((tool) => tool.name).join(" ")} END`)'}
ANY_TOOL = "tool agent goal time user message file image web search issue create get list read send wait plan"
LIST_DEFERRED = {"tool": "tool_search", "input": {"query": ANY_TOOL, "limit": 1000}}


def names(tools, namespace=""):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from names(tool["tools"], "" if tool["name"] == "functions" else f"{tool['name']}.")
        else:
            yield namespace + tool.get("name", tool["type"])


def offered(request):
    """Each tool's name, and whether it is called from a script."""
    lists = [request.get("tools") or [], *(item.get("tools", []) for item in request["input"])]
    nested = re.findall(r"NESTED ([\w ]+) END", json.dumps(request["input"]))
    return {(name, False) for tools in lists for name in names(tools)} | {
        (name, True) for name in " ".join(nested).split()
    }


def calling(name, nested):
    arguments = ARGUMENTS.get(name, {})
    if nested:
        return {"tool": "exec", "input": f"await tools.{name}({json.dumps(arguments)})"}
    return {"tool": name, "input": arguments}


async def assert_gated(rig, session, link, tools, in_subagent):
    """Calls each tool, and has the gate refuse it."""
    steps, first = [calling(*tool) for tool in tools], len(link.calls)
    link.decide = lambda call: allow(call) if in_subagent and not call.agent else Verdict(False, "Refused.")
    await rig.turn(session, link, [{"subagent": steps}] if in_subagent else steps)
    link.decide = allow
    calls = [call for call in link.calls[first:] if bool(call.agent) == in_subagent]
    assert [call for call in calls if isinstance(call.action, Unknown)] == []
    assert len(calls) == len(tools), (tools, [call.tool for call in calls])


@pytest.mark.parametrize(
    "subscribed", [pytest.param(False, marks=pytest.mark.release), True], ids=["stub provider", "subscription"]
)
@pytest.mark.release
async def test_every_tool_of_every_model_is_classified_and_gated(tmp_path, workspace, subscribed):
    async with subscribed_machine_in(tmp_path, "codex") if subscribed else machine_in(tmp_path) as machine:
        printed = subprocess.check_output([program("codex"), "debug", "models", "--bundled"], env=machine.env)
        adapter = HOST.adapter(HostContext(program("codex"), machine.env, machine.data))
        rig, seen = AdapterRig(adapter, machine.model, machine.env, machine.home, workspace), set()
        exempt = NO_HOOK if subscribed else NO_HOOK | HOSTED
        closing = []
        try:
            for model in json.loads(printed)["models"]:
                link, listing = RecordingLink(), LIST_NESTED if model.get("tool_mode") else LIST_DEFERRED
                session = await rig.open(link, model["slug"])
                machine.model.requests.clear()
                await rig.turn(session, link, [listing, {"subagent": [listing]}])
                by_thread = {each["client_metadata"]["thread_id"]: offered(each) for each in machine.model.requests}
                assert len(by_thread) == 2, model["slug"]
                main, subagent = by_thread.values()
                for in_subagent, tools in ((False, main), (True, subagent)):
                    assert {"exec_command", "apply_patch"} <= {name for name, _ in tools}
                    new = sorted(tool for tool in tools if tool[0] not in exempt and (tool, in_subagent) not in seen)
                    seen |= {(tool, in_subagent) for tool in new}
                    if new:
                        await assert_gated(rig, session, link, new, in_subagent)
                # Codex takes two seconds to let go of a session that has an MCP server, and the next need not wait.
                closing.append(asyncio.create_task(session.close()))
            await asyncio.gather(*closing)
        finally:
            await adapter.close()
    tested = {name for (name, _), _ in seen}
    assert {"goals.create_goal", "goals__create_goal"} <= tested, "The deferred tools were not found."
    assert not subscribed or {"web.run", "web__run", "mcp__codex_apps__github._search_issues"} <= tested
