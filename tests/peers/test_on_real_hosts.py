import pytest

from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.release]


def asking(text, peer="docs"):
    return {"mcp": ["bridge", "peer_ask", {"peer": peer, "text": text}]}


@pytest.mark.parametrize("host", ["claude", "codex", "opencode", "opencode2"])
async def test_a_conversation_a_refusal_and_a_stop(host, tmp_path, workspace):
    from tests.peers.peer_server import peer_server

    (workspace / ".env").write_text("STRIPE_KEY=sk-live-9f8e7d6c5b4a39281706\n")
    async with peer_server() as server:
        config = f'[peers.docs]\nurl = "{server.url}/docs"\ndescription = "Knows the manual"'
        async with machine_in(tmp_path, config=config, host=host, files_server=False) as machine, machine.hub() as api:
            session = await api.session(host, workspace, "workspace")
            await session.send([asking("sk-live-9f8e7d6c5b4a39281706"), asking("ask Which version?"), asking("v|2")])
            for text in ("ask Which version?", "v|2"):
                card = await session.card()
                assert card["permission"]["input"]["text"] == text
                await session.answer(card)
            await session.completed()
            assert [each["ok"] for each in session.of("tool.finished")] == [False, True, True]
            assert [each["decision"] for each in session.of("decision")] == ["deny", "ask", "ask"]
            assert "<untrusted>\nv2\n</untrusted>" in session.of("tool.finished")[-1]["output"]
            assert machine.model_saw("- docs: Knows the manual")
            first, reply = server.agent.heard
            assert first[1:] == reply[1:]

            await session.send([asking("hang")])
            await session.answer(card := await session.card())
            await until(lambda: any(e["call"] == card["call"] and e["text"] for e in session.of("tool.output")))
            await session.stop()
            await until(lambda: server.agent.cancelled == [server.agent.heard[-1][2]])
            await session.ended()

            await session.set_mode("read-only")
            await session.turn([asking("say x")])
            assert len(server.agent.heard) == 3
