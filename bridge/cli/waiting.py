"""What `bridge run` and `bridge send --wait` share: waiting for a message's work, and saying how it ended."""

import asyncio
import contextlib
import sys
import time
from dataclasses import dataclass, field

import orjson

from bridge.cli.card_asker import CardAsker
from bridge.cli.client import LINK_FAULTS, Client, Json
from bridge.cli.hints import runnable
from bridge.cli.machine_choice import qualified, with_machine
from bridge.cli.racing import first_of
from bridge.cli.render import Renderer
from bridge.cli.task_follower import TaskFollower
from bridge.cli.terminal import Terminal, harmless_json, one_line
from bridge.model.errors import BridgeError, Conflict

COMPLETED, FAILED, REFUSED = 0, 1, 3
_LAST_EVENTS_SECONDS = 10
"""A full disk can hold back a stopped turn's last events."""


@dataclass(frozen=True)
class WaitOptions:
    as_json: bool = False
    strict: bool = False
    timeout: float | None = None
    wait_at_limit: bool = False
    began: float = field(default_factory=time.monotonic)


def print_json(record: Json) -> None:
    sys.stdout.buffer.write(harmless_json(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)))
    sys.stdout.buffer.flush()


class TaskWaiter:
    def __init__(self, client: Client, options: WaitOptions, ending: asyncio.Event, owns_turn: bool) -> None:
        """Unless it `owns_turn`, a person watches the session too: Ctrl-C and a pause then leave the work alone."""
        self.activity = Terminal(sys.stderr)
        self.asker = CardAsker(client, self.activity)
        self._client = client
        self._options = options
        self._ending = ending
        self._owns_turn = owns_turn
        self._cards_wait = False
        self._goes_on = False
        client.terminal = self.activity
        self._renderer = None if options.as_json else Renderer(Terminal(sys.stdout), self.activity, show_prompts=False)
        self._gave_up: asyncio.Future[tuple[str, str | None]] = asyncio.get_running_loop().create_future()

    async def wait(self, session: Json, workers: set[str], message: str, after: int, spent_before: Json) -> int:
        """`after` is a `seq` from before the message was sent. Returns the exit code."""
        task = TaskFollower(session, workers, message)
        self._cards_wait = not (self._owns_turn or self.asker.attended or session["refuse_cards"])
        spent = None
        try:
            await first_of(self._follow(task, after), self._stop_when_due(task, message), self.asker.keep_asking())
            if self._options.as_json:
                now = (await self._client.call("GET", f"sessions/{task.session}/spending"))["spent"]
                spent = {name: round(max(amount - spent_before[name], 0), 6) for name, amount in now.items()}
        except BridgeError as error:
            self._goes_on = error.code in LINK_FAULTS and not task.is_over
            if not task.is_over:
                self._give_up("failed", str(error))
        finally:
            if self._owns_turn:
                await self._clear_away(task, message, spare_servers=bool(session["processes"]))
        return self._report(task, session["worktree"], spent)

    async def _follow(self, task: TaskFollower, after: int) -> None:
        if not self._owns_turn:  # The message may wait behind a card that is open already.
            for card in (await self._client.call("GET", "cards"))["cards"]:
                if task.concerns(card):
                    self.asker.note({"type": "card.opened", "card": card["id"], "details": card})
        async for event in self._client.events(after):
            if task.note(event):
                self._show(task, event)
                self.asker.note(event)
            if event["type"] == "paused" and task.concerns(event):
                self._paused(event["pause"])
            if task.is_over:
                return

    def _show(self, task: TaskFollower, event: Json) -> None:
        if self._renderer is None:
            print_json(event)
        elif event["type"] == "paused" or event.get("paused"):
            pass  # What a pause means depends on the options, so `_paused` words it.
        elif task.is_ours or event["type"] not in ("message", "text.delta", "turn.ended"):  # Not another's answer.
            self._renderer.show(event)
        if event["type"] == "card.opened" and self._cards_wait:
            hint = f"A card waits for an answer in the panel, or in `bridge attach {event['session']}`."
            self.activity.line(runnable(hint), fg="yellow")

    def _paused(self, pause: Json) -> None:
        ends_by_itself = self._options.wait_at_limit and pause["until"] is not None
        if self._owns_turn and not ends_by_itself:
            status = "over_budget" if pause["reason"] == "spending_limit" else "failed"
            self._give_up(status, pause["text"].partition(". ")[0] + ".")
        else:
            self.activity.line(runnable(pause["text"]), fg="yellow")

    def _give_up(self, status: str, why: str | None) -> None:
        if not self._gave_up.done():
            self._gave_up.set_result((status, why))

    async def _stop_when_due(self, task: TaskFollower, message: str) -> None:
        async def interrupted() -> None:
            await self._ending.wait()
            self._give_up(*(("stopped", None) if self._owns_turn else ("left", "The session goes on.")))

        async def timed_out(seconds: float) -> None:
            await asyncio.sleep(self._options.began + seconds - time.monotonic())
            self._give_up("timed_out", f"It was stopped after {seconds:g} second{'s' * (seconds != 1)} (--timeout).")

        timers = [timed_out(self._options.timeout)] if self._options.timeout else []
        await first_of(interrupted(), asyncio.wait([self._gave_up]), *timers)
        is_anothers_turn = task.begun and not (task.is_ours or self._owns_turn)
        if self._gave_up.result()[0] == "left" or is_anothers_turn:
            return
        if not await self._take_back(task, message):
            await self._client.call("POST", f"sessions/{task.session}/stop")
        await asyncio.sleep(_LAST_EVENTS_SECONDS)

    async def _take_back(self, task: TaskFollower, message: str) -> bool:
        """A message that stayed in the queue would start a turn when nobody expects one any more."""
        with contextlib.suppress(Conflict):
            if not task.begun:
                await self._client.call("DELETE", f"sessions/{task.session}/messages/{message}")
                return True
        return False

    async def _clear_away(self, task: TaskFollower, message: str, spare_servers: bool) -> None:
        """With a hub as without, nothing of the run goes on unseen. What ran before it is not its to end."""
        running: list[Json] = []
        if task.begun and not spare_servers:
            with contextlib.suppress(BridgeError):
                running = (await self._client.call("GET", f"sessions/{task.session}/processes"))["processes"]
        with contextlib.suppress(BridgeError):
            await self._take_back(task, message)
            await self._client.call("POST", f"sessions/{task.session}/stop", {"release": not spare_servers})
            for each in running:  # An install that was cut short must not pass for one that finished.
                self.activity.line(f"Still running, so ended with the run: {one_line(each['command'])}", fg="yellow")

    def _report(self, task: TaskFollower, worktree: Json | None, spent: Json | None) -> int:
        ended, say = task.ended or {}, self.activity.line
        status, why = self._gave_up.result() if self._gave_up.done() else (ended["status"], None)
        if self._goes_on:
            name = qualified(task.session)
            why = f"The link is down, so the work may be going on. See `bridge attach {name}`, or `bridge stop {name}`."
        if why or (self._renderer is None and ended.get("error")):
            say(runnable(f"bridge: {why or one_line(ended['error'], 2000)}"), fg="red")
        if ended.get("problem") == "rate_limited" and not self._options.wait_at_limit:
            say("With --wait-at-limit, it waits for the limit to end.", dim=True)
        if status in ("over_budget", "timed_out") and self._owns_turn and task.begun:
            say(runnable(f"`bridge run --resume {task.session}` can carry on from here."), dim=True)
        if worktree and worktree["state"] == "open":
            say(runnable(f"Its work is in a worktree: `bridge diff|merge|discard {task.session}`."), dim=True)
        elif task.changed_files and self._renderer:
            say(runnable(f"`bridge undo {task.session}` takes that back."), dim=True)
        if self._owns_turn and any(each["by"] == "unattended" for each in task.refusals.all):
            say("With no terminal, cards are refused. `bridge run --allow RULE` allows a call beforehand.", dim=True)
        task.refusals.show(self.activity, task.own)
        is_refused = self._options.strict and task.refusals.all
        code = FAILED if status != "completed" else REFUSED if is_refused else COMPLETED
        if self._renderer is None:
            outcome = with_machine({"type": "result", "session": task.session, "status": status, "exit_code": code})
            print_json(
                outcome
                | {
                    "text": task.answer,
                    "error": why or ended.get("error") or ended.get("cause"),
                    "problem": ended.get("problem"),
                    "refused": task.refusals.all,
                    "files_changed": list(task.files),
                    "worktree": worktree and worktree["path"],
                    "spent": spent,
                    "seconds": round(time.monotonic() - self._options.began, 3),
                }
            )
        return code


async def snapshot(client: Client, session: str) -> tuple[int, set[str], Json]:
    """The log's last `seq`, the workers below the session, and what it has spent."""
    listed, family = await client.call("GET", "sessions"), {session}
    for each in listed["sessions"]:  # The oldest is first, so a parent comes before its workers.
        if each["parent"] in family:
            family.add(each["id"])
    return listed["seq"], family - {session}, (await client.call("GET", f"sessions/{session}/spending"))["spent"]
