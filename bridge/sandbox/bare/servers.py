"""Holding a host's local MCP servers where it can have no enclosure.

A process can never shed Landlock or Seatbelt, and a host must write again once a plan is approved. So the host itself
runs free. The hub starts its servers, and does so again at each change of mode.
"""

import asyncio
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from bridge.sandbox.bare.confinement import Access, Confinement, Confiner
from bridge.sandbox.host.enclosure import HostEnclosure
from bridge.sandbox.processes import Child


class ServerEnclosure(HostEnclosure):
    def __init__(self, confiner: Callable[[Path], Confiner], parent: Path) -> None:
        super().__init__("", parent)
        self._make_confiner = confiner
        self._confiner: Confiner | None = None
        self._rules: dict[str, Access] = {}
        self._prefix: list[str] = []

    async def start(self, working_folder: Path | None = None) -> None:
        self.spawner.start()

    async def start_host(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> Child:
        child = await Child.start(argv, env, cwd)
        self.spawner.serve_only(child.process.pid, env)
        return child

    @property
    def is_open(self) -> bool:
        return not self._rules and super().is_open

    def _program_prefix(self, cwd: str) -> list[str]:
        return self._prefix

    async def _change(self, wanted: list[str], kept: Collection[str], programs: bool) -> bool:
        rules: dict[str, Access] = {}
        if wanted and programs:
            rules = {"/": "write", **dict.fromkeys(map(os.path.realpath, kept), "write")}
            rules |= dict.fromkeys((*wanted, os.path.realpath(self._folder)), "read")
        if rules == self._rules:
            return False
        self._prefix = await asyncio.to_thread(self._prefix_for, rules) if rules else []
        self._rules = rules
        await self.spawner.end_programs((), every=True)
        return True  # Also if none ran: one may have died because it could not write.

    def _prefix_for(self, rules: dict[str, Access]) -> list[str]:
        self._confiner = self._confiner or self._make_confiner(self._folder)
        return _prefix(self._confiner, self._folder, rules)


def read_only_prefix(confiner: Callable[[Path], Confiner], own: Path, folders: Collection[str]) -> list[str]:
    """For a server that the hub runs itself. The folder `own` must last as long as the prefix is used. Blocks."""
    rules: dict[str, Access] = {"/": "write", **dict.fromkeys(map(os.path.realpath, (*folders, str(own))), "read")}
    return _prefix(confiner(own), own, rules)


def _prefix(confiner: Confiner, own: Path, rules: dict[str, Access]) -> list[str]:
    return confiner.prefix(Confinement(rules, serves=True, is_open=True), own / f"{os.urandom(4).hex()}.held")
