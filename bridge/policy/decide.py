"""The decision on a call: the strictest ruling among its findings, and the reason for it."""

import re
from dataclasses import replace

from bridge.model.calls import Action, Connect
from bridge.model.capabilities import Capability
from bridge.model.decisions import Approver, Decision, Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge.model.pushes import Push, RemoteRead, RemoteWrite
from bridge.policy import gains
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, examine, leaving
from bridge.policy.guards.addresses import address_guard
from bridge.policy.guards.commits import commit_guard
from bridge.policy.guards.egress import egress
from bridge.policy.guards.files import file_guards
from bridge.policy.guards.scope import scope_guard
from bridge.policy.lending.pushes import decide_lent
from bridge.policy.network.connections import decide_connection
from bridge.policy.planted import workspace_on_path
from bridge.policy.rules import covering
from bridge.policy.rules.needs import needs_no_project_code
from bridge.policy.rules.restrictions import gaps_in_the_sandbox, restrictions
from bridge.policy.table import BEYOND_THE_MODE, Rule, look_up
from bridge.policy.touches import command_in

_RULE_ORDER = {rule: place for place, rule in enumerate(Rule)}
_MAX_PATHS = 100
_is_a_git_setting = re.compile(r"/\.git/(?:config$|hooks/|info/)").search

_INSTEAD_BY_RULE = {
    Rule.SECRET: "No mode allows that. Work without it, or ask the user to do this step.",
    Rule.FORBIDDEN: "No mode allows that.",
    Rule.WRITE_RULES: "Only the user can change those. Tell them what you would change.",
    Rule.WRITE_STYLE: "Only the user changes the guide. Call style_propose with the change and your reason.",
    Rule.USER_DENY: "Do not try another way. If you only passed over it, narrow the call; otherwise tell the user.",
    Rule.CHAT_EGRESS: "Work without it, and say what you could not look up.",
    Rule.READ_OUTSIDE: "Work from the workspace, or ask the user to add that folder to the session.",
}
_INSTEAD_BY_MODE = {
    Mode.READ_ONLY: "Do not try another way. Read and search with plain commands, and describe any change you propose.",
    Mode.PLAN: "Do not try another way. Put the change in your plan, and hand the plan in with the plan_exit tool.",
}
_WITHOUT_LEAVING = {
    Mode.READ_ONLY: "Work from what you can read, and tell the user what you would run.",
    Mode.PLAN: "Send the rest without that part, and put that step in your plan.",
}


