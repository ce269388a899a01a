"""What the decisions on lent acts have in common: the user's rules, and the wording."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from bridge.model.calls import Shell
from bridge.model.decisions import Approver, Decision, Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.rules import StandingRule
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding
from bridge.policy.rules.commands import words_of
from bridge.policy.rules.domains import is_listed
from bridge.policy.rules.restrictions import matched, restrictions
from bridge.policy.table import BEYOND_THE_MODE, Rule


def objections(host: str, lines: Iterable[str], facts: Facts) -> list[Finding]:
    """`lines` are the commands that would do the act."""
    stranger = Finding(Rule.STRANGER, "it would use your credentials for a stranger's code")
    return [*_on_host(host, facts), *_on_lines(lines, facts), *[stranger] * facts.stranger]


def _on_host(host: str, facts: Facts) -> Iterator[Finding]:
    """The project's own remotes need no place on the allowlist. Rules against a domain and chat's limits hold."""
    if host and facts.chat_domains is not None and not is_listed(host, facts.chat_domains):
        yield Finding(Rule.CHAT_EGRESS, f"{host} is not among the domains for a session that began in chat")
    rules = (rule for rule in facts.rules if rule.kind == "domain" and rule.decision is not Ruling.ALLOW)
    yield from (matched(rule, facts, host) for rule in rules if host and is_listed(host, [rule.pattern]))


def _on_lines(lines: Iterable[str], facts: Facts) -> Iterator[Finding]:
    rules = [rule for rule in facts.rules if rule.kind in ("prefix", "command")]
    for line in lines:
        yield from restrictions(Shell(line), Effect.NETWORK, replace(facts, rules=rules, call=None))


def refusal(decision: Decision, found: Iterable[Finding]) -> Decision | None:
    if denied := next((each for each in found if BEYOND_THE_MODE[each.rule] is Ruling.DENY), None):
        return replace(decision, rule=denied.rule.value, reason=f"Refused: {denied.what}. Do not try another way.")
    return None


def asks(mode: Mode, clauses: Iterable[str]) -> str:
    return f"Needs approval in {mode} mode: {', and '.join(clauses)}."


def rule_for(argv: Sequence[str], facts: Facts, ignored: Collection[str] = ()) -> StandingRule | None:
    def plain(words: Iterable[str]) -> list[str]:
        return [word for word in words if word not in ignored]

    for rule in facts.rules:
        if rule.decision is Ruling.ALLOW and rule.kind in ("prefix", "command"):
            words, given = plain(words_of(rule.pattern)), plain(argv)
            if words and words == (given[: len(words)] if rule.kind == "prefix" else given):
                return rule
    return None


def by_rules(decision: Decision, rules: Iterable[StandingRule], facts: Facts) -> Decision:
    named = "; ".join(f"{each.summary(facts.places.home)} ({each.id})" for each in dict.fromkeys(rules))
    reason = f"Allowed by the user's rules: {named}."
    return replace(decision, ruling=Ruling.ALLOW, rule="user-rule", reason=reason, approver=Approver.RULE)
