"""A link beside what else is on a machine: the user's SSH config and daemons, agents, and a shared data folder."""

import asyncio
import socket
from dataclasses import replace

import psutil
import pytest

from bridge.cli import machine_relay, machines
from bridge.cli.everywhere import other_machines
from bridge.hub.settings.data_folder import DataFolder
from bridge.machines.ssh import greeting_of, start_ssh
from bridge.machines.wire import LinkFailure
from bridge.model.errors import Conflict
from bridge.model.machines import NewMachine
from bridge.server.address import Address, announce, find_hub, sole_server
from tests.support.api import hub_api
from tests.support.remote.machines import remote_machines


@pytest.fixture
def data(tmp_path):
    (data := DataFolder(tmp_path / "shared")).create()
    return data


async def test_a_daemon_that_ssh_started_outlasts_the_link(tmp_path):
    """A jump host's `ControlPersist` makes one, and the user's own logins may have joined it."""
    (tmp_path / "ssh").write_text("#!/bin/sh\necho $(sleep 600 >/dev/null 2>&1 & echo $!)\nexec cat\n")
    (tmp_path / "ssh").chmod(0o755)
    ssh = await start_ssh(["ssh"], {"PATH": f"{tmp_path}:/usr/bin:/bin"})
    daemon = psutil.Process(int(await ssh.stdout.readline()))
    await ssh.end()
    assert ssh.process.returncode is not None
    assert daemon.status() != psutil.STATUS_ZOMBIE
    daemon.kill()


@pytest.mark.parametrize("unknown", ["command", "option"])
async def test_a_release_that_does_not_know_the_relays_words_is_named(unknown):
    script = f"echo bridge-found 0.0.9; echo No such {unknown} >&2; exit 2"
    ssh = await start_ssh(["sh", "-c", script], {"PATH": "/usr/bin:/bin"})
    await ssh.process.wait()
    with pytest.raises(LinkFailure, match=r"Its bridge 0\.0\.9 cannot link"):
        await greeting_of(ssh, NewMachine(name="a", target="a"))
    await ssh.end()


def test_the_address_of_a_hub_on_another_computer_is_not_taken_for_one_here(data):
    address, lock = Address("http://127.0.0.1:1", "token"), data.runs / "serve.lock"
    with sole_server(data):
        announce(data, address)
        lock.write_text(lock.read_text().replace(socket.gethostname(), "renamed", 1))
        assert find_hub(data) == address
        lock.write_text("node2\nanother-boot")
        with pytest.raises(Conflict, match="another computer, node2"):
            find_hub(data)
    assert find_hub(data) is None


async def test_the_relay_starts_no_hub_in_the_data_folder_of_the_hub_that_runs_it(data, capfd, monkeypatch):
    monkeypatch.delenv("BRIDGE_COMMAND", raising=False)
    (data.runs / ".adding-1").touch()
    assert await machine_relay.relay(str(data.root), None, ".adding-1") == 1
    assert "this hub's own data folder" in capfd.readouterr().out


async def test_an_agent_sees_no_machine(monkeypatch):
    monkeypatch.setenv("BRIDGE_COMMAND", "x")
    monkeypatch.setattr("bridge.cli.everywhere.chosen_machine", lambda: "ada")
    for command in (
        lambda: machines.list_machines(True),
        lambda: machines.status(None, True),
        lambda: other_machines(None),
    ):
        with pytest.raises(Conflict, match="An agent cannot"):
            await command()


@pytest.mark.release
async def test_a_jump_host_and_a_config_for_terminals_do_not_get_in_the_way(tmp_path, context):
    async with remote_machines(tmp_path, "ada") as fleet:
        ada, master = fleet["ada"], tmp_path / "m"
        # ada is its own jump host, and its sshd is on port 2222 in there.
        fleet.ssh_config.write_text(
            "Host inner\nProxyJump ada\nPort 2222\nRemoteCommand tmux attach\nRequestTTY force\nSetEnv GREETED=1\n"
            f"Host ada\nPort {ada.wire.port}\nControlMaster auto\nControlPersist 120\nControlPath {master}\n"
            f"Host *\n{(fleet.folder / 'plain_config').read_text()}"
        )
        for name in (".bashrc", ".profile"):
            (ada.home / name).write_text("printf 'Welcome, with no line end'; echo 'No mail' >&2\n")
        env = fleet.env(context.env)

        async def tell_master(command):
            argv = fleet.folder / "bin/ssh", "-O", command, "ada"
            return await (await asyncio.create_subprocess_exec(*argv, env=env)).wait()

        async with hub_api(replace(context, env=env)) as api:
            assert (await api.ok("POST", "machines", {"name": "inner", "target": "inner"}))["state"] == "up"
            own = {"name": "me", "target": "inner", "data_folder": str(context.data.root)}
            _, refusal = await api.request("POST", "machines", own)
            assert "this hub's own data folder" in refusal["error"]["message"]
            await api.ok("DELETE", "machines/inner")
        assert (await tell_master("check"), await tell_master("exit")) == (0, 0)
