"""Tasks that the hub starts by itself, once or by cron."""

from bridge.hub.hub import Hub
from bridge.model.schedules import (
    NewSchedule,
    Schedule,
    ScheduleChange,
    ScheduledRun,
    ScheduledRuns,
    ScheduleList,
    ScheduleTiming,
    Upcoming,
)
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/schedules")
async def list_schedules(hub: Hub) -> ScheduleList:
    """Every schedule, with its next time and its last run."""
    return hub.schedules.list()


@routes.route("POST", "/api/schedules", status=201)
async def add_schedule(hub: Hub, body: NewSchedule) -> Schedule:
    """Stores a task to be run once or by cron. Each run is a session in a worktree of its own."""
    return hub.schedules.add(await hub.schedules.draft(body))


@routes.route("POST", "/api/schedules/preview")
async def preview_schedule(hub: Hub, body: ScheduleTiming) -> Upcoming:
    """The next times of a timing. Stores nothing."""
    return hub.schedules.preview(body)


@routes.route("GET", "/api/schedules/{schedule}")
async def get_schedule(hub: Hub, schedule: str) -> Schedule:
    """One schedule, with its next time and its last run."""
    return hub.schedules.get(schedule)


@routes.route("PATCH", "/api/schedules/{schedule}")
async def change_schedule(hub: Hub, schedule: str, body: ScheduleChange) -> Schedule:
    """Changes, pauses or resumes it. A run that has begun goes on as it is."""
    return await hub.schedules.change(schedule, body)


@routes.route("DELETE", "/api/schedules/{schedule}")
async def delete_schedule(hub: Hub, schedule: str) -> ScheduleList:
    """Deletes it, and gives those that are left. Its runs' sessions stay, and one that is at work goes on."""
    hub.schedules.delete(schedule)
    return hub.schedules.list()


@routes.route("POST", "/api/schedules/{schedule}/run", status=201)
async def run_schedule(hub: Hub, schedule: str) -> ScheduledRun:
    """Queues a run now, apart from its times. 409 while its last run is open."""
    return hub.schedules.run_now(schedule)


@routes.route("GET", "/api/schedules/{schedule}/runs")
async def list_scheduled_runs(hub: Hub, schedule: str) -> ScheduledRuns:
    """Its last runs, and the times that were skipped."""
    return hub.schedules.runs(schedule)
