"""Asking a host's own small model one question."""

import contextlib
import re
import time
from collections.abc import AsyncIterator
from pathlib import Path

from bridge.hub.hosts.pool import FAST_MODEL, Hosts, with_remedy
from bridge.model.completions import Asker, Completing, Completion
from bridge.model.errors import HostError, Problem

_REMEMBERED_SECONDS = 300
"""Choosing can start the host. The person's settings and logins can change, so a choice does not last."""
_SETUP_PROBLEMS = (Problem.MISSING, Problem.LOGGED_OUT, Problem.CANNOT_DRIVE)
_NOT_SERVED = re.compile(
    r"\b404\b|(unknown|invalid|unsupported) model|model\b.*\bnot (found|exist|supported|available)", re.IGNORECASE
)


class SmallModels:
    """Each method takes a session's `host`, `model`, `cwd` and `agent`. A `HostError`'s text says why not."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self._chosen: dict[tuple[str, Asker], tuple[str, float]] = {}
        self._lacking: dict[str, frozenset[str]] = {}

    async def choose(self, host: str, model: str | None, cwd: str, agent: str | None = None) -> str:
        """The model that `ask` would use. No model is called."""
        now, model = time.monotonic(), None if model in (FAST_MODEL, "") else model
        asker = Asker(Path(cwd), model, agent, self._lacking.get(host, frozenset()))
        self._chosen = {key: each for key, each in self._chosen.items() if now - each[1] < _REMEMBERED_SECONDS}
        if (host, asker) not in self._chosen:
            async with self._adapter(host) as adapter:
                small = await adapter.small_model(asker)
            self._chosen[host, asker] = small, now
        return self._chosen[host, asker][0]

    async def ask(
        self, host: str, model: str | None, cwd: str, system: str, text: str, agent: str | None = None
    ) -> Completion:
        """It has no time limit of its own. Cancelling it ends the request."""
        small = await self.choose(host, model, cwd, agent)
        try:
            async with self._adapter(host) as adapter:
                return await adapter.complete(small, system, text)
        except HostError as error:
            self._chosen.clear()
            lacking = self._lacking.get(host, frozenset())
            if small in lacking or not _NOT_SERVED.search(str(error)):
                raise
            # A gateway or a company's account can serve fewer models than the host lists.
            self._lacking[host] = lacking | {small}
            if await self.choose(host, model, cwd, agent) == small:
                raise
        return await self.ask(host, model, cwd, system, text, agent)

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
