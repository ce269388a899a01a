"""The installed adapters, their programs, and what to tell the person when a host is not ready."""

import asyncio
import functools
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path

from bridge.hub.data_folder import DataFolder
from bridge.model.adapter import Adapter, Host, HostContext
from bridge.model.errors import HostError, InvalidInput, Problem
from bridge.model.requests import HostStatus
from bridge.sandbox.processes import run_briefly

_REMEDIES = {
    Problem.MISSING: "Run `bridge hosts install {host.name}`, or put your own `{host.name}` on PATH.",
    Problem.LOGGED_OUT: "Log in to {host.title} with `{host.login_command}`, or check its API key, then try again.",
    Problem.RATE_LIMITED: "{host.title} has hit a rate or usage limit. Wait and send again, or use another host.",
    Problem.MODEL_ERROR: "Send the message again, or choose another model.",
    Problem.GATE_NOT_LOADED: "Nothing runs without the gate. `bridge doctor` checks {host.title}'s version.",
    Problem.CANNOT_RESUME: "{host.title} no longer has this conversation. Your next message starts a new one.",
    Problem.HOST_FAILED: "Send a message to start {host.title} again. If it fails again, run `bridge doctor`.",
}


@functools.cache
def installed_hosts() -> tuple[Host, ...]:
    return tuple(sorted((entry.load() for entry in entry_points(group="bridge.hosts")), key=lambda host: host.name))


def host_named(name: str, hosts: Sequence[Host]) -> Host:
    for host in hosts:
        if host.name == name:
            return host
    raise InvalidInput(f"`host` must be one of {', '.join(host.name for host in hosts)}, not {name!r}.")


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

    def __init__(self, known: Sequence[Host], env: Mapping[str, str], data: DataFolder, private: Path) -> None:
        self.known = known
        self._env = env
        self._data = data
        self._private = private
        self._adapters: dict[str, Adapter] = {}

    def named(self, name: str) -> Host:
        return host_named(name, self.known)

    def adapter(self, host: Host) -> Adapter:
        if host.name not in self._adapters:
            folder = self._private / host.name
            folder.mkdir(exist_ok=True)
            self._adapters[host.name] = host.adapter(HostContext(self._program(host), self._env, folder))
        return self._adapters[host.name]

    def _program(self, host: Host) -> str:
        program = find_program(host, self._env, self._data)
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
            status = status.model_copy(update={"logged_in": await self.adapter(host).logged_in()})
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
