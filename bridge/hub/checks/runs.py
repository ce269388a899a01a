"""One session's runs of `setup` and `check`. It has one at a time, and each is a call in its transcript."""

import asyncio
import contextlib
import secrets
import shlex
import time
from typing import TypeVar

from bridge.hub.checkouts.supplies.waiting import ready, ready_for_turn
from bridge.hub.checks import wording
from bridge.hub.checks.periods import has_been_used, hubs_periods, setup_periods
from bridge.hub.control.project_file import ProjectConfig, project_config
from bridge.hub.gate.own_calls import OwnCalls, Ran
from bridge.hub.git.running import nul_ended
from bridge.hub.journal.journal import Journal
from bridge.hub.settings.runs import Run
from bridge.model import events
from bridge.model.capabilities import Capability
from bridge.model.checks import CheckRun, CheckStatus, ProjectRun
from bridge.model.errors import BridgeError, Conflict, InvalidInput
from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge.model.tasks import Job, TaskScope, cancel_once

T = TypeVar("T", bound=ProjectRun)


class ProjectRuns:
    def __init__(self, journal: Journal, calls: OwnCalls, run: Run) -> None:
        self._journal, self._calls, self._run, self._context = journal, calls, run, calls.context
        self._tasks = TaskScope()
        self._supplies: Job | None = None
        self._setup: Job | None = None
        self._check: Job | None = None
        self._stopped_by = ""

    @property
    def is_running(self) -> bool:
        return any(job and not job.done for job in (self._setup, self._check))

    def cancel(self, cause: str | None) -> None:
        self._stopped_by = cause or "The user stopped it."
        for job in filter(None, (self._supplies, self._setup, self._check)):
            job.cancel()

    def cancel_check(self) -> None:
        if self._check and not self._check.done:
            self._stopped_by = "A message came, so the files were about to change."
            self._check.cancel()

    async def settled(self) -> None:
        await self._tasks.wait()

    async def close(self) -> None:
        self._stopped_by = wording.HUB_ENDED
        await self._tasks.close()

    async def before_turn(self) -> None:
        """Waits until its worktree has its dependencies and its setup, or until a stop."""
        self.cancel_check()
        if self._journal.state.worktree:
            self._supplies = self._tasks.spawn(ready_for_turn(self._journal, self._context.env))
        self.begin_setup()
        await self.settled()

    def begin_setup(self, again: bool = False) -> None:
        """Unless `again`, only in a worktree of the session's own that has not had it."""
        state = self._journal.state
        if not state.worktree or state.worktree.state != "open" or (self._setup and not self._setup.done):
            return
        is_own = is_within(state.worktree.path, str(self._context.data.worktree(state.id).resolve()))
        if again or (is_own and (state.setup is None or state.setup.state == "skipped")):
            self._setup = self._tasks.spawn(cancel_once(self._set_up()))

    def _obstacle(self, needed: Capability) -> str | None:
        state, sandbox = self._journal.state, self._context.sandbox
        if state.worktree and state.worktree.state != "open":
            return f"Its worktree was {state.worktree.state}."
        if not sandbox.available or needed not in sandbox.capabilities:
            return wording.NO_SANDBOX
        return wording.READ_ONLY if state.mode is Mode.READ_ONLY else None

    def setup_obstacle(self, config: ProjectConfig) -> str | None:
        untrusted = None if config.trusted else wording.untrusted_project(self._journal.state.project)
        return self._obstacle(Capability.FREEZE) or untrusted

    async def _set_up(self) -> None:
        try:
            config = await asyncio.to_thread(project_config, self._context, self._journal.state)
        except InvalidInput as error:
            return self._skip_setup("", str(error))
        if not (command := config.settings.setup):
            return None
        if obstacle := self.setup_obstacle(config):
            return self._skip_setup(command, obstacle)
        from bridge.hub.checks.confined import confinement
        from bridge.hub.checks.setup_output import note_setup_output

        state = self._journal.state
        is_untouched = state.worktree and not has_been_used(self._journal.log, state.worktree)
        run, began, ran = self._begin(ProjectRun(state="running", command=command), "Setup"), time.monotonic(), None
        try:
            self._journal.record(events.SetupChanged(setup=run))
            await ready(state.worktree, self._context.env)
            async with confinement(self._journal, self._calls, self._run, throwaway=False) as confined:
                ran = await confined.run(str(run.call), command, config.folder, config.settings.minutes * 60)
            if state.worktree and is_untouched:
                periods = setup_periods(self._journal.log, state.worktree)
                await asyncio.to_thread(note_setup_output, state.worktree, periods, self._context.env)
        except (BridgeError, OSError) as error:
            ran = Ran("", f"It could not be started: {error}")
        finally:
            run = self._end(run, ran, began)
            # What the hub's end cut off is done again with the next message.
            run = run.model_copy(update={"state": "skipped"}) if run.cause == wording.HUB_ENDED else run
            self._journal.record(events.SetupChanged(setup=run))
            if run.state in ("failed", "stopped"):
                self._journal.record(events.NoteForModel(text=wording.setup_for_model(run, ran.output if ran else "")))
            self._calls.gate.invalidate()

    def _skip_setup(self, command: str, cause: str) -> None:
        if (run := ProjectRun(state="skipped", command=command, cause=cause)) != self._journal.state.setup:
            self._journal.record(events.SetupChanged(setup=run))
            self._journal.record(events.Notice(level="warning", text=f"The project's setup was not run. {cause}"))

    def _begin(self, run: T, tool: str) -> T:
        call, title = f"{tool.lower()}-{secrets.token_hex(8)}", " ".join(run.command.split())[:200]
        started = events.ToolStarted(call=call, tool=tool, title=title, input={"command": run.command})
        self._calls.transcript.start_call(started)
        return run.model_copy(update={"call": call})

    def _end(self, run: T, ran: Ran | None, began: float) -> T:
        state = "stopped" if ran is None else "failed" if ran.failure else "passed"
        cause = self._stopped_by if ran is None else ran.failure
        output = "\n".join(filter(None, (ran.output if ran else None, cause)))
        finished = events.ToolFinished(call=str(run.call), ok=state == "passed", output=output)
        self._calls.transcript.finish_call(finished, cut_short=ran is None)
        return run.model_copy(update={"state": state, "cause": cause, "seconds": round(time.monotonic() - began, 3)})

    async def status(self) -> CheckStatus:
        """Looks at the files too, since a person can change them by hand."""
        await self._follow_files()
        try:
            config = await asyncio.to_thread(project_config, self._context, self._journal.state)
        except InvalidInput as error:
            return CheckStatus(command=None, obstacle=str(error), check=self._journal.state.check)
        command = config.settings.check or None
        obstacle = self._obstacle(Capability.OVERLAY) if command else wording.NO_CHECK
        return CheckStatus(command=command, obstacle=obstacle, check=self._journal.state.check)

    async def _follow_files(self) -> None:
        state = self._journal.state
        if not (check := state.check) or not check.token or check.state == "running":
            return
        if (stale := await self._has_changed(check)) != check.stale and self._journal.state.check is check:
            self._journal.record(events.CheckChanged(check=check.model_copy(update={"stale": stale})))

    async def _has_changed(self, check: CheckRun) -> bool:
        from bridge.hub.checks.inspection import token_of

        state = self._journal.state
        if state.worktree and state.worktree.state != "open":
            return check.stale
        with contextlib.suppress(BridgeError, OSError):
            return await asyncio.to_thread(token_of, self._context, state) != check.token
        return True

    def begin_check(self, config: ProjectConfig, sent_back: int = 0) -> Job:
        """Its outcome is then in the session's state. One that is under way is joined."""
        if self._check is None or self._check.done:
            run = CheckRun(state="running", command=config.settings.check, sent_back=sent_back)
            if obstacle := self._obstacle(Capability.OVERLAY):
                run = run.model_copy(update={"state": "skipped", "cause": obstacle})
            else:
                run = self._begin(run, "Check")
            self._journal.record(events.CheckChanged(check=run))
            self._check = self._tasks.spawn(self._see_through(run, config))
        return self._check

    async def _see_through(self, run: CheckRun, config: ProjectConfig) -> None:
        """Whatever becomes of the work, even if it never begins, the check does not stay `running`."""
        if run.state != "running":
            return
        began, outcome = time.monotonic(), list[tuple[CheckRun, Ran]]()

        async def work() -> None:
            outcome.append(await self._run_check(run, config))

        try:
            await cancel_once(work())
        except Exception as error:
            cause = f"It could not be run: {str(error).rstrip('.')}."
            ended = self._end(run, Ran("", cause), began).model_copy(update={"state": "skipped"})
            self._journal.record(events.CheckChanged(check=ended))
            if not isinstance(error, BridgeError | OSError):
                raise
        finally:
            if (now := self._journal.state.check) and now.state == "running":
                found, ran = outcome[0] if outcome else (run, None)
                self._journal.record(events.CheckChanged(check=self._end(found, ran, began)))

    async def _run_check(self, run: CheckRun, config: ProjectConfig) -> tuple[CheckRun, Ran]:
        from bridge.hub.checks.confined import confinement
        from bridge.hub.checks.inspection import MAX_LISTED, inspect

        if self._setup:
            await self._setup.wait()
        await ready(self._journal.state.worktree, self._context.env)
        state, settings, call = self._journal.state, config.settings, str(run.call)
        seconds, periods = (
            settings.minutes * 60,
            hubs_periods(self._journal.log, state.worktree) if state.worktree else [],
        )
        async with confinement(self._journal, self._calls, self._run, throwaway=True) as confined:
            if not config.trusted and (
                reason := await asyncio.to_thread(confined.objection, run.command, config.folder)
            ):
                raise Conflict(wording.needs_trust(state.project, reason))
            originals, removed = confined.scratch / "originals", confined.scratch / "removed"
            originals.mkdir()
            found = await asyncio.to_thread(
                inspect, self._context, state, run.command, config.folder, periods, originals
            )
            if found.removed:
                removed.write_bytes(nul_ended(found.removed))
                listed, source = shlex.quote(str(removed)), shlex.quote(f"{originals}/.")
                # The worktree may have programs of its own on PATH.
                line = f"PATH=$(command -p getconf PATH):$PATH; xargs -0 rm -rf -- <{listed} && cp -RP {source} ."
                if (ran := await confined.run(call, line, found.root, seconds)).failure:
                    raise OSError(f"The files that would not merge cannot be left out. {ran.output}")
            # Some of what was left out may have been its output at first.
            if found.left_out and settings.setup and config.trusted:
                await confined.run(call, settings.setup, config.folder, seconds)
            ran = await confined.run(call, run.command, config.folder, seconds)
        facts = {"alterations": tuple(found.alterations[:MAX_LISTED]), "left_out": tuple(found.left_out[:MAX_LISTED])}
        run = run.model_copy(update={**facts, "token": found.token, "output": ran.output})
        return run.model_copy(update={"stale": await self._has_changed(run)}), ran
