"""A project's branches, the one that a session is on, and its conflicts."""

from bridge.hub.hub import Hub
from bridge.model.worktrees import BranchesQuery, BranchList, CurrentBranch, HandConflict, HandedConflict
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/branches")
async def list_branches(hub: Hub, query: BranchesQuery) -> BranchList:
    """Those that can be a session's `base`. Remote ones are as they were last fetched."""
    return await hub.branches(query)


@routes.route("GET", "/api/sessions/{session}/branch")
async def get_branch(hub: Hub, session: str) -> CurrentBranch:
    """The branch that a session's folder is on now, whether or not that is a worktree."""
    return await hub.branch(session)


@routes.route("POST", "/api/sessions/{session}/conflict")
async def hand_conflict(hub: Hub, session: str, body: HandConflict) -> HandedConflict:
    """Asks the agent to resolve what keeps its worktree from merging. 409 if nothing conflicts."""
    return await hub.hand_conflict(session, body)
