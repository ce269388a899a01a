"""Remote machines: each has real sshd, a home, and namespaces of its own for the network and for processes.

async with remote_machines(tmp_path, "ada", "bob") as fleet, hub_api(fleet.reaching(context)) as api:
    await api.ok("POST", "machines", {"name": "ada", "target": "ada"})
    there = await fleet["ada"].api()
    session = await there.session("light", fleet["ada"].project)
    fleet["ada"].wire.cut()
"""

import asyncio
import contextlib
import getpass
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from bridge.hub.settings.data_folder import DataFolder
from bridge.server.address import find_hub
from tests.support.api import api_at
from tests.support.cli import BRIDGE
from tests.support.hosts import ROOT
from tests.support.remote.wire import Wire
from tests.support.repository import make_repository
from tests.support.waiting import until

_SSH_PORT = 2222
_PATH = "/usr/local/bin:/usr/bin:/bin"
_PIPE = asyncio.subprocess.PIPE


def _new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True, env={"PATH": _PATH})
    return path.with_suffix(".pub").read_text()


def _write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def with_light_host(folder):
    """The variables with which `bridge` has the host `light`."""
    (record := folder / "site/light_host-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: light-host\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[bridge.hosts]\nlight = light_host:HOST\n")
    shutil.copy(Path(__file__).with_name("light_host.py"), folder / "site")
    _write_program(folder / "bin/light", "echo 1.0.0")
    return {"PYTHONPATH": str(folder / "site"), "PATH": f"{folder}/bin:{_PATH}"}


class RemoteMachine:
    def __init__(self, fleet, name, real_hosts):
        self.name, self._fleet, self._real_hosts = name, fleet, real_hosts
        self.folder = fleet.folder / name
        self.home, self.project = self.folder / "home", self.folder / "project"
        self.data = DataFolder(self.folder / ("real/data" if real_hosts else "data"))
        self.program = self.home / ".local/bin/bridge"
        """As after `uv tool install`, it is not on the PATH of an SSH command. A test may rewrite or remove it."""
        self.wire = Wire(self.folder, _SSH_PORT)

    def _furnish(self, config, public_key):
        self.project.mkdir(parents=True)
        make_repository(self.project)
        env = with_light_host(self.folder) | {"BRIDGE_HOME": str(self.data.root)}
        (self.folder / "env").write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in env.items()))
        if not self._real_hosts:
            self.data.root.mkdir()
            self.data.config.write_text(config)
        _write_program(self.program, f'. {self.folder}/env\nexec {BRIDGE} "$@"')
        (self.folder / "authorized").write_text(public_key)
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{_SSH_PORT}\nHostKey {self._fleet.folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {self.folder}/authorized\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            f"SetEnv HOME={self.home}\nX11Forwarding yes\nAcceptEnv *\nLogLevel VERBOSE\n"
        )

    @contextlib.asynccontextmanager
    async def _running(self):
        sshd = shutil.which("sshd", path="/usr/sbin:/usr/bin:/sbin")
        argv = [sys.executable, "-m", "tests.support.remote.inside", self.folder, sshd, str(self._real_hosts)]
        if os.getuid() == 0:  # Root's sshd wants this folder, which only a running service has made.
            argv = ["sh", "-c", 'mount -t tmpfs -o mode=755 run /run; mkdir /run/sshd; exec "$@"', "-", *argv]
        env = {name: os.environ[name] for name in ("PATH", "TEST_PROOFS") if name in os.environ}
        self.process = await asyncio.create_subprocess_exec(
            ROOT / "scripts/offline", *argv, env=env, cwd=ROOT, stdin=_PIPE, stdout=_PIPE
        )
        try:
            assert await self.process.stdout.readline() == b"ready\n"
            async with self.wire.laid():
                yield
        finally:
            self.process.stdin.close()
            await self.process.wait()

    async def run(self, line):
        """Runs a shell line there, by a way that no cut touches, and gives its output."""
        async with Wire(self.folder, _SSH_PORT).laid() as wire:
            argv = [shutil.which("ssh"), "-F", self._fleet.folder / "plain_config", "-p", str(wire.port), "127.0.0.1"]
            process = await asyncio.create_subprocess_exec(*argv, line, env={}, stdin=subprocess.DEVNULL, stdout=_PIPE)
            output, _ = await process.communicate()
        assert process.returncode == 0, output
        return output.decode()

    async def start_hub(self):
        """As its owner would by hand. Otherwise the link starts it."""
        await self.run(f"setsid {self.program} serve --no-open >{self.folder}/hub.log 2>&1 </dev/null &")
        await until(lambda: (self.data.runs / "serve.address").exists() and find_hub(self.data))

    async def stop_hub(self, signal="TERM"):
        """Signals whichever of the machine's processes holds the hub's lock."""
        lock = self.data.runs / "serve.lock"
        await self.run(f"kill -{signal} $(find /proc/[0-9]*/fd -lname {lock} 2>/dev/null | cut -d/ -f3 | sort -u)")
        await until(lambda: not find_hub(self.data))

    async def api(self):
        """A client of the hub that runs there now, by a way that no cut touches."""
        address = await until(lambda: find_hub(self.data))
        wire = await self._fleet.stack.enter_async_context(Wire(self.folder, int(address.url.split(":")[2])).laid())
        api = await self._fleet.stack.enter_async_context(api_at(f"http://127.0.0.1:{wire.port}", address.token))
        api.token = address.token
        return api


class Fleet(dict):
    """The machines by name, which is also each one's alias in the user's SSH config."""

    def __init__(self, folder, stack):
        super().__init__()
        self.folder, self.stack = folder, stack
        self.ssh_config, self.known_hosts = folder / "ssh_config", folder / "known_hosts"

    def env(self, env):
        """`env` with an `ssh` that reads `ssh_config`. The real one ignores HOME when it looks for its files."""
        return dict(env) | {"PATH": f"{self.folder}/bin:{env['PATH']}"}

    def reaching(self, context):
        return replace(context, env=self.env(context.env))


@contextlib.asynccontextmanager
async def remote_machines(folder, *names, config='sandbox = "off"\n', ssh_options="", real_hosts=False):
    """No hub runs on them yet. Each has the host `light`, or with `real_hosts` those and a scripted model.

    `config` is a light hub's `config.toml`, and `ssh_options` are lines of the user's config for every host.
    """
    async with contextlib.AsyncExitStack() as stack:
        (folder := folder / "machines").mkdir()
        fleet, public_key = Fleet(folder, stack), _new_key(folder / "key")
        fleet.known_hosts.write_text(f"remote {_new_key(folder / 'host')}")
        for name in names:
            machine = fleet[name] = RemoteMachine(fleet, name, real_hosts)
            machine._furnish(config, public_key)
            await stack.enter_async_context(machine._running())
        plain = (
            f"HostName 127.0.0.1\nHostKeyAlias remote\nUser {getpass.getuser()}\nIdentityFile {folder}/key\n"
            f"IdentitiesOnly yes\nUserKnownHostsFile {fleet.known_hosts}\nKexAlgorithms curve25519-sha256\n"
        )
        (folder / "plain_config").write_text(plain)
        ports = "".join(f"Host {name}\nPort {machine.wire.port}\n" for name, machine in fleet.items())
        fleet.ssh_config.write_text(f"{ports}Host {' '.join(names)}\n{ssh_options}\n{plain}")
        _write_program(folder / "bin/ssh", f'exec {shutil.which("ssh")} -F {fleet.ssh_config} "$@"')
        yield fleet
