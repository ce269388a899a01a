from bridge.model.adapter import ModelInfo
from bridge.model.choices import AgentInfo


def command(workspace, name, front):
    (folder := workspace / ".claude" / "commands").mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(f"---\n{front}\n---\nDo it.")


async def test_a_commands_model_effort_and_agent_hold_for_its_turn(session, workspace, fake):
    models = ({"id": "big", "default": True}, {"id": "small"}, {"id": "free", "needs_pick": True})
    fake.offered, fake.own_agents = [ModelInfo(name="A", **each) for each in models], [AgentInfo(name="keeper")]
    command(workspace, "quick", "model: small\neffort: Low\nagent: keeper")
    command(workspace, "cheap", "model: free\neffort: 3\nagent: nobody")

    async def turn(text):
        count = sum(len(each.prompts) for each in fake.sessions)
        await session.send(text)
        host = await fake.prompted(count + 1)
        host.link.remember("c1")
        host.takes_choices = True
        host.end()
        await session.completed()
        return host.spec.model, host.spec.effort, host.spec.agent

    wished, usual = ("small", "low", "keeper"), ("", None, None)
    assert [await turn(text) for text in ("/quick", "go on", "/cheap", "/quick")] == [wished, usual, usual, wished]
    assert [len(each["notes"]) for each in session.of("message.expanded")] == [0, 3, 0]
    assert [each.closed for each in fake.sessions] == [True, False]  # Only the first could not change while open.
