import pytest

from bridge.scripted import script
from tests.peers.test_on_real_hosts import asking
from tests.support.api import SessionApi
from tests.support.cli import bridge, served
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.release]


async def test_checking_running_and_a_hub_that_ends(tmp_path, workspace):
    from tests.peers.peer_server import peer_server

    async with peer_server() as server:
        config = (
            f'[peers.docs]\nurl = "{server.url}/docs/"\nread_only = true\ntoken_env = "DOCS_TOKEN"\n'
            f'[peers.lost]\nurl = "{server.url}/lost"\ndescription = "Was here once"\n'
        )
        async with machine_in(tmp_path, config=config, files_server=False) as machine:
            env = machine.env | {"DOCS_TOKEN": "tok-5f1c9a7e3b2d4c68"}
            listed = await bridge(machine.env, "peers")
            assert "Was here once" in listed.out
            assert "docs: The variable DOCS_TOKEN" in listed.out
            checked = await bridge(env, "peers", "--check")
            assert (checked.code, checked.err) == (1, "")
            assert checked.out.splitlines() == [
                "docs: ready. It calls itself Librarian 2.1. Knows the manual.",
                "  Find: Finds a page.",
                "lost: It has no agent card at its `url` in config.toml (HTTP 404).",
            ]
            assert "The peers are docs, lost." in (await bridge(env, "peers", "../nobody")).err

            steps = script.prompt([asking("ask Which version?"), {"shell": "env"}])
            ran = await bridge(env, "run", "--host", "claude", "--mode", "workspace", steps, cwd=workspace)
            assert ran.code == 0
            assert machine.model_saw("Which version?")
            assert machine.model_saw("PATH=")
            assert not machine.model_saw(env["DOCS_TOKEN"])

            # The reply comes from another hub and another host.
            async with served(env) as api:
                [first] = (await api.ok("GET", "sessions"))["sessions"]
                moved = SessionApi(api, (await api.ok("POST", f"sessions/{first['id']}/move", {"host": "codex"}))["id"])
                await moved.turn("hello")
                await moved.send([asking("hang")])
                await until(lambda: any("Looking" in each["text"] for each in moved.of("tool.output")))
            (_, *asked), *_, (_, *replied) = server.agent.heard
            assert asked == replied
            assert server.agent.cancelled == [asked[1]]
