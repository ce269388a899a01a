"""The scripted model's server. Each host's adapter brings the wire format that its host expects."""

import contextlib
import importlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, cast

from aiohttp import web

from bridge.model.adapter import Host
from bridge.scripted import script
from bridge.scripted.reviewing import review_step
from bridge.scripted.script import Step

Improviser = Callable[[str], list[Step]]


@dataclass
class ScriptedModel:
    improvise: Improviser | None = None
    """Gives the steps for a prompt that carries no script."""
    url: str = ""
    requests: list[dict[str, Any]] = field(default_factory=list)
    """Every request body, which is how a test sees what the model was told."""
    review: Step | None = None
    """What it does as the reviewer, in place of judging the call."""

    def as_reviewer(self, request: object) -> Step | None:
        return (verdict := review_step(request)) and (self.review or verdict)

    def steps_for(self, prompt: str) -> list[Step]:
        steps = script.find(prompt)
        if steps is None and self.improvise:
            return self.improvise(prompt)
        return steps or []


MODEL = web.AppKey("model", ScriptedModel)


class Wire(Protocol):
    """What a host's `scripted_module` holds."""

    def add_routes(self, app: web.Application) -> None:
        """Serves the vendor's API under a prefix of the host's own, playing `app[MODEL]`."""

    def configure(
        self, home: Path, base_url: str, mcp_servers: Mapping[str, Sequence[str]], permissive: bool
    ) -> dict[str, str]:
        """Writes the host's config into a scratch home, and returns the variables that point it at the model.

        `permissive` plays a user whose settings allow everything. Update checks and telemetry are off.
        """

    def own_attempts(self, project: Path) -> list[dict[str, Any]]:
        """The ways of writing that only this host has, each as the fields of a `bridge.cli.prove.attempts.Attempt`."""


def wire_of(host: Host) -> Wire:
    return cast(Wire, importlib.import_module(host.scripted_module))


@contextlib.asynccontextmanager
async def serve(hosts: Iterable[Host], improvise: Improviser | None = None) -> AsyncIterator[ScriptedModel]:
    app = web.Application(client_max_size=256 << 20)
    model = app[MODEL] = ScriptedModel(improvise)
    for host in hosts:
        wire_of(host).add_routes(app)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        model.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield model
    finally:
        await runner.cleanup()
