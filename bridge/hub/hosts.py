"""The adapters in use, their programs, and what to tell the person when a host is not ready."""

import asyncio
import os
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.data_folder import DataFolder
from bridge.hub.places import secrets_of
from bridge.hub.registry import host_named
from bridge.hub.runs import RUN_MARK, Run
from bridge.hub.surroundings import Surroundings
from bridge.model.adapter import Adapter, Host, HostContext, ModelInfo
from bridge.model.errors import HostError, Problem
from bridge.model.requests import HostStatus
from bridge.sandbox.processes import run_briefly

FAST_MODEL = "fast"
_REMEDIES = {
    Problem.MISSING: "Run `bridge hosts install {host.name}`, or put your own `{host.name}` on PATH.",
    Problem.LOGGED_OUT: "Log in to {host.title} with `{host.login_command}`, or check its API key, then try again.",
    Problem.RATE_LIMITED: "{host.title} has hit a rate or usage limit. Wait and send again, or use another host.",
    Problem.MODEL_ERROR: "Send the message again, or choose another model.",
    Problem.GATE_NOT_LOADED: "Nothing runs without the gate. `bridge doctor` checks {host.title}'s version.",
    Problem.CANNOT_RESUME: "{host.title} no longer has this conversation. Your next message starts a new one.",
    Problem.HOST_FAILED: "Send a message to start {host.title} again. If it fails again, run `bridge doctor`.",
}


def with_remedy(host: Host, problem: Problem | None, detail: str) -> str:
    remedy = _REMEDIES.get(problem, "") if problem else ""
    detail = detail.strip()
    return f"{detail}{'' if detail.endswith(('.', '!', '?')) else '.'} {remedy.format(host=host)}".strip()


def version_advice(host: Host, version: str) -> str | None:
    if version == host.tested_version:
        return None
    return (
        f"This is {host.title} {version or 'of an unknown version'}; bridge is tested with {host.tested_version}. "
        f"If it misbehaves, run `npm install -g {host.npm_package}@{host.tested_version}`."
    )


def find_program(host: Host, env: Mapping[str, str], data: DataFolder) -> str | None:
    """The user's own comes first."""
    folders = [*env.get("PATH", "").split(os.pathsep), str(data.host_programs)]
    # A relative entry would mean the current folder, which may be an untrusted project.
    return shutil.which(host.name, path=os.pathsep.join(filter(os.path.isabs, folders)))


class Hosts:
    """Makes each adapter when it is first needed."""

    def __init__(self, around: Surroundings, run: Run) -> None:
        self.known = around.hosts
        self._around = around
        self._env = {**around.env, RUN_MARK: run.id}
        self._private = run.folder
        self._adapters: dict[str, Adapter] = {}
        self._holders: dict[object, str] = {}
        self._asked_at: dict[str, float] = {}

    def named(self, name: str) -> Host:
        return host_named(name, self.known)

    def adapter(self, host: Host, holder: object) -> Adapter:
        """It stays open until `let_go` is called for `holder`."""
        self._holders[holder], self._asked_at[host.name] = host.name, time.monotonic()
        if host.name not in self._adapters:
            self._adapters[host.name] = self._new_adapter(host, self._private / host.name)
        return self._adapters[host.name]

    def let_go(self, holder: object) -> None:
        self._holders.pop(holder, None)

    async def close_idle(self, seconds: float) -> None:
        """Ends the servers that a host's sessions share, once none of them is open."""
        unheld = self._adapters.keys() - self._holders.values()
        idle = [self._adapters.pop(name) for name in unheld if time.monotonic() - self._asked_at[name] > seconds]
        await asyncio.gather(*(adapter.close() for adapter in idle))

    async def models(self, host: Host) -> list[ModelInfo]:
        holder = object()
        try:
            return await self.adapter(host, holder).models()
        finally:
            self.let_go(holder)

    def _new_adapter(self, host: Host, folder: Path) -> Adapter:
        folder.mkdir(exist_ok=True)
        around = self._around
        hidden = (str(around.data.root), *secrets_of(around.hosts, around.env, around.data))
        return host.adapter(HostContext(self._program(host), self._env, folder, around.sandbox.program, hidden))

    async def fast_model(self, host: Host) -> str:
        """From the provider of the host's default, so that code goes to no new company. Empty if there is none."""
        models = await self.models(host)
        provider = next((each.id.rpartition("/")[0] for each in models if each.default), "")
        own = [each.id for each in models if each.id.rpartition("/")[0] == provider]
        return next((id for word in host.fast_models for id in own if word in re.split(r"\W", id.lower())), "")

    async def _logged_in(self, host: Host) -> bool:
        """Asks through an adapter of its own, so that a look at the hosts leaves no shared server running."""
        with tempfile.TemporaryDirectory(dir=self._private, ignore_cleanup_errors=True) as folder:
            adapter = self._new_adapter(host, Path(folder))
            try:
                return await adapter.logged_in()
            finally:
                await adapter.close()

    def _program(self, host: Host) -> str:
        program = find_program(host, self._env, self._around.data)
        if program is None:
            raise HostError(Problem.MISSING, f"{host.title} is not installed.")
        return program

    async def status(self, host: Host) -> HostStatus:
        status = HostStatus(name=host.name, title=host.title, tested_version=host.tested_version, ready=False)
        try:
            program = self._program(host)
            status = status.model_copy(update={"path": program})
            code, output = await run_briefly([program, "--version"], self._env, self._private)
            if code or not (version := re.search(r"\d+\.\d+\S*", output)):
                remedy = f"`{program} --version` gives no version. Install {host.title} again."
                return status.model_copy(update={"problem": Problem.HOST_FAILED, "remedy": remedy})
            status = status.model_copy(update={"version": version[0]})
            status = status.model_copy(update={"logged_in": await self._logged_in(host)})
            if not status.logged_in:
                raise HostError(Problem.LOGGED_OUT, "It is not logged in.")
        except HostError as error:
            remedy = (
                str(error) if error.problem is Problem.HOST_FAILED else with_remedy(host, error.problem, str(error))
            )
            return status.model_copy(update={"problem": error.problem, "remedy": remedy})
        return status.model_copy(update={"ready": True, "remedy": version_advice(host, version[0])})

    async def close(self) -> None:
        await asyncio.gather(*(adapter.close() for adapter in self._adapters.values()), return_exceptions=True)
