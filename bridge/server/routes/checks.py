"""A project's `setup` and `check`."""

from bridge.hub.hub import Hub
from bridge.model.checks import CheckStatus
from bridge.model.requests import Accepted
from bridge.model.sessions import Session
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/sessions/{session}/check")
async def show_check(hub: Hub, session: str) -> CheckStatus:
    """The project's check, and its latest outcome here. It looks whether the files have changed since."""
    return await hub.check_status(session)


@routes.route("POST", "/api/sessions/{session}/check", status=202)
async def run_check(hub: Hub, session: str) -> CheckStatus:
    """Starts the project's check on the session's files, in a throwaway layer. `check.changed` tells of its end."""
    return await hub.begin_check(session)


@routes.route("POST", "/api/sessions/{session}/check/send", status=202)
async def send_check(hub: Hub, session: str) -> Accepted:
    """Sends the failure of its last check to the agent, as untrusted text."""
    return await hub.send_check(session)


@routes.route("POST", "/api/sessions/{session}/setup", status=202)
async def run_setup(hub: Hub, session: str) -> Session:
    """Starts the project's setup again in the session's worktree. `setup.changed` tells of its end."""
    return await hub.begin_setup(session)
