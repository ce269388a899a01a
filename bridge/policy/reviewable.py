"""Which cards the reviewer of `auto` may answer. Whatever is not named here goes to a person, a new rule too."""

import posixpath
from collections.abc import Iterable, Iterator

from bridge.model import calls
from bridge.model.decisions import Decision, Effect, Ruling
from bridge.model.places import is_within
from bridge.model.pushes import Push, RemoteWrite
from bridge.policy import keys
from bridge.policy.facts import Facts
from bridge.policy.guards.egress import hosts_named
from bridge.policy.lending.posts import WRITE_REMOTE
from bridge.policy.lending.pushes import PUSH, loses_nothing
from bridge.policy.network.addresses import is_localhost
from bridge.policy.network.connections import UNLISTED, UPLOAD
from bridge.policy.paths import has_control_name
from bridge.policy.table import Rule
from bridge.policy.touches import command_in, touches
from bridge.policy.web.addresses import place_of

_REVIEWED = frozenset(
    (
        *(Rule.WRITE_OUTSIDE, Rule.READ_OUTSIDE, Rule.GRANT_NETWORK, Rule.EGRESS, Rule.MADE_UP),
        *(Rule.MCP_OTHER, Rule.WRITE_UNCHECKED, Rule.PEER),
    )
)


def is_reviewable(action: calls.Action, decision: Decision, facts: Facts) -> bool:
    """It goes by every finding that asks, and not only by the one that explains the card."""
    if decision.ruling is not Ruling.ASK or decision.leaves:
        return False
    match action:
        case calls.Connect():
            return decision.rule in (UNLISTED, UPLOAD) and not (
                action.private or place_of(action.host) or action.only_credentials
            )
        case Push():
            return decision.rule == PUSH and all(map(loses_nothing, action.updates))
        case RemoteWrite():
            return decision.rule == WRITE_REMOTE
        case calls.Mcp() if "push" in action.tool.lower() and _is_forced(action):
            return False
        case calls.Edit() if not action.paths:
            return False
        case calls.Shell() | calls.Grant(command=calls.Shell(), unreadable=False):
            # With no sandbox behind it, an approved command would have all of the person's rights.
            if not (facts.sandboxed or decision.effect is Effect.READ):
                return False
        case calls.Read() | calls.Edit() | calls.Fetch() | calls.Mcp() | calls.HubTool(name="peer_ask"):
            pass
        case _:
            return False
    named = (path for touch in touches(action, facts) for path in touch.trail)
    return (
        bool(decision.asking)
        and _REVIEWED.issuperset(decision.asking)
        and all(loses_nothing(update) for push in facts.files.pushes for update in push.updates)
        and not any(map(place_of, _hosts(action, decision, facts)))
        and not any(map(may_hold_keys, (*named, *decision.paths)))
        and not any(steers_programs(path, facts) for path in written_outside(action, decision, facts))
    )


def _is_forced(action: calls.Mcp) -> bool:
    return "force" in action.tool.lower() or any("force" in k.lower() and v for k, v in action.arguments.items())


def _hosts(action: calls.Action, decision: Decision, facts: Facts) -> Iterator[str]:
    """A confined command's loopback is the session's own."""
    yield from decision.domains
    confined = facts.sandboxed and command_in(action) is not None
    yield from (host for host, _ in hosts_named(action, facts) if host and not (confined and is_localhost(host)))


def may_hold_keys(path: str) -> bool:
    return keys.is_key_file(path) or keys.is_mostly_settings(path, b"") or keys.is_git_settings(path)


def steers_programs(path: str, facts: Facts) -> bool:
    """For a path outside the workspace: another project's control file, a program, or a program's settings."""
    home = facts.places.home
    in_home = posixpath.relpath(path, home).partition("/")[0] if is_within(path, home) else ""
    on_path = (facts.disk.trail(each)[-1] for each in facts.search_path if each.startswith("/"))
    return (
        (in_home.startswith(".") and in_home != ".cache")
        or in_home == "Library"
        or is_within(path.removeprefix("/private"), "/etc")
        or any(is_within(folder, path) or posixpath.dirname(path) == folder for folder in on_path)
        or any(is_within(code, path) or is_within(path, code) for code in facts.places.hub_code)
        or has_control_name(path.removeprefix(home), facts.places)
    )


def written_outside(action: calls.Action, decision: Decision, facts: Facts) -> list[str]:
    """What an approval would let it change beyond the session's folders."""
    named: Iterable[str] = decision.changes
    if command_in(action) is None:
        # A write may go through a link, or replace it.
        links = (each.trail[0] for each in touches(action, facts) if each.access == "write" and each.path in named)
        named = {*named, *(_itself(each, facts) for each in links)}
    return sorted(path for path in named if not facts.places.holds(path))


def _itself(path: str, facts: Facts) -> str:
    folder, name = posixpath.split(posixpath.normpath(path))
    return posixpath.join(facts.disk.trail(folder)[-1], name)
