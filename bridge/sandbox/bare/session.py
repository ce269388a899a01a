"""A session's sandbox on a back end without namespaces. For each allowed command it writes a wrapper."""

import asyncio
import contextlib
import marshal
import os
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model.calls import Shell
from bridge.model.decisions import RunPlan, SandboxKind, Writes
from bridge.model.places import Places
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.bare.confinement import Confiner
from bridge.sandbox.bare.keepers import Keepers
from bridge.sandbox.bare.loopback import SharedLoopback, servers_among
from bridge.sandbox.bare.mount_points import MountPoints
from bridge.sandbox.bare.orders import BareOrders, open_confinement
from bridge.sandbox.bare.plan_copy import MOST_BYTES, CopyAbandoned, PlanCopy
from bridge.sandbox.cell import SandboxError
from bridge.sandbox.cgroups import Cgroups
from bridge.sandbox.control.guard import ControlGuard
from bridge.sandbox.denied import Denied, kept_from
from bridge.sandbox.limits import Bounds, Limits
from bridge.sandbox.order import OVERRUNS, Needs, plain_shell
from bridge.sandbox.provision import Provision
from bridge.sandbox.runaways import RunawayWatch
from bridge.sandbox.trees import remove_tree
from bridge.sandbox.wrappers import write_plain, write_python

_WATCH_SECONDS = 0.25
_WATCH_SHARE = 0.02
"""Of a processor. Each look reads every process of the machine."""
_START_SECONDS = 30
_CODE = ("bare/keeper.py", "bare/renaming.py", "launcher/clock.py", "launcher/environment.py", "launcher/system.py")


