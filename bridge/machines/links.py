"""All machines: their files, a link to each, and who is told of changes."""

import asyncio
import contextlib
import logging
import re
import tempfile
from collections.abc import AsyncGenerator, Mapping
from pathlib import Path

import orjson

from bridge.hub.settings.data_folder import DataFolder
from bridge.machines.link import MachineLink
from bridge.model import textfiles
from bridge.model.cards import Card
from bridge.model.errors import Conflict, NotFound, RemoteError, StorageError
from bridge.model.machines import NAME_PATTERN, MachineNews, MachineView, NewMachine

log = logging.getLogger(__name__)

FORMAT = 1
MAX_MACHINES = 50


def _taken(name: str) -> Conflict:
    return Conflict(f"There is a machine {name} already. Remove it first, or choose another name.")


class MachineLinks:
    def __init__(self, data: DataFolder, env: Mapping[str, str]) -> None:
        self._folder, self._runs = data.machines, data.runs
        self._env = env
        self._links: dict[str, MachineLink] = {}
        self._adding: dict[str, MachineLink] = {}
        self._watchers: dict[asyncio.Event, set[str]] = {}
        self._unreadable: set[str] = set()
        self._closed = False

    def all(self) -> list[MachineLink]:
        """Starts the links that are not running yet."""
        for name in self._names():
            try:
                self.get(name)
            except StorageError as error:
                if name not in self._unreadable:
                    log.warning("%s", error)
                self._unreadable.add(name)
        return [self._links[name] for name in sorted(self._links)]

    def get(self, name: str) -> MachineLink:
        if name not in self._links:
            if name not in self._names() or self._closed:
                raise NotFound(f"There is no machine {name}. `bridge machines list` lists them.")
            self._links[name] = MachineLink(self._read(name), self._env, self._changed)
        return self._links[name]

    async def add(self, machine: NewMachine) -> MachineView:
        """Stores it only once it has been reached."""
        taken = {*self._names(), *self._adding, *self._links}
        if machine.name in taken:
            raise _taken(machine.name)
        if len(taken) >= MAX_MACHINES:
            raise Conflict(f"There are {MAX_MACHINES} machines already, which is the limit. Remove one first.")
        # By this file the far end tells that its data folder is this one, as where two machines share a home.
        try:
            mark = tempfile.NamedTemporaryFile(dir=self._runs, prefix=".adding-")  # noqa: SIM115
        except OSError as error:
            raise StorageError(f"Cannot write in {self._runs}: {error.strerror}.") from error
        link = self._adding[machine.name] = MachineLink(machine, self._env, self._changed, Path(mark.name).name)
        try:
            await link.tried()
            if link.failure:
                refusal = RemoteError(f"{machine.name} was not added. {link.failure}")
                refusal.code = link.failure.fault
                raise refusal
            if machine.name in self._names():  # Another bridge process has added it meanwhile.
                raise _taken(machine.name)
            self._write(machine)
        except BaseException:
            await link.close()
            raise
        finally:
            del self._adding[machine.name]
            mark.close()
        self._links[machine.name] = link
        self._changed(machine.name)
        return link.view()

    async def remove(self, name: str) -> None:
        """The hub there, and its work, go on."""
        if name not in self._names() and name not in self._links:
            self.get(name)
        try:
            self._file(name).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot remove {self._file(name)}: {error.strerror}.") from error
        with contextlib.suppress(OSError):
            self._folder.rmdir()  # With no folder, the hub and the panel load nothing for machines.
        if link := self._links.pop(name, None):
            await link.close()

    def waiting_cards(self) -> list[tuple[str, Card]]:
        return [(name, card) for name, link in self._links.items() for card in link.waiting_cards()]

    async def news(self) -> AsyncGenerator[MachineNews, None]:
        """All machines at first, and then those that change. A slow reader gets only the latest of each."""
        wake = asyncio.Event()
        changed = self._watchers[wake] = {link.machine.name for link in self.all()}
        try:
            while not self._closed:
                wake.clear()
                views = [self._links[name].view() for name in sorted(changed) if name in self._links]
                changed.clear()
                yield MachineNews(names=sorted(self._links), changed=views)
                await wake.wait()
        finally:
            del self._watchers[wake]

    async def close(self) -> None:
        self._closed = True
        self._changed("")
        await asyncio.gather(*(link.close() for link in (*self._links.values(), *self._adding.values())))

    def _changed(self, name: str) -> None:
        for wake, changed in self._watchers.items():
            changed.add(name)
            wake.set()

    def _names(self) -> list[str]:
        return [file.stem for file in self._folder.glob("*.json") if re.fullmatch(NAME_PATTERN, file.stem)]

    def _file(self, name: str) -> Path:
        return self._folder / f"{name}.json"

    def _read(self, name: str) -> NewMachine:
        file = self._file(name)
        try:
            stored = orjson.loads(textfiles.decode(file.read_bytes()))
            if stored.pop("version") > FORMAT:
                raise StorageError(f"{file} is from a newer bridge. Upgrade this one to use that machine.")
            return NewMachine.model_validate({**stored, "name": name})
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise StorageError(f"{file} cannot be read. Remove the machine {name}, and add it again.") from None

    def _write(self, machine: NewMachine) -> None:
        stored = {"version": FORMAT, **machine.model_dump(exclude={"name"})}
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            textfiles.write_atomically(self._file(machine.name), orjson.dumps(stored))
        except OSError as error:
            raise StorageError(f"Cannot write in {self._folder}: {error.strerror}.") from error
