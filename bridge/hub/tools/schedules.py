"""The tool with which an agent proposes a schedule. Only a person's answer makes one, so no mode or rule is asked."""

from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import Field

from bridge.hub.prompts import briefing
from bridge.hub.tools.base import Caller, ToolSet
from bridge.model.cards import Permission, Reply
from bridge.model.decisions import Effect, Ruling
from bridge.model.errors import Conflict
from bridge.model.events import Decided, Notice
from bridge.model.modes import Mode
from bridge.model.records import Request
from bridge.model.requests import Answer
from bridge.model.schedules import SCHEDULE_RULE, NewSchedule, Schedule, ScheduleTiming, budget_in_words
from bridge.model.sessions import Session

tools = ToolSet()

_REASON = "Only you can approve a schedule: it starts this task while you may be away, until you delete it."


class ProposeSchedule(Request):
    """Asks the user to have a task run later, once or repeatedly, in a new session on a copy of this project."""

    text: str = Field(pattern=r"\S", max_length=10_000, description="The whole task. It sees nothing said here.")
    at: str | None = Field(default=None, max_length=100, description="Once: ISO 8601 or HH:MM, in the user's time.")
    cron: str | None = Field(default=None, max_length=500, description="Or repeatedly: five fields.")
    mode: Mode | None = Field(default=None, description="Leave out for yours.")
    title: str | None = Field(default=None, min_length=1, max_length=200)


def _obstacle(state: Session, mode: Mode) -> str | None:
    if state.channel:
        return "A schedule cannot be made from chat. The user can make one at the computer."
    if state.worker:
        return "A worker cannot propose a schedule. Say in your report what should be scheduled."
    if state.stranger or state.untrusted:
        return "This work stems from somebody else's text, so it cannot propose a schedule."
    if not state.call_mode.can_write:
        return f"A schedule cannot be proposed in {state.call_mode} mode."
    return f"`mode`: A schedule cannot have more than your own, {state.mode}." if mode.rank > state.mode.rank else None


@tools.add
async def schedule_task(caller: Caller, request: ProposeSchedule) -> Reply:
    live, schedules = caller.live, caller.schedules
    state, mode = live.state, request.mode or live.state.mode
    if obstacle := _obstacle(state, mode):
        raise Conflict(obstacle)
    own = {"host": state.host, "model": state.model or None, "effort": state.effort, "agent": state.agent}
    # What is stored must be what the card shows, and that has no keys.
    asked = dict(live.journal.masked(request)) | own | {"cwd": state.project, "mode": mode}
    drafted = await schedules.draft(NewSchedule.model_validate(asked))
    schedule = drafted.schedule = drafted.schedule.model_copy(update={"proposed_by": state.id})
    drafted.bound_by, drafted.bound_by_hosts = (state.id, *state.earlier, *state.planned_in), state.earlier_hosts
    timing = ScheduleTiming(at=schedule.at, cron=schedule.cron, timezone=schedule.timezone)
    times = [_in_words(each, schedule) for each in schedules.preview(timing).times[:3]]

    title = f"Schedule a task in {mode} mode: {schedule.summary}"
    said = {"tool": "schedule_task", "title": title, "effect": Effect.OTHER, "rule": SCHEDULE_RULE, "reason": _REASON}
    decided = {"call": caller.call, "agent": caller.agent, "mode": state.mode, "decision": Ruling.ASK}
    live.journal.record(Decided.model_validate(said | decided))

    def store(_: Answer) -> None:
        schedules.add(drafted)  # If this fails, the card stays open.

    closed = await live.cards.wait_for(
        Permission.model_validate(said | {"input": _shown(schedule, times)}),
        caller.call,
        caller.agent,
        before_allow=store,
        objection=lambda: _obstacle(live.state, mode),
    )
    if closed.outcome != "allow":
        return Reply(False, briefing.not_allowed(closed, "this schedule"))
    made = f"schedule {schedule.id}: {schedule.summary} ({schedule.timezone})"
    idle = "" if schedules.keeps_time else " It runs only while `bridge serve` does, and no hub is running now."
    live.journal.record(Notice(text=f"You approved {made}.{idle}"))
    return Reply(True, f"The user approved {made}.{idle}")


def _in_words(moment: float, schedule: Schedule) -> str:
    return f"{datetime.fromtimestamp(moment, ZoneInfo(schedule.timezone)):%a %Y-%m-%d %H:%M}"


def _shown(schedule: Schedule, times: list[str]) -> dict[str, object]:
    return {
        **schedule.model_dump(
            mode="json", include={"text", "title", "host", "model", "cwd", "mode"}, exclude_none=True
        ),
        "when": f"{schedule.summary} ({schedule.timezone})",
        "next": times,
        "budget": f"{budget_in_words(schedule.budget)} for each run",
    }