def decide(action: Action, mode: Mode, facts: Facts) -> Decision:
    if isinstance(action, Connect):
        return decide_connection(action, mode, facts)
    if isinstance(action, Push | RemoteRead | RemoteWrite):
        return decide_lent(action, mode, facts)
    effect, findings = examine(action, facts)
    unheld = _would_write_unheld(action, effect, findings, mode, facts)
    findings += [leaving("this machine's sandbox cannot protect control files from it")] if unheld else []
    leaves = any(each.rule is Rule.UNCONFINED for each in findings)
    # What the sandbox hides needs no objection, as long as the command would be confined even after an approval.
    confined = facts.sandboxed and mode is not Mode.FULL and not leaves
    beyond = [*restrictions(action, effect, facts), *egress(action, facts), *address_guard(action, mode, facts)]
    beyond += gaps_in_the_sandbox(action, mode, facts) if confined else ()
    guarded = [*scope_guard(action, facts), *file_guards(mode, facts), *commit_guard(action, facts)]
    standing = [each for each in (*findings, *beyond, *guarded) if not (confined and each.hidden_by_sandbox)]
    by_mode, _ = _strictest([each for each in standing if each.rule not in BEYOND_THE_MODE], mode, facts)
    ruling, finding = _strictest(standing, mode, facts)
    objections = [each for each in standing if each.rule in BEYOND_THE_MODE]
    if ruling is Ruling.ASK and objections:
        objection = _strictest(objections, mode, facts)[1]
        to_leave = finding.rule is Rule.UNCONFINED and mode is not Mode.FULL
        finding = replace(finding, what=f"{finding.what}, and {objection.what}") if to_leave else objection
    rule, reason = finding.rule.value, _reason(ruling, finding, mode, facts)
    covered = covering(action, mode, facts) if ruling is Ruling.ASK and not (objections or unheld) else ()
    if covered:
        ruling, rule = Ruling.ALLOW, "user-rule"
        named = "; ".join(f"{each.summary(facts.places.home)} ({each.id})" for each in covered)
        reason = f"Allowed by the user's rules: {named}."
    outside = (each.path for each in findings if each.rule in (Rule.READ_OUTSIDE, Rule.WRITE_OUTSIDE))
    found = {each.rule for each in standing} if ruling is Ruling.ASK else set()
    return Decision(
        effect=effect,
        ruling=ruling,
        rule=rule,
        reason=reason,
        paths=tuple(dict.fromkeys(each.path for each in findings if each.path))[:_MAX_PATHS],
        outside=tuple(dict.fromkeys(filter(None, outside)))[:_MAX_PATHS],
        beyond_checkpoints=_beyond_checkpoints(findings, facts),
        leaves=leaves,
        changes=gains.changes(action, standing, facts, by_a_person=ruling is Ruling.ASK),
        domains=gains.domains(action, facts),
        off_path=workspace_on_path(facts) if leaves and (covered or needs_no_project_code(action, facts)) else (),
        approver=Approver.RULE if covered else Approver.NOBODY,
        mode_allows=by_mode is Ruling.ALLOW,
        objections=(None,) if unheld else tuple(dict.fromkeys(each.host for each in objections)),
        asking=frozenset(each for each in found if look_up(each, mode, facts) is Ruling.ASK),
    )


def _beyond_checkpoints(findings: list[Finding], facts: Facts) -> tuple[str, ...]:
    folders = (facts.places.workspace, *facts.places.folders)
    found = (
        each.path
        for each in findings
        if each.path and each.rule in (Rule.WRITE, Rule.WRITE_CONTROL, Rule.WRITE_OUTSIDE)
        if _is_a_git_setting(each.path) or not any(is_within(each.path, folder) for folder in folders)
    )
    return tuple(dict.fromkeys(found))[:_MAX_PATHS]


def _would_write_unheld(action: Action, effect: Effect, findings: list[Finding], mode: Mode, facts: Facts) -> bool:
    """Whether it would get the workspace from a sandbox that cannot freeze a part of it. No rule answers for that."""
    if not facts.sandboxed or Capability.FREEZE not in facts.lacks or mode.ruled_as not in (Mode.ASK, Mode.WORKSPACE):
        return False
    leaves_anyway = any(each.rule is Rule.UNCONFINED for each in findings)
    return command_in(action) is not None and effect is not Effect.READ and not leaves_anyway


def _strictest(findings: list[Finding], mode: Mode, facts: Facts) -> tuple[Ruling, Finding]:
    rulings = {rule: look_up(rule, mode, facts) for rule in {each.rule for each in findings}}
    rule = min(rulings, key=lambda rule: (-rulings[rule].strictness, _RULE_ORDER[rule]))
    return rulings[rule], next(each for each in findings if each.rule is rule)


def _reason(ruling: Ruling, finding: Finding, mode: Mode, facts: Facts) -> str:
    if ruling is Ruling.ALLOW:
        return f"Allowed in {mode} mode: {finding.what}."
    if ruling is Ruling.ASK:
        unconfined = finding.rule is Rule.EXECUTE and mode is not Mode.ASK and not facts.sandboxed
        return f"Needs approval in {mode} mode: {finding.what}{', and there is no sandbox' if unconfined else ''}."
    if finding.rule is Rule.UNCONFINED:
        return f"Refused in {mode} mode: {finding.what}. Nothing leaves it in this mode. {_WITHOUT_LEAVING[mode]}"
    instead = finding.instead or _INSTEAD_BY_RULE.get(finding.rule) or _INSTEAD_BY_MODE[mode]
    return f"Refused{'' if finding.rule in BEYOND_THE_MODE else f' in {mode} mode'}: {finding.what}. {instead}"
