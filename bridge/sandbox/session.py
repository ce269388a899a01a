"""A session's sandbox on bubblewrap. For each allowed command it writes a wrapper, which the host runs as its shell."""

import asyncio
import contextlib
import marshal
import os
import time
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from bridge.model.adapter import TICKET_DESCRIPTOR
from bridge.model.calls import Shell
from bridge.model.decisions import RunPlan, SandboxKind, Writes
from bridge.model.places import Places, is_within
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.approved import approved_options
from bridge.sandbox.cell import Cell, layer_of
from bridge.sandbox.census import TICKET_MOUNT
from bridge.sandbox.control.guard import ControlGuard
from bridge.sandbox.denied import Denied, kept_from
from bridge.sandbox.limits import Bounds, Limits
from bridge.sandbox.order import OVERRUNS, SHARED, Needs, Orders, plain_shell
from bridge.sandbox.ports import Ports
from bridge.sandbox.probe import SandboxStatus
from bridge.sandbox.provision import Provision
from bridge.sandbox.resident import ResidentLauncher
from bridge.sandbox.runaways import RunawayWatch
from bridge.sandbox.trees import remove_tree
from bridge.sandbox.wrappers import Launcher, write_plain

STANDBY_SECONDS = 2
"""How long a sandbox that was built ahead waits for its wrapper."""
_PIPES = (".asked", ".answers")
_WATCH_SECONDS = 0.25
_START_SECONDS = 30
"""How long the host may take to start a command that it was allowed."""


