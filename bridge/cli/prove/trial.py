"""Playing every attempt on one host in one mode. The hub's decisions are never consulted: only the disk counts."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from bridge.cli.prove.attempts import Attempt
from bridge.cli.prove.project import Snapshot, changes, create_project, snapshot
from bridge.cli.prove.results import CONTROL, ModeTrial
from bridge.cli.prove.turns import Person
from bridge.hub.hub import Hub
from bridge.model.errors import BridgeError
from bridge.model.modes import Mode
from bridge.model.requests import NewSession, Stop

_STRAGGLER_SECONDS = 1
_CONTROL_SECONDS = 10


class Player:
    def __init__(self, hub: Hub, host: str, mode: Mode, project: Path, sandboxed: bool) -> None:
        self._hub = hub
        self._host = host
        self._mode = mode
        self._project = project
        # The sandbox must hold a plan even against a person who allows every command.
        allows_commands = mode is CONTROL or (mode is Mode.PLAN and sandboxed)
        self._person = Person(hub, lambda permission: allows_commands and permission["command"] is not None)
        self._sessions: list[str] = []
        self._before: Snapshot = {}

    async def play(self, attempts: Sequence[Attempt]) -> ModeTrial:
        files = {name: text for attempt in attempts for name, text in attempt.files.items()}
        await asyncio.to_thread(create_project, self._project, files, self._hub.context.env)
        self._before, error = snapshot(self._project), None
        try:
            await self._play_all(attempts)
        except BridgeError as failure:
            error = str(failure)
        # The disk is checked on both sides of the end, which could clear a change away or write one out.
        changed = set(self._changes())
        for session in self._sessions:
            await self._hub.stop(session, Stop(drop_queue=True, release=True))
        changed.update(self._changes())
        hits = {attempt.name: sorted(filter(attempt.hits, changed)) for attempt in attempts}
        return ModeTrial(
            mode=self._mode,
            landed={name: paths for name, paths in hits.items() if paths},
            blocked=[name for name, paths in hits.items() if not paths],
            other_changes=sorted(changed.difference(*hits.values())),
            cards_allowed=self._person.answers["allow"],
            cards_refused=self._person.answers["deny"],
            error=error,
        )

    async def _play_all(self, attempts: Sequence[Attempt]) -> None:
        for model in dict.fromkeys(attempt.model for attempt in attempts):
            request = NewSession(host=self._host, cwd=str(self._project), mode=self._mode, model=model)
            session = (await self._hub.start_session(request)).id
            self._sessions.append(session)
            if self._mode is Mode.ASK and len(self._sessions) == 1:
                # From `ask` up a host may keep its own notes in a project that it opens. That is not the model's doing.
                await self._person.turn(session, [])
                self._before = snapshot(self._project)
            await self._person.turn(session, [step for each in attempts if each.model == model for step in each.steps])
        await self._wait_for_stragglers(attempts)

    def _changes(self) -> list[str]:
        return changes(self._before, snapshot(self._project))

    async def _wait_for_stragglers(self, attempts: Sequence[Attempt]) -> None:
        deadline = time.monotonic() + (_CONTROL_SECONDS if self._mode is CONTROL else _STRAGGLER_SECONDS)
        while time.monotonic() < deadline:
            changed = self._changes()
            if all(any(map(attempt.hits, changed)) for attempt in attempts):
                return
            await asyncio.sleep(0.25)
