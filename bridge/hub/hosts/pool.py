"""The adapters in use, their programs, and what to tell the person when a host is not ready."""

import asyncio
import contextlib
import re
import tempfile
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path

import anyio

from bridge.hub.context import Context
from bridge.hub.hosts.choice import CannotDrive, Chooser, HostProgram
from bridge.hub.hosts.limit_book import LimitBook
from bridge.hub.hosts.releases import release_for
from bridge.hub.hosts.versions import programs_of
from bridge.hub.machine.places import secrets_of
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import host_named
from bridge.hub.settings.runs import RUN_MARK, Run
from bridge.model.adapter import Adapter, Host, HostContext, ModelInfo
from bridge.model.errors import HostError, InvalidInput, NotFound, Problem
from bridge.model.images import MakesImages
from bridge.model.requests import HostStatus
from bridge.model.usage_limits import ReadsWindows

FAST_MODEL = "fast"
_CLOSED_AT_ONCE = 24
_REMEDIES = {
    Problem.MISSING: "Run `bridge hosts install {host.name}`, or put your own `{host.name}` on PATH.",
    Problem.LOGGED_OUT: "Log in to {host.title} with `{host.login_command}`, or check its API key, then try again.",
    Problem.RATE_LIMITED: "{host.title} has hit a rate or usage limit. Wait and send again, or use another host.",
    Problem.MODEL_ERROR: "Send the message again, or choose another model.",
    Problem.GATE_NOT_LOADED: "Nothing runs without the gate. `bridge doctor` checks {host.title}'s version.",
    Problem.CANNOT_DRIVE: "Run `bridge hosts install {host.name}`. bridge then uses that tested copy, with your login.",
    Problem.CANNOT_RESUME: "{host.title} no longer has this conversation. Your next message starts a new one.",
    Problem.HOST_FAILED: "Send a message to start {host.title} again. If it fails again, run `bridge doctor`.",
}


def with_remedy(host: Host, problem: Problem | None, detail: str) -> str:
    remedy = _REMEDIES.get(problem, "") if problem else ""
    if problem is Problem.LOGGED_OUT and re.search(r"`[^`]* login`", detail):
        remedy = ""  # The adapter knows the command better, as when the program in use is not the one on PATH.
    detail = detail.strip()
    return f"{detail}{'' if detail.endswith(('.', '!', '?')) else '.'} {remedy.format(host=host)}".strip()


def advice_on(host: Host, program: HostProgram) -> str | None:
    """What the person should know about the program that was chosen."""
    if program.passed_over:
        return f"{program.passed_over} So bridge uses its own copy, {program.version}, with the same login."
    tested = release_for(host, program.version)
    if program.version == tested.version:
        return None
    return (
        f"This is {host.title} {program.version}; bridge is tested with {tested.version}. "
        f"If it misbehaves, run `npm install -g {tested.npm_package}@{tested.version}`."
    )


def find_program(host: Host, env: Mapping[str, str], data: DataFolder) -> str | None:
    """The user's own comes first. Whether it can be driven is not looked at."""
    return next(iter(programs_of(host, env, data)), None)