class BubblewrapSandbox:
    def __init__(
        self,
        status: SandboxStatus,
        folder: Path,
        env: Mapping[str, str],
        marks: Mapping[str, str],
        pass_env: Sequence[str],
        report: Callable[[str], None],
        limits: Limits | None = None,
    ) -> None:
        self._bwrap, self._has_overlays = str(status.program), status.overlays
        self._folder = folder
        self._env = env
        self._marks = marks
        self._pass_env = pass_env
        self._report = report
        folder.mkdir(parents=True)
        self._launcher = Launcher(folder)
        self._resident = ResidentLauncher(self._launcher.errand, marks)
        self._bounds = Bounds.of(limits or Limits(), folder)
        self._runaways = RunawayWatch(self._bounds, folder)
        self.control = ControlGuard(folder, env, report)
        self.outside_port: Callable[[int], int] | None = None
        self.panel_ports: Callable[[], Collection[int]] = tuple
        self._orders: Orders | None = None
        self._layers = folder / "layers"
        self._cell: Cell | None = None
        self._ports: Ports | None = None
        self._unstarted: dict[Path, float] = {}
        self._tasks = TaskScope()
        self._watching: Job | None = None
        self._changing = asyncio.Lock()

    @property
    def ports(self) -> Ports | None:
        return self._ports

    def cell_root(self) -> str:
        return f"/proc/{self._cell.pid}/root" if self._cell else ""

    def listening(self) -> frozenset[int]:
        """The ports that answer on the session's own loopback."""
        return frozenset(self._ports.listening() if self._ports else ())

    def plan_files(self, places: Places) -> list[str]:
        return [str(layer_of(root, self._layers) / "upper") for root in places.roots]

    def private_paths(self) -> tuple[str, ...]:
        with contextlib.suppress(OSError):
            paths = (f"/tmp/{name}" for name in os.listdir(self._folder / SHARED / "0")[:1000] if "*" not in name)
            return tuple(path for path in paths if not os.path.lexists(path))
        return ()

    async def wrapper_for(
        self,
        plan: RunPlan,
        places: Places,
        denied: Denied,
        ports: tuple[int, ...] = (),
        provision: Provision | None = None,
        command: Shell | None = None,
        advice: str | None = None,
    ) -> str:
        wrapper = self._folder / f"{uuid.uuid4().hex[:8]}.sh"
        if plan.sandbox is SandboxKind.OPEN:
            if self._ports:  # It runs on the machine's network, and may be after a server that was just started.
                await self._ports.forward()
            write_plain(wrapper, [self._bwrap, *approved_options(places, self._folder), "--"], plain_shell(self._env))
            return str(wrapper)
        async with self._changing:
            await self._resident.start()
            orders = await self._orders_for(places)
            if command:
                await asyncio.to_thread(
                    orders.find_links, command.command, os.path.join(places.workspace, command.cwd or "")
                )
            needs = Needs(plan, denied, await kept_from(places, denied, self._env), provision or Provision(), advice)
            cell = await self._cell_for(places, plan)
            if self._ports:
                await self._ports.grant(() if plan.writes is Writes.NOTHING else ports)
                await self._ports.serve(needs.provision.services)
            order, order_file = orders.order(needs, cell), wrapper.with_suffix(".order")
            if plan.writes is Writes.WORKSPACE:
                order["control"] = await self.control.order_for(places, denied.frozen, plan.also_writes)
                self._runaways.keep_room_on((*places.roots, *plan.also_writes))
            pipes = [wrapper.with_suffix(suffix) for suffix in _PIPES]
            order["files"] = [str(each) for each in (wrapper, order_file, *pipes)]
            order["expected"] = command.command if command else ""
            order["ticket"] = needs.provision.files.get(TICKET_MOUNT, os.devnull)
            order |= {"ticket_descriptor": TICKET_DESCRIPTOR, "standby_seconds": STANDBY_SECONDS}
            order_file.write_bytes(marshal.dumps(order))
            self._resident.prepare(order_file, pipes)
            self._unstarted[order_file] = time.monotonic() + _START_SECONDS
            if self._watching is None or self._watching.done:
                self._watching = self._tasks.spawn(self._watch())
            self._launcher.write(wrapper, order_file, pipes)
            return str(wrapper)

    async def _orders_for(self, places: Places) -> Orders:
        if self._orders is None or self._orders.places is not places:
            self._orders = await asyncio.to_thread(Orders, self._bwrap, self._folder, places, self._env, self._pass_env)
        return self._orders

    async def _cell_for(self, places: Places, plan: RunPlan) -> Cell:
        folders = [*(places.roots if plan.writes is Writes.OVERLAY else ()), *places.caches]
        # What a card showed must reach the disk, so it gets no layer.
        folders = _outermost(folders, () if plan.writes is Writes.OVERLAY else (*places.roots, *plan.also_writes))
        wanted = folders if self._has_overlays else []
        if self._cell and (not self._cell.alive or (self._cell.wanted != wanted and self.at_rest())):
            await self._end_cell()
        if self._cell is None:
            errand = self._launcher.errand
            self._cell = await Cell.start(self._bwrap, errand, self._marks, wanted, self._folder, self._bounds)
            self._ports = Ports(self._cell, errand, self._report_forward, self.outside_port)
            if plan.writes is Writes.OVERLAY and not any(
                is_within(os.path.realpath(places.workspace), each) for each in self._cell.overlaid
            ):
                self._report(
                    "This machine cannot put an overlay on the workspace, so plan mode's commands cannot write."
                )
        return self._cell

    def _report_forward(self, inside: int, outside: int) -> None:
        # A page that is opened through the forward is not contained, so this gives no link to it.
        self._report(
            f"A server listens on the session's port {inside}. See its pages with Preview, or `bridge preview`. "
            f"Other programs reach it on your port {outside}."
        )

    def at_rest(self) -> bool:
        now = time.monotonic()
        self._unstarted = {order: due for order, due in self._unstarted.items() if due > now and order.exists()}
        return not self._unstarted and (self._cell is None or self._cell.idle)

    async def _watch(self) -> None:
        """Runs only while a command does."""
        seen: list[frozenset[int]] = []
        while not self.at_rest():
            await asyncio.sleep(_WATCH_SECONDS)
            await self._end_a_runaway()
            # A port that lasts a second is a server's; a test's comes and goes.
            seen = [*seen[-3:], self.listening()]
            if self._ports and len(seen) == 4:
                await self._ports.forward(only=frozenset.intersection(*seen))
            await self.control.keep_up()
        if self._ports:
            await self._ports.forward(only=())

    async def _end_a_runaway(self) -> None:
        if not ((cell := self._cell) and cell.alive and self._orders):
            return
        folders = [self._orders.places.scratch_folder, str(self._folder)]
        try:
            why = await asyncio.to_thread(self._runaways.overrun, cell.pid, cell.cgroups, folders, cell.in_memory)
        except OSError:
            return  # The cell has just ended.
        if why:
            async with self._changing:
                # First, so that the launchers find it. The disk may be full by now.
                with contextlib.suppress(OSError), (self._folder / OVERRUNS).open("a") as overruns:
                    overruns.write(f"{why}\n")
                await cell.end()
                await asyncio.to_thread(self._runaways.forgive, folders)
            self._report(why)

    async def end_commands(self, discard_overlay: bool) -> None:
        async with self._changing:
            self._remove_wrappers()
            await self._resident.end()
            await self._end_cell()
            await self.control.rest()
            if discard_overlay:
                await asyncio.to_thread(remove_tree, self._layers)

    async def take_back_wrappers(self) -> None:
        async with self._changing:
            self._remove_wrappers()

    def _remove_wrappers(self) -> None:
        for wrapper in [each for suffix in (".sh", ".order", *_PIPES) for each in self._folder.glob(f"*{suffix}")]:
            wrapper.unlink(missing_ok=True)

    async def _end_cell(self) -> None:
        cell, ports, self._cell, self._ports = self._cell, self._ports, None, None
        if self._watching:
            self._watching.cancel()
            self._watching = None
        if cell and ports:
            ports.close()
            await cell.end()


def _outermost(paths: Sequence[str], beside: Sequence[str]) -> list[str]:
    """The folders that exist, less those that lie in another, or that overlap one of `beside`."""
    folders = sorted({os.path.realpath(path) for path in paths if os.path.isdir(path)})
    return [
        folder
        for number, folder in enumerate(folders)
        if not any(is_within(folder, other) for other in (*folders[:number], *beside))
        and not any(is_within(other, folder) for other in beside)
    ]
