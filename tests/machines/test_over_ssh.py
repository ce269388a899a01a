"""Other machines behind real sshd, each in a network of its own, with lines that are slow and get cut."""

import asyncio
import contextlib
import json
import shutil
import socket
import subprocess
from dataclasses import replace

import aiohttp
import pytest

from bridge.machines.ssh import OPTIONS
from bridge.scripted import script
from tests.support.remote.linked import announced, linked
from tests.support.remote.machines import remote_machines
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def asking(machine, file="made"):
    """A session there whose card is open."""
    session = await (await machine.api()).session("light", machine.project)
    await session.send([{"shell": f"echo yes >> {file}"}, {"say": "Done."}])
    return session, await session.card()


async def test_a_card_is_answered_from_here_but_never_through_a_cut(tmp_path, context):
    async with linked(tmp_path, context, "ada") as here:
        ada = here.fleet["ada"]
        session, card = await asking(ada)
        await here.view("ada", lambda view: view["cards"])
        ada.wire.cut()
        await here.is_now("ada", "down")
        status, refusal = await here.api.request("POST", f"machines/ada/api/cards/{card['id']}", {"answer": "allow"})
        assert (status, refusal["error"]["code"]) == (502, "link_down")
        listed = await here.cli("cards")
        assert f"ada:{card['id']}  permission (link down)" in listed.out
        assert "The link to ada has been down since" in listed.err

        ada.wire.mend()
        answered = await here.cli("answer", f"ada:{card['id']}", "y")
        assert (answered.out, "On ada:" in answered.err) == ("Allowed.\n", True)
        await session.completed()
        assert (ada.project / "made").read_text() == "yes\n"
        assert ada.data.token() not in json.dumps(await here.api.ok("GET", "machines"))


async def follow(here, name, events):
    """As a client does: after a break, it asks for what came after the last stored event that it has."""
    while True:
        url = f"{here.api.url}/api/machines/{name}/api/stream?after={events[-1]['seq'] if events else 0}"
        with contextlib.suppress(aiohttp.WSServerHandshakeError):
            async with here.api.http.ws_connect(url) as stream:
                async for frame in stream:
                    events += [event] if (event := json.loads(frame.data)).get("seq") else []
        await asyncio.sleep(0.05)


@pytest.mark.release
async def test_three_machines_work_through_cuts_and_each_event_comes_once(tmp_path, context):
    names = ("ada", "bob", "cyd")
    async with linked(tmp_path, context, *names) as here, asyncio.TaskGroup() as tasks:
        seen, asked = {name: [] for name in names}, {}
        followers = [tasks.create_task(follow(here, name, seen[name])) for name in names]
        for delay, (name, machine) in zip((0, 0.02, 0.15), here.fleet.items(), strict=True):
            machine.wire.delay = delay
            asked[name] = await asking(machine)
        here.fleet["ada"].wire.cut()
        here.fleet["bob"].wire.stall()
        busy = {name: await (await here.fleet[name].api()).session("light", here.fleet[name].project) for name in names}
        for turn in range(10):
            await asyncio.gather(*(each.turn(f"Turn {turn}") for each in busy.values()))
            if turn % 3 == 0:  # This one is cut in the middle of its stream, again and again.
                here.fleet["cyd"].wire.cut()
                await here.is_now("cyd", "down")
                await here.mend("cyd")
        await here.is_now("bob", "down")
        await here.cli("answer", f"cyd:{asked['cyd'][1]['id']}", "y")
        assert "nothing was done" in (await here.cli("answer", f"ada:{asked['ada'][1]['id']}", "y", code=1)).err
        for name in ("ada", "bob"):
            await here.mend(name)
            assert not (here.fleet[name].project / "made").exists()
            await here.cli("answer", f"{name}:{asked[name][1]['id']}", "y")
        for name, (session, _) in asked.items():
            await session.completed()
            stored = sorted(each["seq"] for each in (*await session.stored(), *await busy[name].stored()))
            await until(lambda name=name, stored=stored: seen[name][-1]["seq"] >= stored[-1])
            assert [each["seq"] for each in seen[name]][: len(stored)] == stored
            assert (here.fleet[name].project / "made").read_text() == "yes\n"
        for each in followers:
            each.cancel()


