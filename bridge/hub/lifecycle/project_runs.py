"""What a person can ask of a project's setup and check."""

import asyncio

from bridge.hub.control.project_file import PROJECT_FILE, project_config
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.checking import failure_message
from bridge.hub.workers.crew import Crew
from bridge.model.checks import CheckStatus
from bridge.model.errors import Conflict
from bridge.model.requests import Accepted
from bridge.model.sessions import Session


def _at_rest(registry: SessionRegistry, live: LiveSession) -> None:
    registry.check_can_go_on(live.state)
    if live.state.is_at_work:
        raise Conflict("It is still at work. Stop it, or wait for it to finish.")


async def begin_check(registry: SessionRegistry, session: str) -> CheckStatus:
    live = registry.drive(session)
    status = await live.runs.status()
    if status.check and status.check.state == "running":
        return status
    if status.obstacle:
        raise Conflict(status.obstacle)
    config = await asyncio.to_thread(project_config, registry.context, live.state)
    _at_rest(registry, live)
    live.runs.begin_check(config)
    return status.model_copy(update={"check": live.state.check})


async def send_failure(registry: SessionRegistry, crew: Crew, messenger: Messenger, session: str) -> Accepted:
    live = registry.drive(session)
    if not (check := live.state.check) or check.state != "failed":
        raise Conflict("Its last check did not fail, so there is nothing to send.")
    crew.heard_from_person(live.state)
    return await messenger.send(session, failure_message(live, check))


async def begin_setup(registry: SessionRegistry, session: str) -> Session:
    live = registry.drive(session)
    if live.state.worktree is None:
        raise Conflict("It has no worktree. bridge never runs `setup` in your own folder.")
    config = await asyncio.to_thread(project_config, registry.context, live.state)
    if not config.settings.setup:
        raise Conflict(f'The project has no setup. Put one in {PROJECT_FILE}, such as `setup = "npm ci"`.')
    _at_rest(registry, live)
    if live.runs.is_running:
        raise Conflict("Its setup or check is running. Stop the session, or wait.")
    if obstacle := live.runs.setup_obstacle(config):
        raise Conflict(obstacle)
    live.runs.begin_setup(again=True)
    return live.state
