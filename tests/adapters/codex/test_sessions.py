"""The gate's presence, turns, subagents and failures on the real Codex."""

import asyncio
import re

import psutil
import pytest

from bridge.model.adapter import Prompt
from bridge.model.cards import Reply
from bridge.model.errors import HostError, Problem
from bridge.model.events import Message, Notice, ToolFinished, TurnEnded, TurnStarted, Usage
from bridge.model.modes import Mode
from bridge.scripted import script
from bridge_adapters.codex import loading, settings
from bridge_adapters.codex import session as session_module
from tests.support.adapter_rig import RecordingLink, allow
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

PLAN = {"say": "Here:\n<proposed_plan>\n1. Do it\n</proposed_plan>"}
QUESTION = {
    "id": "colour",
    "header": "Colour",
    "question": "Which?",
    "options": [{"label": "Blue", "description": "calm"}, {"label": "Red", "description": "loud"}],
}


def distrust_the_hook(monkeypatch):
    def overlay(*arguments):
        config = settings.overlay(*arguments)
        config["hooks"]["state"][settings.GATE_KEY]["trusted_hash"] = "sha256:0"
        return config

    monkeypatch.setattr(session_module, "overlay", overlay)


def statuses(link):
    return [ended.status for ended in link.of(TurnEnded)]


async def test_a_hook_that_codex_skips_is_noticed_at_a_start_and_at_a_resume(rig, link, monkeypatch):
    session = await rig.open(link)
    await rig.turn(session, link, [])
    await session.close()
    distrust_the_hook(monkeypatch)
    for conversation in (None, link.conversation):
        with pytest.raises(HostError) as raised:
            await rig.open(link, conversation=conversation)
        assert raised.value.problem == Problem.GATE_NOT_LOADED


@pytest.mark.parametrize("step", [{"shell": "ls > a"}, {"write": "a", "text": "x"}], ids=["command", "patch"])
async def test_a_tool_with_no_gate_call_loses_the_session(rig, link, monkeypatch, step):
    distrust_the_hook(monkeypatch)
    monkeypatch.setattr(loading, "why_gate_is_unsafe", lambda *_: None)
    session = await rig.open(link)
    await session.prompt(Prompt(script.prompt([step])))
    assert "without asking the gate" in await until(lambda: link.lost_because)
    await session.close()
    assert (statuses(link), list(rig.workspace.iterdir())) == ([], [])


async def test_the_gate_holds_for_a_user_who_turned_hooks_off_and_has_a_proxy(rig, link):
    config = rig.home / ".codex" / "config.toml"
    text = config.read_text().replace("[features]", "[features]\nhooks = false")
    config.write_text(f'approvals_reviewer = "auto_review"\n{text}')
    rig.env["HTTP_PROXY"] = rig.model.url  # which serves no gate
    await rig.turn(await rig.open(link), link, [{"shell": "touch a"}])
    assert (len(link.calls), (rig.workspace / "a").exists()) == (1, True)


async def test_the_model_sees_the_hubs_tools_and_cannot_call_the_gates(rig, link, model):
    forged = {"tool_name": "update_plan", "tool_input": {}, "tool_use_id": "forged"}
    steps = [{"mcp": ["bridge", settings.GATE_TOOL, forged]}, {"mcp": ["bridge", "echo", {"text": "hi"}]}]
    await rig.turn(await rig.open(link, model), link, steps)
    [call] = link.calls
    assert link.requests == [("call_tool", "echo", {"text": "hi"}, call.id, None)]
    assert "Says its text back" in str(rig.model.requests[0])
    assert settings.GATE_TOOL not in str(rig.model.requests[0])


async def test_a_waiting_hub_tool_holds_up_no_other_call(rig, link):
    async def wait_for_the_subagent(name, arguments, call, agent=None):
        entered.set()
        await until((rig.workspace / "a").exists)
        return Reply(True, "")

    async def decide(call):
        if call.agent:
            await entered.wait()
        return allow(call)

    entered = asyncio.Event()
    link.call_tool, link.decide = wait_for_the_subagent, decide
    task = script.prompt([{"shell": "true"}, {"shell": "touch a"}])
    steps = [{"tool": "multi_agent_v1.spawn_agent", "input": {"message": task}}, {"mcp": ["bridge", "echo", {}]}]
    assert (await rig.turn(await rig.open(link), link, steps)).status == "completed"
    assert (rig.workspace / "a").exists()


