"""Checking a new or changed schedule now, so that a mistake does not wait for the night to show."""

import asyncio
import secrets
from pathlib import Path
from typing import Any

from bridge.hub.context import Context
from bridge.hub.lending.bases import base_named
from bridge.hub.machine.places import existing_folder
from bridge.hub.schedules.book import ScheduleFile
from bridge.hub.schedules.timing import Timetable, timetable_of, zone_named
from bridge.hub.session.agents import agent_named
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.registry import host_named
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.schedules import NewSchedule, Schedule, ScheduleChange, ScheduleTiming
from bridge.model.spending import Budget

_TIMING = set(ScheduleTiming.model_fields)


def timetable_in(schedule: Schedule) -> Timetable:
    return Timetable(schedule.at, schedule.cron, schedule.timezone)


async def draft(registry: SessionRegistry, request: NewSchedule) -> ScheduleFile:
    context, now = registry.context, registry.context.clock.now()
    table = timetable_of(request, now, context.env)
    given = {name: value for name, value in request if name not in _TIMING and value is not None}
    defaults = {"mode": context.config.default_mode, "budget": _usual_budget(context)}
    fields = defaults | await _checked(registry, given, given) | _fields_of(table)
    schedule = Schedule(id=secrets.token_hex(4), created_at=now, next_at=table.first(now), **fields)
    return ScheduleFile(schedule=schedule, planned_at=now)


async def task_changes(registry: SessionRegistry, old: Schedule, change: ScheduleChange) -> dict[str, Any]:
    """The checked values of all but its timing."""
    given = {name: value for name, value in change if name not in {*_TIMING, "paused"} and value is not None}
    if given.get("host", old.host) != old.host:
        given = {"model": "", "agent": ""} | given
    given = {name: None if value == "" and name not in ("host", "cwd") else value for name, value in given.items()}
    return await _checked(registry, given, dict(old) | given)


def retime(stored: ScheduleFile, change: ScheduleChange, context: Context) -> None:
    """A change that leaves the timing as it is also leaves the next time, which may be due."""
    old, now = stored.schedule, context.clock.now()
    table, zone = timetable_in(old), zone_named(change.timezone or old.timezone).key
    if (change.at, change.cron) in ((None, None), (old.at, old.cron)) and old.at:
        table = Timetable(old.at, None, zone)
    else:
        cron = old.cron if change.at is None and change.cron is None else change.cron
        table = timetable_of(ScheduleTiming(at=change.at, cron=cron, timezone=zone), now, context.env)
    paused = old.paused if change.paused is None else change.paused
    stored.schedule = old.model_copy(update={**_fields_of(table), "paused": paused})
    is_same = table == timetable_in(old) or (table.at is not None and table.at == old.at)
    if paused:
        stored.plan(None, now)
    elif not is_same:
        stored.plan(table.first(now), now)
    elif old.paused:
        stored.plan(next(table.after(now), None), now)
        if stored.schedule.next_at is None and all(each.by_hand for each in stored.runs):
            raise Conflict("Its time passed during the pause. Give it a new `at` along with this, or run it now.")


def _fields_of(table: Timetable) -> dict[str, Any]:
    return {"at": table.at, "cron": table.cron, "timezone": table.timezone, "summary": table.summary}


def _usual_budget(context: Context) -> Budget:
    """Nobody watches a run, so it has a limit even where sessions have none."""
    config = context.config
    of_workers = Budget(dollars=config.workers.dollars, tokens=config.workers.tokens)
    return config.spending.session if config.spending.session.is_set else of_workers


async def _checked(registry: SessionRegistry, given: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """Checks only what was given, so that a schedule whose folder is gone can still be paused."""
    context, given = registry.context, dict(given)
    host, cwd = whole["host"], whole["cwd"]
    if "host" in given:
        host = given["host"] = host_named(host, context.hosts).name
    if "cwd" in given:
        cwd = given["cwd"] = await asyncio.to_thread(existing_folder, cwd, "cwd", context.env)
        if Path(cwd).is_relative_to(context.data.root / "worktrees"):
            raise InvalidInput("`cwd` is a session's worktree, which will be removed. Name the project itself.")
    if given.get("agent"):
        given["agent"] = await agent_named(registry, host, cwd, given["agent"])
    if whole.get("base") and given.keys() & {"base", "cwd"}:
        await base_named(context, cwd, whole["base"])
    return given
