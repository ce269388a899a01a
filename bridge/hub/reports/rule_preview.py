"""What a rule would catch, before it is saved."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.hub.context import Context
from bridge.hub.git.differences import printable
from bridge.hub.reports.audit import AuditEntry, AuditQuery, search_decisions
from bridge.hub.rules.book import InForce, seen_from
from bridge.model import calls
from bridge.model.decisions import Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.rules import CaughtCall, RulePreview, StandingRule
from bridge.model.sessions import Session
from bridge.policy.facts import Facts
from bridge.policy.globs import anchored, find
from bridge.policy.guards.egress import egress, hosts_named
from bridge.policy.hub_tools import tool_behind
from bridge.policy.rules import covering
from bridge.policy.rules.denied import paths_under
from bridge.policy.rules.domains import is_listed
from bridge.policy.rules.restrictions import restrictions
from bridge.policy.table import Rule
from bridge.store.log import EventLog

_MAX_PROJECTS = 5
_MAX_FILES = 20
_MAX_CALLS = 10
_RECENT_CALLS = 300


def stored_sessions(context: Context) -> list[Session]:
    """For where no hub is at hand."""
    if not context.data.database.exists():
        return []
    with contextlib.closing(EventLog(context.data.database)) as log:
        return log.sessions()


def preview(context: Context, rule: StandingRule, sessions: Sequence[Session], here: str = "") -> RulePreview:
    """A rule for all projects is tried on the folder `here`, or else on the latest projects. Blocks."""
    bound = [each for each in sessions if rule.session in (None, each.id, *(each.worker.above if each.worker else ()))]
    latest = (each.project for each in sorted(bound, key=lambda each: -each.updated_at))
    only = rule.project or (here if rule.session is None else "")
    of_paths = any(kind in ("read", "edit") for kind, _ in rule.readings)
    folders = ([only] if only else list(dict.fromkeys(latest))[:_MAX_PROJECTS]) if of_paths else []
    files = list(dict.fromkeys(path for folder in folders for path in _files(context, rule, folder)))
    return RulePreview(
        rule=context.rules.listed(rule),
        exists=any(each.id == rule.id for each in context.rules.listing().rules),
        folders=folders,
        files=list(map(printable, files[:_MAX_FILES])),
        more_files=len(files[_MAX_FILES:]),
        calls=list(itertools.islice(_calls(context, rule, bound), _MAX_CALLS)) if bound else [],
    )


def _only(rule: StandingRule, project: str) -> InForce:
    return InForce(seen_from(project, [rule]), problems=(), unknown=False)


def _files(context: Context, rule: StandingRule, folder: str) -> Iterator[str]:
    facts = context.facts(context.places(folder, "preview"), rules=_only(rule, folder))
    for each in (each for each in facts.rules if each.kind in ("read", "edit")):
        if each.decision is Ruling.ALLOW:
            yield from find(anchored(each.pattern, folder, facts.places.home), facts, restricts=False).paths
        else:
            yield from paths_under(each, facts, "/").paths


def _calls(context: Context, rule: StandingRule, sessions: Sequence[Session]) -> Iterator[CaughtCall]:
    by_id, titles = {each.id: each for each in sessions}, set()

    @functools.cache
    def facts_of(session: str) -> Facts:
        state = by_id[session]
        return replace(context.facts(context.places_of(state), rules=_only(rule, state.project)), domains=None)

    for entry in search_decisions(context, AuditQuery(limit=_RECENT_CALLS)).decisions:
        if entry.session in by_id and entry.title not in titles and _catches(rule, entry, facts_of(entry.session)):
            titles.add(entry.title)
            yield CaughtCall(session=entry.session, time=entry.time, title=entry.title)


def _catches(rule: StandingRule, entry: AuditEntry, facts: Facts) -> bool:
    action = _action_of(entry)
    if rule.decision is not Ruling.ALLOW:
        found = (*restrictions(action, entry.effect, facts), *egress(action, facts))
        return any(each.rule in (Rule.USER_DENY, Rule.USER_ASK) and not each.hidden_by_sandbox for each in found)
    domains = [each.pattern for each in facts.rules if each.kind == "domain"]
    contacts = any(host and is_listed(host, domains) for host, _ in hosts_named(action, facts))
    return contacts or bool(covering(action, Mode.ASK, facts))


def _action_of(entry: AuditEntry) -> calls.Action:
    """As far as the log tells it."""
    if entry.command is not None:
        return calls.Shell(entry.command)
    if name := tool_behind(entry.tool):
        first = entry.title.partition(":")[0]
        return calls.HubTool(name, {"peer": first, "action": first, "path": next(iter(entry.paths), "")})
    if re.match(r"https?://", entry.title):
        return calls.Fetch(entry.title)
    if connection := entry.within and re.fullmatch(r"(?:Connect|Send) to (\S+)", entry.title):
        return calls.Fetch(f"https://{connection[1]}")
    if tool := re.match(r"([\w.-]+): ([\w.-]+)", entry.title):
        return calls.Mcp(tool[1], tool[2], {})
    if entry.effect is Effect.WRITE:
        return calls.Edit(tuple(calls.FileChange(path, content="") for path in entry.paths))
    return calls.Read(entry.paths)
