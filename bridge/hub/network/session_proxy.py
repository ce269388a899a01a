"""A session's proxy: it listens in the session's cell, and hands each connection to the command that made it."""

import asyncio
import functools
import resource
import secrets
import shutil
import ssl
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import anyio

from bridge.hub.network import owners
from bridge.hub.network.approvals import CommandApprovals
from bridge.hub.network.command_warden import CommandWarden
from bridge.hub.network.names import Names
from bridge.hub.network.notes import RefusalNotes
from bridge.hub.network.open_ways import OpenWays
from bridge.hub.network.own_registry import OwnRegistry
from bridge.hub.network.questions import Questions
from bridge.hub.network.surroundings import Surroundings
from bridge.model.tasks import TaskScope
from bridge.policy.network.addresses import is_localhost
from bridge.proxy import certificates, client_settings
from bridge.proxy.server import ProxyConnection
from bridge.proxy.upstream import Upstream
from bridge.sandbox.bare.loopback import SharedLoopback
from bridge.sandbox.provision import AllowedCommand, Provision, Service

PORT = 61080
"""Above the range from which Linux picks a free port, and not one that a project's own server is likely to want."""

_loading = threading.Lock()
_issuer = functools.cache(certificates.Authority)
_system_roots = functools.cache(certificates.system_roots)


@functools.lru_cache(maxsize=4)
def _context_trusting(added: tuple[bytes, ...]) -> ssl.SSLContext:
    return certificates.verifying((*_system_roots(), *added))


def _verifying(added: tuple[bytes, ...]) -> ssl.SSLContext:
    """An install opens dozens of connections at once, and each would load all the authorities."""
    with _loading:
        return _context_trusting(added)


class SessionProxy:
    def __init__(self, surroundings: Surroundings, proxy_settings: Callable[[], Mapping[str, str]]) -> None:
        self._proxy_settings = proxy_settings
        self._around = surroundings
        self._folder = surroundings.folder / f"proxy-{secrets.token_hex(4)}"
        self._tasks = TaskScope()
        self._names = Names(self._tasks)
        self._open_ways = OpenWays(surroundings, self._tasks)
        self._by_password: dict[str, CommandWarden] = {}
        self._by_mark: dict[int, CommandWarden] = {}
        self._trusting: tuple[frozenset[str], Path, certificates.Authority, Upstream] | None = None
        self._preparing = asyncio.Lock()
        # Each takes two of the hub's open files, which one command must not use up. Further ones wait their turn.
        self._room = anyio.CapacityLimiter(min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4, 4096))

    async def admit(self, command: AllowedCommand, registries: Sequence[OwnRegistry]) -> Provision:
        files = frozenset(file for registry in registries if not registry.asks for file in registry.authorities)
        async with self._preparing:
            if self._trusting is None or self._trusting[0] != files:
                self._trusting = files, *await asyncio.to_thread(self._prepare, files)
            _, settings, _, upstream = self._trusting
        password, file = secrets.token_hex(16), self._folder / f"{secrets.token_hex(8)}.notes"
        notes, mark = RefusalNotes(file), file.stat().st_ino
        questions = Questions(self._tasks, functools.partial(self._is_running, mark))
        approvals = CommandApprovals(command, self._around, questions, notes)
        warden = CommandWarden(self._around, registries, upstream, self._names, approvals, notes, self._open_ways)
        self._by_password[password] = self._by_mark[mark] = warden
        mirrors = {each.port: self._service(each) for each in registries if is_localhost(each.host)}
        port, services = PORT, mirrors | {PORT: self._service(None)}
        if isinstance(ports := self._around.ports(), SharedLoopback):
            port, services = await ports.answer(self, self._service(None)), {}
        env = client_settings.variables(port, password, self._around.context.env)
        if mirrors and not services:  # The registry itself has its port here, so clients must go by the proxy.
            env |= {"no_proxy": "", "NO_PROXY": ""}
        return Provision(
            env,
            files={client_settings.MOUNT_POINT: str(settings), owners.MARK: str(file)},
            services=services,
            notes=(str(file),),
            awaits_card=approvals.expects_a_card(),
        )

    def _prepare(self, files: frozenset[str]) -> tuple[Path, certificates.Authority, Upstream]:
        env, issuer, folder = self._around.context.env, _issuer(), self._folder / secrets.token_hex(4)
        added = tuple(certificates.users_roots(env, sorted(files)))
        client_settings.write_files(folder, _system_roots(), (issuer.certificate, *added))
        others = {name: value for name, value in self._proxy_settings().items() if not env.get(name.upper())}
        return folder, issuer, Upstream({**others, **env}, lambda: _verifying(added))

    def _service(self, mirror: OwnRegistry | None) -> Service:
        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if self._trusting is None or self._room.statistics().tasks_waiting >= self._room.total_tokens:
                return
            connection = ProxyConnection(reader, writer, *self._trusting[2:])
            ends = writer.get_extra_info("peername")[1], writer.get_extra_info("sockname")[1]
            identify = functools.partial(self._identify, *ends)
            async with self._room:
                await (
                    connection.serve_as(mirror.host, mirror.port, identify) if mirror else connection.serve(identify)
                )

        return serve

    async def _identify(self, client_port: int, server_port: int, password: str | None) -> CommandWarden | None:
        """A password is the quick way. It can be passed on, so it is not enough for what a person approved."""
        claimed, ports = self._by_password.get(password or ""), self._around.ports()
        if (claimed and not claimed.approvals.any) or ports is None:
            return claimed
        mark = await asyncio.to_thread(owners.mark_behind, ports, client_port, server_port)
        if mark in self._by_mark:
            return self._by_mark[mark]
        # A process with a sandbox of its own hides its mark. Its password then holds while its command runs.
        running = await asyncio.to_thread(owners.marks_in, ports)
        return claimed if any(self._by_mark.get(each) is claimed for each in running) else None

    async def _is_running(self, mark: int) -> bool:
        ports = self._around.ports()
        return ports is not None and mark in await asyncio.to_thread(owners.marks_in, ports)

    async def close(self) -> None:
        self._by_password.clear()
        self._by_mark.clear()
        await self._tasks.close()
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)
