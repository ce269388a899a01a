"""What the policy would decide, what it did decide, and what was used."""

import asyncio

from bridge.hub.gate.checking import Checked, Checker, CheckRequest
from bridge.hub.hub import Hub
from bridge.hub.reports import usage as reports
from bridge.hub.reports.audit import AuditPage, AuditQuery, search_decisions
from bridge.hub.reports.recent import RecentMessages, RecentQuery, recent_messages
from bridge.model.errors import InvalidInput
from bridge.server.routing import Routes

routes = Routes()


@routes.route("POST", "/api/check")
async def check(hub: Hub, body: CheckRequest) -> Checked:
    """The decision that a call would get. Nothing is run or logged."""
    if body.session is not None and body.cwd is None:
        checker = Checker.in_session(hub.context, hub.session(body.session), body.mode)
    elif body.cwd is not None and body.session is None:
        checker = Checker.in_folder(hub.context, body.cwd, body.mode)
    else:
        raise InvalidInput("Give either `cwd` or `session`.")
    return await asyncio.to_thread(checker.check, body)  # It may search the whole project for denied paths.


@routes.route("GET", "/api/audit")
async def audit(hub: Hub, query: AuditQuery) -> AuditPage:
    """One page of the decisions of all sessions, newest first."""
    if query.session is not None:
        hub.session(query.session)
    return await asyncio.to_thread(search_decisions, hub.context, query)


@routes.route("GET", "/api/usage")
async def usage(hub: Hub, query: reports.UsageQuery) -> reports.UsageReport:
    """Tokens and cost by day and host."""
    return await asyncio.to_thread(reports.usage_report, hub.context.data, query)


@routes.route("GET", "/api/search")
async def search(hub: Hub, query: reports.SearchQuery) -> reports.Matches:
    """The sessions in which a message has this text."""
    return await asyncio.to_thread(reports.search_messages, hub.context.data, query)


@routes.route("GET", "/api/recent-messages")
async def list_recent_messages(hub: Hub, query: RecentQuery) -> RecentMessages:
    """What a person last sent in a project's sessions, with keys masked."""
    return await asyncio.to_thread(recent_messages, hub.context.data, query)