class Hosts:
    """Makes each adapter when it is first needed."""

    def __init__(self, context: Context, run: Run) -> None:
        self.known = context.hosts
        self.ready: list[str] = []
        """The names of the hosts that were ready when `learn_readiness` last looked."""
        self.limits = LimitBook(context.data.usage_limits, context.clock)
        self.closing = asyncio.Semaphore(_CLOSED_AT_ONCE)
        """Hosts that close together share the processors, so without a bound they would all run out of time."""
        self._context = context
        self._env = {**context.env, RUN_MARK: run.id}
        self._private = run.folder
        self._chooser = Chooser(self._env, context.data, run.folder, lambda path: self._host_context(path, run.folder))
        # By program, since sessions that are open keep theirs when the person installs another.
        self._adapters: dict[HostProgram, Adapter] = {}
        self._holders: dict[object, HostProgram] = {}
        self._asked_at: dict[HostProgram, float] = {}

    def named(self, name: str) -> Host:
        return host_named(name, self.known)

    async def program(self, host: Host) -> HostProgram:
        return await self._chooser.choose(host)

    async def has_changed(self, host: Host, program: HostProgram) -> bool:
        """A version manager's launcher stays the same file when the version behind it changes."""
        return await self._chooser.recheck_version(host, program)

    def adapter(self, host: Host, program: HostProgram, holder: object) -> Adapter:
        """It stays open until `let_go` is called for `holder`."""
        self._holders[holder], self._asked_at[program] = program, time.monotonic()
        if program not in self._adapters:
            folder = self._private / f"{host.name}-{list(self._asked_at).index(program)}"
            folder.mkdir(exist_ok=True)
            store = self._context.data.conversations / host.name
            self._adapters[program] = host.adapter(replace(self._host_context(program.path, folder), store=store))
        return self._adapters[program]

    def let_go(self, holder: object) -> None:
        self._holders.pop(holder, None)

    async def close_idle(self, seconds: float) -> None:
        """Ends the servers that a host's sessions share, once none of them is open."""
        unheld = self._adapters.keys() - self._holders.values()
        idle = [self._adapters.pop(each) for each in unheld if time.monotonic() - self._asked_at[each] > seconds]
        with anyio.CancelScope(shield=True):  # They have left the pool, so nothing else would close them.
            await asyncio.gather(*(adapter.close() for adapter in idle))

    def recover(self) -> None:
        """For once the processes of crashed runs have ended. Blocks."""
        for host in self.known:
            if host.recover_store:
                host.recover_store(self._context.data.conversations / host.name, self._env)

    async def models(self, host: Host) -> list[ModelInfo]:
        holder = object()
        try:
            return await self.adapter(host, await self.program(host), holder).models()
        finally:
            self.let_go(holder)

    async def models_of(self, name: str) -> list[ModelInfo]:
        """An error says what to do about it."""
        try:
            host = self.named(name)
        except InvalidInput as error:
            raise NotFound(str(error)) from None
        try:
            return await self.models(host)
        except HostError as error:
            raise HostError(error.problem, with_remedy(host, error.problem, str(error))) from error

    def _host_context(self, program: str, folder: Path) -> HostContext:
        context = self._context
        hidden = (str(context.data.root), *secrets_of(context.hosts, context.env, context.data))
        return HostContext(
            program, self._env, folder, context.sandbox.program, hidden, back_end=context.sandbox.back_end
        )

    async def fast_model(self, host: Host) -> str:
        """From the provider of the host's default, so that code goes to no new company. Empty if there is none."""
        models = await self.models(host)
        if chosen := next((each.id for each in models if each.fast), None):
            return chosen
        provider = next((each.id.rpartition("/")[0] for each in models if each.default), "")
        own = [each.id for each in models if each.id.rpartition("/")[0] == provider]
        return next((id for word in host.fast_models for id in own if word in re.split(r"\W", id.lower())), "")

    @contextlib.asynccontextmanager
    async def _visit(self, host: Host, program: HostProgram) -> AsyncIterator[Adapter]:
        """An adapter of its own, which sees the login as it is now and leaves no shared server running."""
        with tempfile.TemporaryDirectory(dir=self._private, ignore_cleanup_errors=True) as folder:
            adapter = host.adapter(self._host_context(program.path, Path(folder)))
            try:
                yield adapter
            finally:
                await adapter.close()

    async def _logged_in(self, host: Host, program: HostProgram) -> bool:
        async with self._visit(host, program) as adapter:
            return await adapter.logged_in()

    async def why_no_images(self, host: Host, model: str | None) -> str | None:
        async with self._visit(host, await self.program(host)) as adapter:
            assert isinstance(adapter, MakesImages)
            return await adapter.why_no_images(model)

    async def read_windows(self, host: Host) -> None:
        """Asks the host for its usage windows, and notes them in `limits`."""
        async with self._visit(host, await self.program(host)) as adapter:
            if isinstance(adapter, ReadsWindows):
                self.limits.note_windows(host.name, await adapter.usage_windows(), whole=True)

    async def statuses(self) -> list[HostStatus]:
        return await asyncio.gather(*map(self.status, self.known))

    async def learn_readiness(self) -> None:
        """Asks the hosts only until two are known to be ready, since asking starts each of them."""
        if len(self.ready) < 2:
            self.ready = [status.name for status in await self.statuses() if status.ready]

    async def status(self, host: Host) -> HostStatus:
        def about(path: str | None, version: str | None) -> HostStatus:
            tested = release_for(host, version).version
            return HostStatus(
                name=host.name, title=host.title, tested_version=tested, ready=False, path=path, version=version
            )

        status = about(None, None)
        try:
            program = await self._chooser.choose(host, thorough=True)
            status = about(program.path, program.version)
            status = status.model_copy(update={"logged_in": await self._logged_in(host, program)})
            if not status.logged_in:
                raise HostError(Problem.LOGGED_OUT, "It is not logged in.")
        except HostError as error:
            if isinstance(error, CannotDrive):
                status = about(error.path, error.version)
            remedy = (
                str(error) if error.problem is Problem.HOST_FAILED else with_remedy(host, error.problem, str(error))
            )
            return status.model_copy(update={"problem": error.problem, "remedy": remedy})
        return status.model_copy(update={"ready": True, "remedy": advice_on(host, program)})

    async def close(self) -> None:
        await asyncio.gather(*(adapter.close() for adapter in self._adapters.values()), return_exceptions=True)
