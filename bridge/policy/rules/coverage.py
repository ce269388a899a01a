"""Whether the rules cover a call that the mode would ask about, and which new ones would."""

from bridge.model.calls import Action
from bridge.model.modes import Mode
from bridge.model.rules import StandingRule
from bridge.policy.facts import Facts
from bridge.policy.rules.needs import needs_of

_MOST_OFFERED = 5
_LONGEST_OFFERED = 1000


def covering(action: Action, mode: Mode, facts: Facts) -> tuple[StandingRule, ...]:
    """The rules that between them allow all of the call, or none."""
    used = []
    for need in needs_of(action, mode, facts) if facts.rules else ():
        if (rule := next(filter(need.is_met_by, facts.rules), None)) is None:
            return ()
        used.append(rule)
    return tuple(dict.fromkeys(used))


def offer(action: Action, mode: Mode, facts: Facts) -> tuple[StandingRule, ...]:
    """Narrow rules that would complete the cover, or none. They name no project yet."""
    offered: list[StandingRule] = []
    for need in needs_of(action, mode, facts):
        if any(map(need.is_met_by, (*facts.rules, *offered))):
            continue
        rule = need.narrowest()
        if rule is None or not need.is_met_by(rule) or not _can_be_shown(rule) or len(offered) == _MOST_OFFERED:
            return ()
        offered.append(rule)
    return tuple(offered)


def _can_be_shown(rule: StandingRule) -> bool:
    """What is saved must be what was seen."""
    text = rule.pattern + rule.cwd
    return len(text) <= _LONGEST_OFFERED and text.replace("\n", "").replace("\t", "").isprintable()
