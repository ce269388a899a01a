"""Asking a host's own small model one question."""

import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path

from bridge.hub.hosts.pool import Hosts, with_remedy
from bridge.model.completions import Completing, Completion
from bridge.model.errors import HostError, Problem

_REMEMBERED_SECONDS = 300
"""Choosing can start the host. The person's settings and logins can change, so a choice does not last."""
_SETUP_PROBLEMS = (Problem.MISSING, Problem.LOGGED_OUT, Problem.CANNOT_DRIVE)

_Asker = tuple[str, str | None, str]


class SmallModels:
    """Each method takes a session's `host`, `model` and `cwd`, and raises a `HostError` whose text says why not."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self._chosen: dict[_Asker, tuple[str, float]] = {}

    async def choose(self, host: str, model: str | None, cwd: str) -> str:
        """The model that `ask` would use. No model is called."""
        now, asker = time.monotonic(), (host, model, cwd)
        self._chosen = {key: each for key, each in self._chosen.items() if now - each[1] < _REMEMBERED_SECONDS}
        if asker not in self._chosen:
            async with self._adapter(host) as adapter:
                small = await adapter.small_model(model or None, Path(cwd))
            self._chosen[asker] = small, now
        return self._chosen[asker][0]

    async def ask(self, host: str, model: str | None, cwd: str, system: str, text: str) -> Completion:
        """It has no time limit of its own. Cancelling it ends the request."""
        small = await self.choose(host, model, cwd)
        try:
            async with self._adapter(host) as adapter:
                return await adapter.complete(small, system, text)
        except HostError:
            self._chosen.pop((host, model, cwd), None)
            raise

    @contextlib.asynccontextmanager
    async def _adapter(self, name: str) -> AsyncIterator[Completing]:
        host, holder = self._hosts.named(name), object()
        try:
            adapter = self._hosts.adapter(host, await self._hosts.program(host), holder)
            if not isinstance(adapter, Completing):
                raise HostError(Problem.MODEL_ERROR, f"{host.title}'s adapter cannot ask a small model.")
            yield adapter
        except HostError as error:
            if error.problem not in _SETUP_PROBLEMS:  # The other remedies speak of a session's turn.
                raise
            raise HostError(error.problem, with_remedy(host, error.problem, str(error))) from error
        except OSError as error:
            raise HostError(Problem.HOST_FAILED, f"Could not ask {host.title}'s small model: {error}") from error
        finally:
            self._hosts.let_go(holder)
