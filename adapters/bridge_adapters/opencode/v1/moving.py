"""A session as the hub holds it. Under it, the conversation can move to the server that suits its mode."""

import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace

import anyio

from bridge.model.adapter import Link, Prompt, SessionSpec
from bridge.model.choices import Effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import TurnEnded
from bridge.model.modes import Mode
from bridge.model.tasks import TaskScope
from bridge_adapters.opencode.v1.session import OpenCodeSession

log = logging.getLogger(__name__)

Place = Callable[[SessionSpec, Link], Awaitable[OpenCodeSession]]
"""Opens a conversation on the server that suits the link's mode."""


class MovingSession:
    """Between turns the hub moves a session, by opening it anew. This does so where the hub cannot know."""

    def __init__(self, session: OpenCodeSession, link: Link, place: Place) -> None:
        self.current = session
        self._link = link
        self._place = place
        self._tasks = TaskScope()
        self._stopped = self._prompting = False
        session.hand_over = self._hand_over

    @property
    def version(self) -> str:
        return self.current.version

    async def prompt(self, prompt: Prompt) -> None:
        await self._begin(lambda: self.current.prompt(prompt))

    async def compact(self, focus: str) -> None:
        await self._begin(lambda: self.current.compact(focus))

    async def _begin(self, start: Callable[[], Awaitable[None]]) -> None:
        if (await self._arrived()).closed:
            await self._move()
        self._prompting = True
        try:
            await start()
        except HostError as error:
            if error.problem is not Problem.UNSAFE_PROJECT:
                raise
            await self._move()  # Code has come into the project since the session opened.
            await start()
        finally:
            self._prompting = False

    async def _move(self) -> None:
        await self.current.close()
        spec = replace(self.current.spec, conversation=self.current.conversation, fork=None)
        self.current = await self._place(spec, self._link)
        self.current.hand_over = self._hand_over

    def _hand_over(self, message: str) -> None:
        self._stopped = False
        self._tasks.spawn(self._carry_on(message))

    async def _carry_on(self, message: str) -> None:
        try:
            await self._move()
        except Exception as error:
            if not isinstance(error, HostError):
                log.exception("Could not move an OpenCode session")
            self._link.lost(f"The session could not move to another OpenCode server. {error}")
            return
        if self._stopped:
            self._link.emit(TurnEnded(status="stopped"))
        else:
            self.current.carry_on(message)

    async def _arrived(self) -> OpenCodeSession:
        await self._tasks.wait()
        return self.current

    async def steer(self, prompt: Prompt) -> bool:
        return await (await self._arrived()).steer(prompt)

    async def interrupt(self, spared: Collection[str] = ()) -> None:
        self._stopped = True
        await (await self._arrived()).interrupt()

    async def choose(self, model: str | None, effort: Effort | None, agent: str | None) -> bool:
        (await self._arrived()).choose(model, effort, agent)
        return True

    async def mode_changed(self) -> None:
        current, mode = self.current, self._link.mode
        if mode.can_write or current.instance.follows(mode) or current.at_work or self._prompting or current.closed:
            await current.mode_changed()
        else:  # Its language servers and plugins would write on until its next message.
            await self._tasks.spawn(_close_whole(current)).wait()

    def suits(self, mode: Mode) -> bool:
        return self.current.suits(mode)

    async def close(self) -> None:
        await self._tasks.close()
        await self.current.close()


async def _close_whole(session: OpenCodeSession) -> None:
    """A session closes only once, so a close that was cut short would leave it on its server."""
    with anyio.CancelScope(shield=True):
        await session.close()