async def test_subagents_at_any_depth_belong_to_the_call_that_started_them(rig, link):
    inner = [{"shell": "true"}, {"tool": "request_user_input", "input": {"questions": [QUESTION]}}, {"say": "deep"}]
    link.reply = Reply(True, "They chose Blue.")
    await rig.turn(await rig.open(link, "gpt-6.3-astra"), link, [{"subagent": [{"subagent": inner}]}])
    first, second = (call for call in link.calls if call.tool == "spawn_agent")
    assert (first.agent, second.agent) == (None, first.id)
    assert [call.agent for call in link.calls if call.tool == "Bash"] == [second.id]
    assert [message.agent for message in link.of(Message) if message.text == "deep"] == [second.id]
    assert [(request[0], request[3]) for request in link.requests] == [("ask", second.id)]
    assert rig.model_saw("They chose Blue.")
    assert {event.call for event in link.of(ToolFinished)} == {call.id for call in link.calls}
    assert sum(usage.input_tokens for usage in link.of(Usage)) == 100 * len(rig.model.requests)
    assert statuses(link) == ["completed"]


async def test_both_of_codexs_question_tools_reach_the_person(rig, link):
    link.reply = Reply(True, "They chose Teal.", {"colour": ("Mauve",)})
    blocking = {"tool": "request_user_input", "input": {"questions": [QUESTION]}}
    await rig.turn(await rig.open(link), link, [blocking])
    assert rig.model_saw("Mauve")
    later = {
        "tool": "request_user_input_async",
        "input": {"questions": [{"title": "Which?", "options": ["Blue", "Red"]}]},
    }
    await rig.turn(await rig.open(link, "gpt-6.3-astra"), link, [later])
    assert rig.model_saw("They chose Teal.")
    asked = [(question.text, len(question.choices)) for _, (question,), _, _ in link.requests]
    assert asked == [("Which?", 2), ("Which?", 2)]


async def test_a_proposed_plan_is_answered_within_the_turn(rig):
    link = RecordingLink(Mode.PLAN)
    link.reply = Reply(True, f"Approved. {script.prompt([{'shell': 'touch a'}])}")
    await rig.turn(await rig.open(link), link, [PLAN])
    assert [request[:2] for request in link.requests] == [("propose_plan", "1. Do it")]
    assert (statuses(link), link.of(TurnStarted), (rig.workspace / "a").exists()) == (["completed"], [], True)


async def test_a_plan_that_nobody_can_approve_is_not_proposed_for_ever(rig):
    link = RecordingLink(Mode.PLAN)
    link.reply = Reply(False, f"Nobody is there. {script.prompt([PLAN])}")
    await rig.turn(await rig.open(link), link, [PLAN])
    assert (len(link.requests), statuses(link)) == (2, ["completed"])


async def test_stop_withdraws_a_proposed_plan(rig):
    link, card = RecordingLink(Mode.PLAN), asyncio.Future()

    async def propose_plan(plan, call):
        link.requests.append(plan)
        return await card

    link.propose_plan = propose_plan
    session = await rig.open(link)
    await session.prompt(Prompt(script.prompt([PLAN])))
    await until(lambda: link.requests)
    assert not await session.steer(Prompt("Too late"))
    await session.interrupt()
    assert (card.cancelled(), statuses(link)) == (True, ["stopped"])


async def test_a_stop_that_overtakes_its_prompt_still_ends_the_turn_once(rig, link):
    session = await rig.open(link)
    await asyncio.gather(session.prompt(Prompt(script.prompt([{"stream": 9000, "gap_ms": 10}]))), session.interrupt())
    await rig.turn(session, link, [])
    assert (statuses(link), link.of(TurnStarted)) == (["stopped", "completed"], [])


async def test_a_turn_that_codex_begins_is_announced_and_gated(rig, link):
    session = await rig.open(link)
    await rig.turn(session, link, [])
    text = script.prompt([{"shell": "touch a"}])
    await session._server.request(
        "turn/start", {"threadId": link.conversation, "input": [{"type": "text", "text": text}]}
    )
    await until(lambda: len(statuses(link)) == 2)
    assert (len(link.of(TurnStarted)), len(link.calls)) == (1, 1)


