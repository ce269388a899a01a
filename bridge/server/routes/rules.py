"""The routes of the standing rules."""

import asyncio

from bridge.hub.hub import Hub
from bridge.hub.machine.places import existing_folder
from bridge.hub.reports.rule_preview import preview
from bridge.model.rules import NewRule, RuleList, RulePreview, StandingRule, TrustChange
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/rules")
async def list_rules(hub: Hub) -> RuleList:
    """The user's rules, and those that came with the projects of the sessions."""
    sessions = hub.sessions()
    listing = hub.context.rules.listing(session.project for session in sessions if not session.archived)
    known, lost = {None, *(session.id for session in sessions)}, {"problem": "There is no session with that whole id."}
    rules = [rule if rule.session in known else rule.model_copy(update=lost) for rule in listing.rules]
    return listing.model_copy(update={"rules": rules})


@routes.route("POST", "/api/rules", status=201)
async def add_rule(hub: Hub, body: NewRule) -> RuleList:
    """Answers with all the rules. 409 while the file is broken."""
    hub.context.rules.add([_checked(hub, body)])
    hub.follow_rules()
    return await list_rules(hub)


@routes.route("POST", "/api/rules/preview")
async def preview_rule(hub: Hub, body: NewRule) -> RulePreview:
    """How a rule would be understood, and the files and recent calls that it would catch. Nothing is saved."""
    return await asyncio.to_thread(preview, hub.context, _checked(hub, body), hub.sessions())


def _checked(hub: Hub, new: NewRule) -> StandingRule:
    if new.session is not None:
        hub.session(new.session)
    rule = hub.context.rules.checked(new)
    if rule.project is not None:
        existing_folder(rule.project, "project", hub.context.env)
    return rule


@routes.route("DELETE", "/api/rules/{rule}")
async def remove_rule(hub: Hub, rule: str) -> RuleList:
    """Answers with the rules that are left. 409 while the file is broken."""
    hub.context.rules.remove(rule)
    hub.follow_rules()
    return await list_rules(hub)


@routes.route("POST", "/api/rules/{rule}/restore")
async def restore_rule(hub: Hub, rule: str) -> RuleList:
    """Undoes the removal of a rule, and answers with all the rules."""
    hub.context.rules.restore(rule)
    hub.follow_rules()
    return await list_rules(hub)


@routes.route("POST", "/api/rules/trust")
async def trust_project(hub: Hub, body: TrustChange) -> RuleList:
    """Puts a project's own allow rules in force, for as long as they stay as they are."""
    hub.context.rules.trust(existing_folder(body.project, "project", hub.context.env), body.digest)
    hub.follow_rules()
    return await list_rules(hub)