@pytest.mark.release
@pytest.mark.parametrize("ways", [("out",), ("in",), ("out", "in")])
async def test_an_answer_into_a_silent_cut_does_not_arrive_later(tmp_path, context, ways):
    async with linked(tmp_path, context, "ada") as here:
        ada = here.fleet["ada"]
        session, card = await asking(ada)
        ada.wire.stall(*ways)
        status, refusal = await here.api.request("POST", f"machines/ada/api/cards/{card['id']}", {"answer": "allow"})
        assert (status, refusal["error"]["code"]) == (502, "link_down")
        await here.mend("ada")
        await here.cli("answer", f"ada:{card['id']}", "n", "too", "late")
        await session.completed()
        assert [(each["outcome"], each["message"]) for each in session.of("card.closed")] == [("deny", "too late")]
        assert not (ada.project / "made").exists()


@pytest.mark.release
async def test_a_hub_that_crashes_is_started_again_and_one_that_was_stopped_waits_to_be_asked(tmp_path, context):
    async with linked(tmp_path, context, "ada") as here:
        ada = here.fleet["ada"]
        session, card = await asking(ada)
        await here.view("ada", lambda view: view["cards"])
        await ada.stop_hub("KILL")
        back = await here.view("ada", lambda view: view["state"] == "up" and not view["cards"])
        assert [each["id"] for each in back["sessions"]] == [session.id]
        await here.cli("answer", f"ada:{card['id']}", "y", code=1)
        await ada.stop_hub()
        assert (await here.is_now("ada", "down"))["fault"] == "hub_stopped"
        assert (await here.cli("send", "--wait", f"ada:{session.id}", "Still there?")).out == "Still there?\n"
        assert not (ada.project / "made").exists()


@pytest.fixture
async def agent(tmp_path):
    """The socket of an SSH agent that has no key."""
    process = await asyncio.create_subprocess_exec("ssh-agent", "-D", "-a", tmp_path / "a", stdout=subprocess.DEVNULL)
    await until((tmp_path / "a").exists)
    yield str(tmp_path / "a")
    process.terminate()
    await process.wait()


@pytest.mark.release
async def test_the_users_forwardings_are_off(tmp_path, context, agent):
    """The control is a plain `ssh` with the same config."""
    local = tmp_path / "local-command"
    context = replace(context, env={**context.env, "SSH_AUTH_SOCK": agent, "DISPLAY": ":77"})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        options = (
            f"ForwardAgent yes\nForwardX11 yes\nForwardX11Trusted yes\nPermitLocalCommand yes\n"
            f"RemoteForward 4567 127.0.0.1:{port}\nLocalForward {tmp_path}/l 127.0.0.1:2222\n"
            f"LocalCommand touch {local}\nLogLevel DEBUG1"
        )
        async with remote_machines(tmp_path, "ada", ssh_options=options) as fleet:
            ada, env = fleet["ada"], fleet.env(context.env)
            # sshd gives the variable for an agent that it forwards, and lists a forwarded port, 11D7, as listening.
            report = f'(echo "agent=$SSH_AUTH_SOCK"; cat /proc/net/tcp) >{ada.folder}/report'
            ada.program.write_text(ada.program.read_text().replace("\n", f"\n{report}\n", 1))

            def forwarded():
                text = (ada.folder / "report").read_text()
                return "agent=/" in text, ":11D7 " in text, (tmp_path / "l").exists(), local.exists()

            async with announced(fleet.reaching(context)) as here:
                await here.api.ok("POST", "machines", {"name": "ada", "target": "ada"})
                assert forwarded() == (False,) * 4

            async def ssh(*arguments):
                pipe = asyncio.subprocess.PIPE
                argv = [shutil.which("ssh", path=env["PATH"]), *arguments]
                process = await asyncio.create_subprocess_exec(*argv, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
                return b"".join(await process.communicate(b"")).decode()

            assert "forwardx11 no" in await ssh(*(f"-o{each}" for each in OPTIONS), "-G", "ada")
            assert "Requesting X11 forwarding" in await ssh("ada", f"{ada.program} --version")
            assert forwarded() == (True,) * 4


@pytest.mark.release
@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
async def test_a_real_host_works_there(tmp_path, context, host):
    async with linked(tmp_path, context, "ada", real_hosts=True) as here:
        project = here.fleet["ada"].project
        steps = script.prompt([{"shell": "echo yes > made"}, {"say": "Made it."}])
        where = ("--machine", "ada", "--host", host, "--cwd", project, "--mode", "ask")
        running = asyncio.create_task(here.cli("dispatch", *where, "--wait", steps, code=None))
        card = (await here.view("ada", lambda view: view["cards"]))["cards"][0]
        await here.cli("answer", f"ada:{card['id']}", "y")
        assert "Made it." in (await running).out
        await here.cli("merge", f"ada:{card['session']}")
        assert (project / "made").read_text() == "yes\n"
