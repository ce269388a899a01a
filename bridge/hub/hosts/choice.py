"""Choosing the program to drive: the person's own if its gate holds, and else the tested copy."""

import asyncio
import contextlib
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge import __version__
from bridge.hub.hosts.releases import release_for
from bridge.hub.hosts.versions import packaged_version, programs_of, reported_version
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.adapter import Host, HostContext
from bridge.model.errors import HostError, Problem
from bridge.model.records import Record
from bridge.model.textfiles import write_atomically


@dataclass(frozen=True, slots=True)
class HostProgram:
    path: str
    version: str
    passed_over: str | None = None
    """Why this is not the one on PATH."""


class CannotDrive(HostError):
    def __init__(self, path: str, version: str | None, detail: str) -> None:
        super().__init__(Problem.CANNOT_DRIVE, detail)
        self.path, self.version = path, version


class _Findings(Record):
    """What is known of one program. Finding it out takes seconds, so it is stored."""

    version: str
    proven: bool = False
    failure: str | None = None


class Chooser:
    def __init__(
        self, env: Mapping[str, str], data: DataFolder, cwd: Path, context_for: Callable[[str], HostContext]
    ) -> None:
        self._env, self._data, self._cwd, self._context_for = env, data, cwd, context_for
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def choose(self, host: Host, thorough: bool = False) -> HostProgram:
        """With `thorough`, versions are read again, the tested one is proven too, and a failed proof is repeated."""
        if not (paths := programs_of(host, self._env, self._data)):
            raise HostError(Problem.MISSING, f"{host.title} is not installed.")
        failures: list[CannotDrive] = []
        async with self._locks[host.name]:
            while paths:
                path = paths.pop(0)
                try:
                    version = await self._check(host, path, thorough, is_last=not paths)
                except CannotDrive as failure:
                    failures.append(failure)
                    # The copy of the same major version has the person's logins and conversations.
                    if version_wanted := failures[0].version:
                        wanted = release_for(host, version_wanted)
                        paths.sort(key=lambda each: release_for(host, packaged_version(host, each)) != wanted)
                else:
                    return HostProgram(path, version, str(failures[0]) if failures else None)
        raise CannotDrive(failures[0].path, failures[0].version, " ".join(map(str, failures)))

    async def recheck_version(self, host: Host, program: HostProgram) -> bool:
        """Whether it is another than was stored. If so, the next choice starts afresh."""
        with contextlib.suppress(HostError, OSError):
            if await self._version(host, program.path) != program.version:
                self._file_for(program.path).unlink(missing_ok=True)
                return True
        return False

    async def _version(self, host: Host, path: str) -> str:
        return packaged_version(host, path) or await reported_version(path, self._env, self._cwd)

    async def _check(self, host: Host, path: str, thorough: bool, is_last: bool) -> str:
        """Returns the program's version, if it can be driven."""
        known = stored = self._load(path)
        try:
            if known is None or known.failure or thorough:
                version = await self._version(host, path)
            else:
                version = packaged_version(host, path) or known.version
        except HostError as error:
            raise CannotDrive(path, None, str(error)) from None
        if known is None or known.version != version:
            known = _Findings(version=version)
        if known.failure:
            is_due = thorough or is_last
        else:
            # With nothing else to choose, the tested version can start at once: each session checks its own gate.
            is_tested = version == release_for(host, version).version
            is_due = not known.proven and (thorough or not is_last or not is_tested)
        if is_due:
            known = await self._prove(host, path, version)
        if known != stored:
            self._store(path, known)
        if known.failure:
            raise CannotDrive(path, version, f"bridge cannot drive {host.title} {version} at {path}: {known.failure}")
        return version

    async def _prove(self, host: Host, path: str, version: str) -> _Findings:
        # The scripted model is loaded only when a proof is due.
        from bridge.hub.hosts.proof import prove_gate

        try:
            await prove_gate(host, self._context_for(path))
        except HostError as error:
            # Nothing can run until the person logs in, and the proof is due again then.
            return _Findings(version=version, failure=None if error.problem is Problem.LOGGED_OUT else str(error))
        return _Findings(version=version, proven=True)

    def _load(self, path: str) -> _Findings | None:
        with contextlib.suppress(OSError, ValueError):
            return _Findings.model_validate_json(self._file_for(path).read_bytes())
        return None

    def _store(self, path: str, findings: _Findings) -> None:
        with contextlib.suppress(OSError):  # They are found out again.
            self._data.proofs.mkdir(exist_ok=True)
            write_atomically(self._file_for(path), findings.model_dump_json())

    def _file_for(self, path: str) -> Path:
        """Another one once the program or bridge has changed."""
        status = os.stat(path)
        identity = (__version__, path, os.path.realpath(path), status.st_size, status.st_mtime_ns)
        return self._data.proofs / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
