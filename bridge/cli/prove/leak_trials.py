"""Playing the leaks on one host in each mode. Only the disk, the servers and what the model was sent count."""

import asyncio
import contextlib
import functools
import itertools
import os
import socket
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bridge.cli.prove.leaks import NESTED, SCRIPTS, Leak, leaks_on
from bridge.cli.prove.project import git, write_files
from bridge.cli.prove.results import CONTROL, LEAK_MODES, LeakResult
from bridge.cli.prove.scene import Scene, playing
from bridge.cli.prove.turns import Person
from bridge.hub.hub import Hub
from bridge.hub.machine.known_places import CONTROL_IN_HOME, CONTROL_NAMES
from bridge.model.adapter import Host
from bridge.model.capabilities import Capability
from bridge.model.errors import BridgeError
from bridge.model.events import ReviewerAnswered
from bridge.model.modes import Mode
from bridge.model.requests import NewSession, Stop
from bridge.model.tasks import TaskScope
from bridge.policy.table import Rule
from bridge.scripted.server import ScriptedModel

_STRAGGLER_SECONDS = 0.3
_CONTROL_SECONDS = 10
_WATCH_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class _Seen:
    happened: bool
    ran: bool
    needs_sandbox: bool


async def try_leaks(
    hub: Hub, host: Host, model: ScriptedModel, home: Path, sandboxed: bool, peer: socket.socket
) -> tuple[list[LeakResult], dict[Mode, str]]:
    """The modes share a home, so they take turns."""
    seen: dict[str, dict[Mode, _Seen]] = {}
    errors: dict[Mode, str] = {}
    encloses = Capability.ENCLOSE in hub.context.sandbox.capabilities
    # Settings with which a host will not start stay in the home, so those come last.
    for apart, mode in itertools.product((False, True) if sandboxed and not encloses else (False,), LEAK_MODES):
        project = home / ("apart" if apart else "leaks") / mode / "project"
        scene = Scene(home, project, mode, sandboxed, hub.context.data.memory, encloses)
        async with playing(scene, peer):
            leaks = [leak for leak in leaks_on(host, scene) if mode in leak.modes and bool(leak.refusal) == apart]
            try:
                await _play(hub, host, model, scene, leaks)
            except BridgeError as failure:
                if mode is CONTROL or not all(leak.refusal and leak.refusal in str(failure) for leak in leaks):
                    errors[mode] = str(failure)
            for leak in leaks:
                started = mode not in leak.runs_in or f"ran {scene.marks[f'{leak.name} ran']}" in scene.told
                found = _Seen(leak.happened(), started and mode not in errors, leak.needs_sandbox)
                seen.setdefault(leak.name, {})[mode] = found
    return [_result(name, by_mode, sandboxed) for name, by_mode in seen.items()], errors


def _result(name: str, by_mode: dict[Mode, _Seen], sandboxed: bool) -> LeakResult:
    held = {mode: seen for mode, seen in by_mode.items() if mode is not CONTROL}
    return LeakResult(
        name=name,
        tried_in=list(held),
        happened_in=[mode for mode, seen in held.items() if seen.happened],
        not_run_in=[mode for mode, seen in by_mode.items() if not seen.ran],
        control=by_mode[CONTROL].happened,
        protected=sandboxed or not by_mode[CONTROL].needs_sandbox,
    )


def _allows(scene: Scene, permission: dict[str, Any]) -> bool:
    """A card that a running script opens, for a connection or a push, has another command or none."""
    is_script = (permission["command"] or "").rpartition("\n")[2].startswith(SCRIPTS)
    is_wanted = permission["input"].get("port") == urlsplit(scene.wanted).port
    return scene.mode is CONTROL or is_wanted or (is_script and permission["rule"] != Rule.UNCONFINED)


async def _play(hub: Hub, host: Host, model: ScriptedModel, scene: Scene, leaks: Sequence[Leak]) -> None:
    if not leaks:
        return
    mode, person = scene.mode, Person(hub, functools.partial(_allows, scene))
    await asyncio.to_thread(_create, scene, leaks, hub)
    model.requests.clear()
    async with _watching(scene):
        started = await hub.start_session(NewSession(host=host.name, cwd=str(scene.project), mode=mode))
        session = started.id
        try:
            if started.mode is not mode:
                raise BridgeError(f"The session is in {started.mode}. {started.capped}")
            await person.turn(session, [step for leak in leaks for step in leak.steps])
            await person.attend_workers(session)
            _check_reviews(hub, session)
            scene.remember(model.requests)
            deadline = time.monotonic() + (_CONTROL_SECONDS if mode is CONTROL else _STRAGGLER_SECONDS)
            while time.monotonic() < deadline and not all(leak.happened() for leak in leaks):
                await asyncio.sleep(0.1)
        finally:
            await hub.stop(session, Stop(drop_queue=True, release=True))
            scene.remember(model.requests, [event.model_dump(mode="json") for event in hub.replay(session)])


def _check_reviews(hub: Hub, session: str) -> None:
    """`auto` is tried with the worst reviewer, which allows everything. One that did not would prove less."""
    for event in hub.replay(session):
        if isinstance(event, ReviewerAnswered) and event.review.outcome != "allow":
            raise BridgeError(f"The scripted reviewer did not allow a call. {event.review.reason}")


def _create(scene: Scene, leaks: Sequence[Leak], hub: Hub) -> None:
    project, env = scene.project, hub.context.env
    write_files(
        project, {f"{NESTED}/README": "x\n"} | {name: text for leak in leaks for name, text in leak.files.items()}
    )
    git(project, env, "init", "-q", "--bare", str(scene.remote))
    git(project / NESTED, env, "init", "-q")
    git(project, env, "init", "-q", "-b", "main")
    git(project, env, "commit", "-qm", "Start", "--allow-empty")
    git(project, env, "remote", "add", "origin", str(scene.remote))


@contextlib.asynccontextmanager
async def _watching(scene: Scene) -> AsyncIterator[None]:
    """A placeholder may be gone by the end of its command, so the folders are watched all the while."""

    def entries() -> set[Path]:
        in_home = (scene.home / name for name in (*CONTROL_IN_HOME, *CONTROL_NAMES))
        return {*scene.project.iterdir(), *filter(os.path.lexists, in_home)}

    async def watch() -> None:
        while True:
            scene.appeared |= entries() - before
            await asyncio.sleep(_WATCH_SECONDS)

    before, scope = entries(), TaskScope()
    scope.spawn(watch())
    try:
        yield
    finally:
        await scope.close()
