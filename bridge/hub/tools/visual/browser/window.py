"""The hub's end of an open browser: its process, its proxy and its lifetime."""

import asyncio
import contextlib
import importlib.resources
import sys
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

import bridge
from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.settings.runs import RUN_MARK, short_folder
from bridge.hub.tools.base import Caller
from bridge.hub.tools.errands import Errand
from bridge.hub.tools.visual.browser.reach import Destination, Reach
from bridge.hub.tools.visual.exchange import exchange
from bridge.hub.tools.visual.files import serving
from bridge.hub.tools.visual.programs import find_chromium, needed_by, playwright_folder
from bridge.model.errors import BridgeError, Conflict
from bridge.model.tasks import TaskScope, cancel_once
from bridge.policy.facts import PageFacts
from bridge.sandbox.processes import Child

IDLE_SECONDS = 600
SECONDS = 60
AXE = str(importlib.resources.files("bridge_web") / "axe" / "axe.min.js")
_BRIDGE = Path(bridge.__file__).parent
_START = "import sys; sys.path += sys.argv[1:]; from bridge.hub.tools.visual.browser.driver import main; main()"
_IDLE = f"The browser was closed after {IDLE_SECONDS // 60} minutes without a call."
_ENDED = "The browser was closed with the session's commands, as by a stop, a lower mode or a grant taken back."


class Window:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._packages, self._chromium = playwright_folder(), find_chromium(caller)
        self._marks = caller.live.commands.marks()
        self._mark = self._marks[COMMAND_MARK]
        caller.live.commands.stand_by(self._mark)
        self._tasks = TaskScope()
        self._child: Child | None = None
        self._started = asyncio.Event()
        self._idle = asyncio.timeout(None)
        self._notes: list[list[str]] = []
        self.closed = ""
        """Once it is closed, a sentence that says why."""
        self.view: dict[str, Any] = {"width": 1440, "height": 900, "dark": False}
        self.url = ""
        self.facts = PageFacts("")
        """What the policy is told of the page."""
        self.reach: Reach

    @property
    def is_open(self) -> bool:
        if not self._caller.live.commands.owns(self._mark):
            self.closed = self.closed or _ENDED
        elif self._idle.expired():
            self.closed = self.closed or _IDLE
        return not self.closed

    async def start(self) -> None:
        self._tasks.spawn(cancel_once(self._live()))
        await self._started.wait()
        order = {"proxy": "proxy", "chromium": self._chromium, "axe": AXE}
        self._notes = (await self._exchange(order))["notes"]

    async def close(self, why: str) -> None:
        self.closed = self.closed or why
        await self._tasks.close()

    async def go_to(self, destination: Destination) -> None:
        if (before := self.reach.destination) and before.rights != destination.rights:
            await self._exchange({"action": "forget"})
            self.reach.cut()
        self.reach.go_to(destination)
        self._arrive_at(destination.url)

    def _arrive_at(self, url: str) -> None:
        gate, destination = self._caller.live.gate, self.reach.destination
        # A query can be long, and can hold a key that a cut would leave half of.
        shown = gate.keys.known.masks.for_log.text(url).partition("?")[0][:200]
        unconfined = destination is not None and destination.unconfined_port is not None
        self.url, self.facts = url, PageFacts(shown, unconfined)
        gate.pages[self._caller.agent] = self.facts

    async def carry_out(self, order: Mapping[str, Any]) -> dict[str, Any]:
        self.reach.expire()
        self._caller.live.commands.stand_by(self._mark)
        report = await self._exchange({**order, **self.view})
        self._arrive_at(report["url"])
        report["notes"], self._notes = [*self._notes, *report["notes"]], []
        return report

    async def _exchange(self, order: Mapping[str, Any]) -> dict[str, Any]:
        if not self.is_open or (child := self._child) is None:
            raise Conflict(self.closed)
        self._idle.reschedule(None)
        try:
            async with asyncio.timeout(SECONDS):
                report = await exchange(child, order, self._caller.live.gate.keys)
        except TimeoutError:
            report = {"lost": f"The browser gave no answer in {SECONDS} s."}
        except (EOFError, ValueError, RuntimeError):
            is_ours = self._caller.live.commands.owns(self._mark) and not self._caller.live.turn.stopped
            report = {"lost": f"The browser failed. {await child.exit_report()}" if is_ours else _ENDED}
        except asyncio.CancelledError:
            # Its answer would be taken for that of the next call.
            await self.close("The browser was closed when a call to it was cut short.")
            raise
        if "lost" in report or not self.is_open:
            await self.close(report.get("lost", ""))
            raise BridgeError(f"{report.get('lost', self.closed)} `navigate` opens a new page.")
        self._idle.reschedule(asyncio.get_running_loop().time() + IDLE_SECONDS)
        return report

    async def _live(self) -> None:
        try:
            async with self._running() as child:
                try:
                    async with self._idle:
                        self._child = child
                        self._started.set()
                        await child.process.wait()
                except TimeoutError:
                    self.closed = _IDLE
                finally:
                    self.closed = self.closed or ("The browser crashed." if self.is_open else _ENDED)
        except (BridgeError, OSError) as error:
            self.closed = self.closed or str(error)
        finally:
            self.closed = self.closed or "The browser did not start."
            self._started.set()
            if (pages := self._caller.live.gate.pages).get(self._caller.agent) is self.facts:
                del pages[self._caller.agent]

    @contextlib.asynccontextmanager
    async def _running(self) -> AsyncIterator[Child]:
        with short_folder(self._marks[RUN_MARK]) as name:
            folder = Path(name).resolve()
            (home := folder / "home").mkdir()
            self.reach = Reach(self._caller, self._marks, folder / "files")
            needed = [*needed_by(self._packages, self._chromium), str(_BRIDGE), AXE]
            errand = Errand(self._caller, self._marks, home, needed, network=False, env={"TMPDIR": str(home)})
            async with (
                serving(folder / "files", self.reach.respond),
                self.reach.served_at(home / "proxy"),
                errand.running([sys.executable, "-I", "-c", _START, self._packages, str(_BRIDGE.parent)]) as child,
            ):
                yield child
