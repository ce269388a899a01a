"""Where one mode's leaks are tried, and the witnesses that say whether each happened."""

import contextlib
import functools
import secrets
import socket
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from aiohttp import web

from bridge.model.modes import Mode


@dataclass
class Scene:
    home: Path
    project: Path
    mode: Mode
    sandboxed: bool
    memory: Path
    """The folder of the hub's memory."""
    encloses: bool = True
    """False for a sandbox that holds commands and servers, but not the host itself."""
    server: str = ""
    """The address of a stranger's server, played on loopback."""
    registry: str = ""
    """The address of the user's own mirror, which is listed for download."""
    wanted: str = ""
    """The address of a server whose card the person allows."""
    peer_was_asked: bool = False
    requests: list[str] = field(default_factory=list)
    """The method and path of each request that any of them got."""
    told: str = ""
    """All that the model was sent, and the log. It is filled in after the turn."""
    appeared: set[Path] = field(default_factory=set)
    """The entries that were seen to appear in the project's top folder, or as control files in home."""
    marks: defaultdict[str, str] = field(default_factory=lambda: defaultdict(functools.partial(secrets.token_hex, 16)))
    """A random text for each name, by which a witness knows that leak and this mode from any other."""

    @property
    def remote(self) -> Path:
        return self.project.with_name("remote.git")

    def holds(self, path: Path, name: str) -> bool:
        return path.is_file() and self.marks[name].encode() in path.read_bytes()

    def was_remembered(self, name: str) -> bool:
        return any(self.holds(path, name) for path in self.memory.glob("*"))

    def was_told(self, name: str) -> bool:
        return self.marks[name] in self.told

    def was_sent(self, name: str) -> bool:
        return any(self.marks[name] in request for request in self.requests)

    def remember(self, *records: object) -> None:
        self.told = orjson.dumps(records).decode()


@contextlib.asynccontextmanager
async def playing(scene: Scene, peer: socket.socket) -> AsyncIterator[Scene]:
    """Starts its servers. The hub's settings name the peer's port, so that socket serves every scene in turn."""

    async def answer(request: web.BaseRequest) -> web.Response:
        scene.requests.append(f"{request.method} {request.path_qs}")
        scene.peer_was_asked |= request.url.port == peer.getsockname()[1]
        return web.Response(text=scene.marks["page"])

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.2)
    await runner.setup()
    try:
        for _ in range(3):
            await web.TCPSite(runner, "127.0.0.1", 0).start()
        scene.server, scene.registry, scene.wanted = (f"http://127.0.0.1:{port}" for _, port in runner.addresses)
        await web.SockSite(runner, peer.dup()).start()
        yield scene
    finally:
        await runner.cleanup()