class BareSandbox:
    has_witness = True
    """Whether the back end hears what the kernel refuses. If not, the keeper goes by the command's output."""

    def __init__(
        self,
        confiner: Callable[[Path], Confiner],
        folder: Path,
        env: Mapping[str, str],
        pass_env: Sequence[str],
        report: Callable[[str], None],
        limits: Limits | None = None,
    ) -> None:
        """`folder` is the session's own, out of every command's sight."""
        self._folder, self._env, self._pass_env, self._report = folder, env, pass_env, report
        # The workspace may be bridge's own checkout. Hence the copy.
        for name in _CODE if self.has_witness else (*_CODE, "seatbelt/notes.py"):
            (copy := folder / "keeper/bridge/sandbox" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(__file__).parents[1] / name, copy)
        self._confiner = confiner(folder)
        self._bounds = Bounds.of(limits or Limits(), folder)
        self._runaways = RunawayWatch(self._bounds, folder)
        self._cgroups: Cgroups | None = None
        self.control = ControlGuard(folder, env, report)
        self.outside_port: Callable[[int], int] | None = None
        self.panel_ports: Callable[[], Collection[int]] = tuple
        self._keepers = Keepers(folder / "keepers")
        self.ports = SharedLoopback(self._keepers, self._report_server)
        self._mount_points = MountPoints(folder)
        self._copy = PlanCopy(folder / "plan", min(MOST_BYTES, self._bounds.temporary_space // 2))
        self._orders: BareOrders | None = None
        self._unstarted: dict[Path, float] = {}
        self._tasks = TaskScope()
        self._watching: Job | None = None
        self._changing = asyncio.Lock()

    def cell_root(self) -> str:
        return self._copy.prefix if self._copy.tops else ""

    def plan_files(self, places: Places) -> list[str]:
        return [self._copy.prefix + os.path.realpath(root) for root in places.roots]

    def private_paths(self) -> tuple[str, ...]:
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
            prefix = await asyncio.to_thread(
                self._confiner.prefix, open_confinement(places), wrapper.with_suffix(".held")
            )
            write_plain(wrapper, prefix, plain_shell(self._env))
            return str(wrapper)
        async with self._changing:
            needs = Needs(plan, denied, await kept_from(places, denied, self._env), provision or Provision(), advice)
            control = None
            if plan.writes is Writes.WORKSPACE:
                control = await self.control.order_for(places, denied.frozen, plan.also_writes)
                self._runaways.keep_room_on((*places.roots, *plan.also_writes))
            self.ports.granted = () if plan.writes is Writes.NOTHING else ports
            try:
                left_out = await asyncio.to_thread(self._write, wrapper, needs, places, command or Shell(""), control)
            except CopyAbandoned:
                return str(wrapper)  # It was never written, like any that has been taken back.
            except (OSError, RecursionError) as error:
                raise SandboxError(f"The sandbox could not be set up ({error}).") from error
            if left_out:
                names = ", ".join(left_out[:5]) + (" and more" if left_out[5:] else "")
                self._report(f"The plan's copy of the workspace has no room for {names}. Commands can only read that.")
            self._unstarted[wrapper.with_suffix(".order")] = time.monotonic() + _START_SECONDS
            if self._watching is None or self._watching.done:
                self._watching = self._tasks.spawn(self._watch())
            return str(wrapper)

    def _write(
        self, wrapper: Path, needs: Needs, places: Places, command: Shell, control: Mapping[str, object] | None
    ) -> list[str]:
        """Returns what the plan's copy has newly left out. Blocks."""
        if self._orders is None or self._orders.places is not places:
            self._orders = BareOrders(self._folder, places, self._env, self._pass_env, self._mount_points, self._copy)
        self._cgroups = self._cgroups or Cgroups(self._bounds)
        cwd = os.path.join(places.workspace, command.cwd or "")
        confinement, order = self._orders.order(needs, command.command, cwd, wrapper.with_suffix(".spare"))
        serves = needs.plan.writes is not Writes.NOTHING
        ports = (*(self.ports.hubs_own if needs.plan.proxy else ()), *self.ports.granted)
        keepers, file = str(self._keepers.folder), wrapper.with_suffix(".order")
        confinement = replace(confinement, ports=ports, serves=serves, control=control, keepers=keepers)
        if serves:
            confinement = replace(confinement, own_ports=(*self.ports.own,), panel_ports=(*self.panel_ports(),))
        order["prefix"] = self._confiner.prefix(confinement, wrapper.with_suffix(".held"))
        order["notes"].append(str(wrapper.with_suffix(f".{OVERRUNS}")))
        order |= {"keepers": keepers, "wrapper": str(wrapper)}
        order["unwitnessed"] = {} if self.has_witness else dict(confinement.paths)
        order |= {"cgroups": self._cgroups.entrances, "processes": self._bounds.processes}
        file.write_bytes(marshal.dumps(order))
        self._keepers.expect(file, {point: os.stat(path).st_ino for point, path in needs.provision.files.items()})
        found = f"import sys; sys.path.insert(0, {str(self._folder / 'keeper')!a})"
        write_python(wrapper, f"{found}; from bridge.sandbox.bare import keeper; keeper.launch({str(file)!a})\n")
        left_out, self._orders.left_out = self._orders.left_out, []
        return left_out

    def _report_server(self, port: int) -> None:
        if self.outside_port:
            self._report(f"A server listens on your port {port}. See its pages with Preview, or `bridge preview`.")

    def at_rest(self) -> bool:
        now = time.monotonic()
        self._unstarted = {order: due for order, due in self._unstarted.items() if due > now and order.exists()}
        return not self._unstarted and not self._keepers.alive()

    async def _watch(self) -> None:
        """Runs only while a command does."""
        seen: list[frozenset[int]] = []
        told: frozenset[int] = frozenset()
        pause = _WATCH_SECONDS
        while not self.at_rest():
            await asyncio.sleep(pause)
            listening, why, took = await asyncio.to_thread(self._look)
            pause = min(max(_WATCH_SECONDS, took / _WATCH_SHARE), 1)
            if why:
                await self._end_a_runaway(why)
            # A port that lasts a second is a server's; a test's comes and goes.
            seen = [*seen[-3:], listening]
            if len(seen) == 4 and (lasting := frozenset.intersection(*seen)) != told:
                await self.ports.forward(only=(told := lasting))
            await self.control.keep_up()
        await self.ports.forward(only=())
        async with self._changing:
            self._watching = None
            if self.at_rest():
                await asyncio.to_thread(self._tidy)
            else:
                self._watching = self._tasks.spawn(self._watch())

    def _look(self) -> tuple[frozenset[int], str, float]:
        began, processes = time.thread_time(), self._keepers.processes()
        listening, why = frozenset(servers_among(processes)), ""
        if self._cgroups and processes:
            with contextlib.suppress(OSError):
                why = self._runaways.overrun_among(
                    [each.pid for each in processes], self._cgroups, self._temporary_folders()
                )
        return listening, why, time.thread_time() - began

    def _temporary_folders(self) -> list[str]:
        return [str(self._folder), *([self._orders.places.scratch_folder] if self._orders else ())]

    async def _end_a_runaway(self, why: str) -> None:
        async with self._changing:
            for held in self._folder.glob("*.held"):  # First, so that the keepers find it.
                with contextlib.suppress(OSError):  # The disk may be full by now.
                    held.with_suffix(f".{OVERRUNS}").write_text(f"{why}\n")
            await asyncio.to_thread(self._keepers.end)
            await asyncio.to_thread(self._runaways.forgive, self._temporary_folders())
        self._report(why)

    def _tidy(self) -> None:
        """Removes what was kept for the commands that have run. A host may yet start one that it has a wrapper for."""
        for ending in ("held", "spare", OVERRUNS):
            for path in self._folder.glob(f"*.{ending}"):
                if not path.with_suffix(".sh").exists():
                    remove_tree(path) if path.is_dir() else path.unlink(missing_ok=True)

    async def end_commands(self, discard_overlay: bool) -> None:
        self._copy.abandoned.set()
        async with self._changing:
            self._remove_wrappers()
            if self._watching:
                self._watching.cancel()
                self._watching = None
            self.ports.close()
            await asyncio.to_thread(self._end, discard_overlay)
            await self.control.rest()

    def _end(self, discard_copy: bool) -> None:
        self._keepers.end()
        self._tidy()
        self._copy.rest(discard_copy)
        self._mount_points.remove()
        if cgroups := self._cgroups:
            self._cgroups = None
            cgroups.remove()

    async def take_back_wrappers(self) -> None:
        async with self._changing:
            self._remove_wrappers()

    def _remove_wrappers(self) -> None:
        for wrapper in [*self._folder.glob("*.order"), *self._folder.glob("*.sh")]:
            wrapper.unlink(missing_ok=True)
