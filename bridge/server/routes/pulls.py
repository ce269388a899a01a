"""Pushing a session's work, its pull request, and the project's issues."""

from bridge.hub.hub import Hub
from bridge.model.pulls import (
    CheckLog,
    ClearUp,
    NewPull,
    NewPush,
    OpenedPull,
    PullDraft,
    PullFeedback,
    PullStatus,
    Pushed,
    PushPreview,
    Topics,
    TopicsQuery,
)
from bridge.model.requests import Accepted
from bridge.model.sessions import Session
from bridge.model.topics import NewTopicSession
from bridge.server.routing import Routes

routes = Routes()


@routes.route("POST", "/api/sessions/{session}/push")
async def push(hub: Hub, session: str, body: NewPush) -> Pushed:
    """Pushes the session's branch, to any git remote. 409 if that would lose commits or publish keys."""
    return await hub.publisher.push(session, body)


@routes.route("POST", "/api/sessions/{session}/push/preview")
async def preview_push(hub: Hub, session: str, body: NewPush) -> PushPreview:
    """What a push with this body would do, or why it would be refused. Changes nothing."""
    return await hub.publisher.preview_push(session, body)


@routes.route("POST", "/api/sessions/{session}/pull/draft")
async def draft_pull(hub: Hub, session: str, body: NewPull) -> PullDraft:
    """A title and a body to edit, and what opening the pull request would push. Changes nothing."""
    return await hub.publisher.draft_pull(session, body)


@routes.route("POST", "/api/sessions/{session}/pull")
async def open_pull(hub: Hub, session: str, body: NewPull) -> OpenedPull:
    """Commits the session's work, pushes it and opens a pull request. If one is open already, nothing changes."""
    return await hub.publisher.open_pull(session, body)


@routes.route("GET", "/api/sessions/{session}/pull")
async def get_pull(hub: Hub, session: str) -> PullStatus:
    """The session's pull request with its checks and comments, as GitHub has them now."""
    return await hub.publisher.pull_status(session)


@routes.route("GET", "/api/sessions/{session}/pull/checks/{check}")
async def get_check_log(hub: Hub, session: str, check: str) -> CheckLog:
    """A check's report, and its log up to the last error."""
    return await hub.publisher.check_log(session, check)


@routes.route("POST", "/api/sessions/{session}/pull/send", status=202)
async def send_feedback(hub: Hub, session: str, body: PullFeedback) -> Accepted:
    """Sends failed checks and comments to the agent, marked as untrusted."""
    return await hub.publisher.send_feedback(session, body)


@routes.route("POST", "/api/sessions/{session}/pull/clear")
async def clear_up(hub: Hub, session: str, body: ClearUp) -> Session:
    """Once it is merged: removes the worktree and its branch, and archives the session. 409 if it holds other work."""
    return await hub.publisher.clear_up(session, body)


@routes.route("GET", "/api/github/topics")
async def list_topics(hub: Hub, query: TopicsQuery) -> Topics:
    """A project's open issues and pull requests."""
    return await hub.publisher.topics(query.cwd)


@routes.route("POST", "/api/github/sessions", status=201)
async def start_on_topic(hub: Hub, body: NewTopicSession) -> Session:
    """Starts a session from an issue or a pull request, whose text is its first message, marked as untrusted."""
    return await hub.publisher.start_on_topic(body)
