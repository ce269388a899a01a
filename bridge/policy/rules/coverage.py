"""Whether the rules cover a call that the mode would ask about, and which new ones would."""

import re

from bridge.model.calls import Action
from bridge.model.decisions import Decision, Ruling
from bridge.model.modes import Mode
from bridge.model.rules import DOMAIN, StandingRule
from bridge.policy.facts import Facts
from bridge.policy.patterns import UnclearPattern, read_pattern
from bridge.policy.rules.needs import needs_of

_MAX_OFFERED = 5
_LONGEST_OFFERED = 1000


def _allowing(facts: Facts) -> list[StandingRule]:
    return [rule for rule in facts.rules if rule.decision is Ruling.ALLOW]


def covering(action: Action, mode: Mode, facts: Facts) -> tuple[StandingRule, ...]:
    """The rules that between them allow all of the call, or none."""
    used, allowing = [], _allowing(facts)
    for need in needs_of(action, mode, facts) if allowing else ():
        if (rule := next(filter(need.is_met_by, allowing), None)) is None:
            return ()
        used.append(rule)
    return tuple(dict.fromkeys(used))


def offer(action: Action, decision: Decision, mode: Mode, facts: Facts) -> tuple[StandingRule, ...]:
    """Narrow rules that would complete the cover, or none. They name no project yet."""
    hosts = [host for host in decision.objections if host and re.match(DOMAIN, host)]
    if len(hosts) < len(decision.objections) or len(hosts) > _MAX_OFFERED:
        return ()
    offered = [StandingRule("domain", host) for host in hosts]
    for need in () if decision.mode_allows else needs_of(action, mode, facts):
        if any(map(need.is_met_by, (*_allowing(facts), *offered))):
            continue
        rule = need.narrowest()
        if rule is None or not need.is_met_by(rule) or not _can_be_shown(rule) or len(offered) == _MAX_OFFERED:
            return ()
        offered.append(rule)
    return tuple(offered)


def _can_be_shown(rule: StandingRule) -> bool:
    """What is saved must be what was seen, and must mean the same when it is read back."""
    text = rule.pattern + rule.cwd
    if len(text) > _LONGEST_OFFERED or not text.replace("\n", "").replace("\t", "").isprintable():
        return False
    try:
        return read_pattern(rule.kind, rule.pattern, allows=True) == ((rule.kind, rule.pattern),)
    except UnclearPattern:
        return False