async def test_odd_and_late_packets_leave_the_turn_running(rig, link):
    session = await rig.open(link)
    await rig.turn(session, link, [])
    [old_turn] = session._main.ended_turns

    def meddle(call):
        methods = ["turn/started", "turn/completed", "item/started", "item/completed", "error", "turn/plan/updated"]
        methods += ["thread/tokenUsage/updated", "serverRequest/resolved", "rawResponseItem/completed", "new/thing"]
        for method in methods:
            for junk in (None, 3, [[]], {"id": [], "type": {}}):
                fields = dict.fromkeys(("turn", "item", "error", "plan", "tokenUsage", "requestId"), junk)
                session.notified(method, {"threadId": link.conversation, **fields})
        session.notified("turn/completed", {"threadId": link.conversation, "turn": {"id": old_turn}})
        return allow(call)

    link.decide = meddle
    await rig.turn(session, link, [{"shell": "touch a"}])
    assert (statuses(link), (rig.workspace / "a").exists()) == (["completed", "completed"], True)


async def test_sessions_share_a_process_and_resume_in_a_new_one_when_it_dies(rig):
    first, second = RecordingLink(), RecordingLink()
    session, other = await rig.open(first), await rig.open(second)
    await rig.turn(session, first, [{"say": "Remember me"}])
    psutil.Process(other._server._child.process.pid).kill()
    await until(lambda: first.lost_because and second.lost_because)
    again = RecordingLink()
    await rig.turn(await rig.open(again, conversation=first.conversation), again, [{"shell": "touch a"}])
    assert (len(again.calls), len(again.of(Usage)), (rig.workspace / "a").exists()) == (1, 2, True)
    assert "Remember me" in str(rig.model.requests[-1])
    with pytest.raises(HostError) as raised:
        await rig.open(RecordingLink(), conversation="01a2ab54-641c-7991-bea6-cd9608dd5163")
    assert raised.value.problem == Problem.CANNOT_RESUME


async def test_logged_out_is_said_before_a_turn_and_a_later_login_is_seen(rig, link):
    config = rig.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace('env_key = "STUB_API_KEY"', "requires_openai_auth = true"))
    with pytest.raises(HostError) as raised:
        await rig.open(link)
    assert raised.value.problem == Problem.LOGGED_OUT
    (rig.home / ".codex" / "auth.json").write_text('{"OPENAI_API_KEY": "dummy"}')
    assert await rig.adapter.logged_in()


async def test_a_provider_whose_key_variable_is_unset_is_logged_out(rig, link):
    del rig.env["STUB_API_KEY"]
    assert not await rig.adapter.logged_in()
    with pytest.raises(HostError, match="STUB_API_KEY") as raised:
        await rig.open(link)
    assert raised.value.problem == Problem.LOGGED_OUT
    (rig.home / ".codex" / ".env").write_text("STUB_API_KEY=dummy\n")
    assert (await rig.turn(await rig.open(link), link, [])).status == "completed"


async def test_a_request_of_an_unknown_kind_is_refused_with_one_notice(rig, link, monkeypatch):
    session = await rig.open(link)
    server, replies = session._server, {}
    await session.prompt(Prompt(script.prompt([{"stream": 10_000, "gap_ms": 50}])))
    monkeypatch.setattr(server, "reply", replies.__setitem__)
    ours = {"threadId": session._main.id}
    for number, (method, params) in enumerate([("new/thing", ours), ("new/thing", ours), ("no/thread", {})]):
        server._route({"id": number, "method": method, "params": params})
    await until(lambda: len(replies) == 3)
    assert replies == dict.fromkeys(range(3))
    assert sorted(re.search(r"\((.*)\)", notice.text)[1] for notice in link.of(Notice)) == ["new/thing", "no/thread"]


async def test_retries_of_one_request_get_one_notice_and_a_cut_answer_comes_whole(rig, link):
    config = rig.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace("stream_max_retries = 1", "stream_max_retries = 2"))
    session = await rig.open(link)
    await rig.turn(session, link, [{"say": "The whole answer.", "cut_once": True}])
    assert ([each.text for each in link.of(Message)], len(link.of(Notice))) == (["The whole answer."], 1)
    assert (await rig.turn(session, link, [{"http": 500}])).status == "failed"
    assert len(link.of(Notice)) == 2


async def test_a_codex_that_knows_no_blocking_hook_is_refused_with_that_cause(rig, link, monkeypatch):
    def overlay(*arguments):
        """Codex 0.172 drops the key that it does not know."""
        config = settings.overlay(*arguments)
        del config["hooks"]["PreToolUse"][0]["hooks"][0]["onFailure"]
        return config

    monkeypatch.setattr(session_module, "overlay", overlay)
    with pytest.raises(HostError, match="cannot block a call when a hook fails") as raised:
        await rig.open(link)
    assert raised.value.problem == Problem.GATE_NOT_LOADED
