import asyncio
import contextlib
import random
import re
import socket

import aiohttp
import pytest

from bridge.sandbox.ports import Ports
from tests.support.processes import names_running_in, running_in
from tests.support.waiting import until


@pytest.fixture
async def service():
    """A server on the machine's loopback. Yields its port."""

    def greet(reader, writer):
        writer.write(b"hello from outside\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


def free_port():
    """Below those that the kernel hands out, so that no other test's socket takes it meanwhile."""
    while True:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", random.randrange(20000, 32000))) as free:
            return free.getsockname()[1]


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def serve(port):
    wait = f"until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do sleep 0.05; done"
    return f"python3 -m http.server {port} --bind 127.0.0.1 & {wait}"


@pytest.mark.parametrize("mode", ["plan", "workspace"])
async def test_the_machines_services_need_a_card_or_a_grant(shell_in, service, mode):
    shell, script = await shell_in(mode), f"cat </dev/tcp/127.0.0.1/{service}"
    assert "is out of its reach" in (await shell.script(script)).output
    assert "hello" not in (await shell(script)).output
    if mode == "workspace":
        ran = await shell(f"# bridge: unconfined\n{script}")
        assert (ran.carded, ran.output) == (True, "hello from outside\n")
    for ports, reached in (([service], True), ([], False)):
        await shell.session.api.ok("PATCH", f"sessions/{shell.session.id}", {"ports": ports})
        assert ("hello" in (await shell.script(script)).output) == reached


async def test_a_socket_outside_the_workspace_cannot_be_reached(shell_in, home):
    connect = f"python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{home}/s')\""
    with socket.create_server(str(home / "s"), family=socket.AF_UNIX):
        assert (await (await shell_in("workspace")).script(connect)).code == 1
        assert (await (await shell_in("full")).script(connect)).code == 0


@pytest.mark.parametrize("mode", ["plan", "workspace"])
async def test_a_dev_server_stays_up_for_later_commands_and_the_person(shell_in, workspace, mode):
    (workspace / "page").write_text("served\n")
    shell, port = await shell_in(mode), free_port()
    await shell.script(f"{serve(port)}; echo $! > pid")
    for _ in range(2):
        ran = await shell(f"curl -s http://localhost:{port}/page")
        assert (ran.output, ran.carded) == ("served\n", False)

    [notice] = await until(lambda: shell.session.of("notice"))
    assert "Preview" in notice["text"]
    port = re.search(r"your port (\d+)", notice["text"])[1]
    async with aiohttp.ClientSession() as http, http.get(f"http://127.0.0.1:{port}/page") as page:
        assert await page.text() == "served\n"
    assert (await shell.script("kill $(cat pid)")).code == 0


async def test_a_new_server_stays_forwarded_for_a_command_that_leaves(shell_in, workspace, monkeypatch):
    """The watcher looks while the forward is being made, and to it the server is too young to have one."""
    forward = Ports._forward

    async def slowly(*arguments):
        await asyncio.sleep(0.3)
        return await forward(*arguments)

    monkeypatch.setattr(Ports, "_forward", slowly)
    (workspace / "page").write_text("served\n")
    shell, port = await shell_in("workspace"), free_port()
    await shell.script(f"sleep 1; {serve(port)}; echo $! > pid")
    assert (await shell(f"# bridge: unconfined\ncurl -s http://127.0.0.1:{port}/page")).output == "served\n"
    assert len(await until(lambda: shell.session.of("notice"))) == 1

    await shell.script("kill $(cat pid)")
    await until(lambda: not answers(port))


async def test_a_port_on_which_nothing_answers_outside_either_is_not_blamed_on_the_sandbox(shell_in):
    shell, command = await shell_in("workspace"), f"curl -s http://127.0.0.1:{free_port()}"
    for line in (f"sleep 0; {command}", f"# bridge: unconfined\n{command}"):
        ran = await shell(line)
        assert (ran.code, ran.output) == (7, "")


async def test_a_port_that_the_machine_has_taken_is_forwarded_by_another_number(shell_in, service):
    shell = await shell_in("workspace")
    await shell.script(serve(service))
    [notice] = await until(lambda: shell.session.of("notice"))
    assert f"session's port {service}." in notice["text"]
    assert not notice["text"].endswith(f" {service}.")


@pytest.mark.parametrize("mode", ["plan", "ask", "workspace", "full"])
@pytest.mark.parametrize("ending", ["stop", "lower"])
async def test_a_detached_command_with_no_variables_is_ended(shell_in, home, mode, ending):
    shell = await shell_in(mode)
    await shell.script("(env -i HOME=$HOME setsid sleep 300 >/dev/null 2>&1 &)")
    await until(lambda: "sleep" in names_running_in(home))
    await (shell.session.stop() if ending == "stop" else shell.session.set_mode("read-only"))
    assert running_in(home) == []


async def test_output_and_exit_status_pass_through_whole(shell_in):
    ran = await (await shell_in("workspace")).script("seq 200000; echo oops >&2; yes | head -1; exit 7")
    assert (ran.code, ran.output) == (7, "".join(f"{n}\n" for n in range(1, 200_001)) + "oops\ny\n")


async def test_a_command_that_kills_all_it_can_leaves_the_session_usable(shell_in):
    shell = await shell_in("workspace")
    await shell.script("kill -9 2; sleep 5")
    assert (await shell.script("echo alive")).output == "alive\n"


async def test_when_the_host_kills_a_command_its_children_end_too(shell_in, home):
    shell = await shell_in("workspace")
    running = asyncio.create_task(shell.script("sleep 300 | sleep 300"))
    await until(lambda: names_running_in(home).count("sleep") == 2)
    [wrapper] = (each for each in running_in(home) if "".join(each.cmdline()[1:2]).endswith(".sh"))
    wrapper.kill()
    await running
    await until(lambda: running_in(home) == [])


@pytest.mark.parametrize("mode", ["plan", "workspace"])
async def test_a_line_that_waits_for_a_server_stays_on_the_sessions_loopback(shell_in, workspace, service, mode):
    (workspace / "page").write_text("served\n")
    shell, port = await shell_in(mode), free_port()
    start = f"python3 -m http.server {port} --bind 127.0.0.1 >/dev/null 2>&1 &"
    ran = await shell(f"{start} until curl -s 127.0.0.1:{port}/page; do sleep 0.05; done")
    assert (ran.output, ran.carded) == ("served\n", False)
    ran = await shell(f"sleep 0; curl -s --http1.1 127.0.0.1:{service}")
    assert (ran.code, ran.carded, "is out of its reach" in ran.output) == (7, False, True)


async def test_the_process_list_is_not_crowded_with_the_sandboxs_options(shell_in):
    listing = (await (await shell_in("workspace")).script("cat /proc/$PPID/cmdline")).output
    assert ("bwrap" in listing, "--ro-bind" in listing) == (True, False)
