"""The decision on a push that a running command makes, and on a read of the project's remote."""

import fnmatch
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bridge.model.calls import Action, Shell
from bridge.model.decisions import Approver, Decision, Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.pushes import Announced, ExpectedPush, Push, RefUpdate, RemoteRead, RemoteWrite
from bridge.model.rules import StandingRule
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, report_on
from bridge.policy.guards.commits import clauses_on
from bridge.policy.lending.posts import announcing_writes, decide_write, offer_for_write, typed_writes
from bridge.policy.lending.rulings import asks, by_rules, objections, refusal, rule_for
from bridge.policy.rules.commands import words_of
from bridge.policy.table import Rule

PUSH, READ_REMOTE = "push", "read-remote"
_MAX_NAMED = 20
_PLAIN_OPTIONS = ("-u", "--set-upstream", "-q", "--quiet", "-v", "--verbose", "--progress", "--porcelain")
_NOT_ANOTHER_WAY = "Do not try another way. Tell the user what you would push."


def decide_lent(action: Push | RemoteRead | RemoteWrite, mode: Mode, facts: Facts) -> Decision:
    if isinstance(action, RemoteWrite):
        return decide_write(action, mode, facts)
    lines = [action.command] if isinstance(action, RemoteRead) else _spellings(action)
    found = objections(action.host, lines, facts)
    rule = READ_REMOTE if isinstance(action, RemoteRead) else PUSH
    what = f"it reads the project's remote (`{action.command}`)" if isinstance(action, RemoteRead) else describe(action)
    decision = Decision(Effect.NETWORK, Ruling.DENY, rule, "")
    if mode is Mode.READ_ONLY or (mode is Mode.PLAN and isinstance(action, Push)):
        return replace(decision, reason=f"Refused in {mode} mode: {what}. {_NOT_ANOTHER_WAY}")
    if refused := refusal(decision, found):
        return refused
    if isinstance(action, Push):
        return _on_push(action, found, mode, facts)
    if found and not action.approved:
        return replace(decision, ruling=Ruling.ASK, rule=found[0].rule.value, reason=asks(mode, [what, found[0].what]))
    return replace(decision, ruling=Ruling.ALLOW, reason=f"Allowed in {mode} mode: {what}.", mode_allows=True)


def _on_push(push: Push, found: list[Finding], mode: Mode, facts: Facts) -> Decision:
    what, announced = describe(push), push.announced
    allowed = Decision(Effect.NETWORK, Ruling.ALLOW, PUSH, f"Allowed in {mode} mode: {what}.")
    guarded = [Finding(Rule.COMMIT, clause) for clause in clauses_on(push.files, "push")]
    if push.problem:
        guarded.append(Finding(Rule.COMMIT, f"what it would push cannot be checked ({push.problem.rstrip('.')})"))
    unshown = push.problem or any(file.path not in announced.files for file in push.files)
    if announced.approved and foretold(push) and not unshown:
        return replace(allowed, reason=f"Allowed on its command's card: {what}.", approver=Approver.PERSON)
    if against := [*guarded, *found]:
        reason = asks(mode, dict.fromkeys([what, *(each.what for each in against)]))
        return Decision(Effect.NETWORK, Ruling.ASK, against[0].rule.value, reason, objections=(None,))
    if mode is Mode.FULL:
        return replace(allowed, mode_allows=True)
    if rules := _covering(push, facts):
        return by_rules(allowed, rules, facts)
    return replace(allowed, ruling=Ruling.ASK, reason=asks(mode, [what]))


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def _argv(remote: str, update: RefUpdate) -> list[str]:
    option = {"force": ["--force"], "delete": ["--delete"]}.get(update.kind, [])
    return ["git", "push", *option, remote, _short(update.ref)]


def _spellings(push: Push) -> Iterator[str]:
    """The commands that would make these updates, for the rules that name one."""
    # People who deny `--force` often mean to leave `--force-with-lease`.
    expected = foretold(push)
    has_lease = expected is not None and any(word.startswith("--force-with-lease") for word in expected.words)
    for update in push.updates:
        if not (update.kind == "force" and has_lease):
            yield shlex.join(_argv(push.remote, update))
        if update.kind == "force":
            yield shlex.join(["git", "push", "--force-with-lease", push.remote, _short(update.ref)])
        if update.kind == "delete":
            yield shlex.join(["git", "push", push.remote, f":{_short(update.ref)}"])
        if update.ref.startswith("refs/tags/"):
            yield shlex.join(["git", "push", "--tags", push.remote, update.ref.removeprefix("refs/tags/")])


def foretold(push: Push) -> ExpectedPush | None:
    """The push in the command's own words that takes in all of this one."""

    def names(expected: RefUpdate, real: RefUpdate) -> bool:
        same_kind = expected.kind == real.kind or (loses_nothing(real) and expected.kind != "delete")
        return same_kind and fnmatch.fnmatchcase(real.ref, expected.ref)

    for expected in push.announced.pushes:
        options_shown = all(any(word.endswith(option) for word in expected.words) for option in push.options)
        same_place = (expected.remote, expected.url) == (push.remote, push.url) and options_shown
        if same_place and all(any(names(each, real) for each in expected.updates) for real in push.updates):
            return expected
    return None


def loses_nothing(update: RefUpdate) -> bool:
    return update.kind in ("create", "update")


def _rule_for(argv: Sequence[str], facts: Facts) -> StandingRule | None:
    return rule_for(argv, facts, ignored=_PLAIN_OPTIONS)


def _covering(push: Push, facts: Facts) -> list[StandingRule]:
    """No rule covers a push that loses something."""
    if not all(map(loses_nothing, push.updates)):
        return []
    if (expected := foretold(push)) and (rule := _rule_for(["git", "push", *expected.words], facts)):
        return [rule]
    options = [f"--push-option={each}" for each in push.options]
    rules = [_rule_for([*_argv(push.remote, each), *options], facts) for each in push.updates]
    if push.submodule:  # An exact rule speaks of the project's own remote.
        rules = [rule if rule and len(words_of(rule.pattern)) <= 2 else None for rule in rules]
    return [rule for rule in rules if rule] if all(rules) else []


def offer_for_push(action: Action, decision: Decision, facts: Facts) -> tuple[StandingRule, ...] | None:
    """A saved rule covers a branch that the session created, and never more. None for a call that does not push."""
    if isinstance(action, RemoteWrite):
        return offer_for_write(action, decision)
    if not (isinstance(action, Push | RemoteRead) or facts.files.pushes):
        return None
    push: Push | ExpectedPush | None = _lone_push(action, decision, facts)
    if isinstance(action, Push) and not (decision.objections or action.options):
        push = action
    if push is None or len(push.updates) > 5 or not all(each.own and loses_nothing(each) for each in push.updates):
        return ()
    return tuple(StandingRule("command", shlex.join(_argv(push.remote, each))) for each in push.updates)


def _lone_push(action: Action, decision: Decision, facts: Facts) -> ExpectedPush | None:
    """For a line that is one plain `git push`, and that asks only because it runs a command."""
    if not isinstance(action, Shell) or len(facts.files.pushes) != 1 or decision.objections:
        return None
    push, line = facts.files.pushes[0], action.command.strip().removesuffix("2>&1")
    is_all = words_of(line) == ("git", "push", *push.words) and len(report_on(action, facts).commands) == 1
    is_plain = all(word in _PLAIN_OPTIONS or word[:1] != "-" for word in push.words)
    return push if is_all and is_plain and decision.rule in (Rule.EXECUTE, Rule.NETWORK) else None


def announcing(decision: Decision, action: Action, facts: Facts) -> Decision:
    """A command's card names what it is expected to push, so that the push needs no card of its own."""
    decision = announcing_writes(decision, action, facts)
    if decision.ruling is not Ruling.ASK or not facts.files.pushes or decision.leaves:
        return decision
    if (push := _lone_push(action, decision, facts)) and all(map(loses_nothing, push.updates)):
        rules = [_rule_for(_argv(push.remote, each), facts) for each in push.updates]
        if rules and all(rules):
            return by_rules(decision, filter(None, rules), facts)
    sentences = (f"{text[0].upper()}{text[1:]}." for text in map(describe, facts.files.pushes))
    return replace(decision, reason=" ".join((decision.reason, *sentences)))


def announced_by(action: Action, decision: Decision, approver: Approver, facts: Facts) -> Announced:
    files = (file.path for repository in facts.files.repositories.values() for file in repository.files)
    named = frozenset(path for path in files if decision.rule == Rule.COMMIT and path in decision.reason)
    approved = approver is Approver.PERSON
    by_ask_rule = approved and decision.rule in (Rule.USER_ASK, Rule.RULE_UNSURE)
    return Announced(tuple(facts.files.pushes), approved, named, typed_writes(action, facts), by_ask_rule)


def _named(ref: str) -> str:
    kind, _, name = ref.removeprefix("refs/").partition("/")
    noun = {"heads": "branch", "tags": "tag"}.get(kind)
    return ref if noun is None else f"every {noun}" if name == "*" else f"{noun} {name}"


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _clause(update: RefUpdate) -> str:
    named = _named(update.ref)
    if update.kind == "delete":
        return f"DELETE {named}"
    if update.kind == "force":
        lost = f"discards {_counted(update.dropped, 'commit')}" if update.dropped else "can discard what is"
        return f"FORCE-push {named} (which {lost} on the remote)"
    notes = [
        *(["new"] if update.kind == "create" else []),
        *([_counted(update.added, "commit")] if update.added else []),
    ]
    return f"push {named} ({', '.join(notes)})" if notes else f"push {named}"


def describe(push: Push | ExpectedPush) -> str:
    """Every update that loses something is named, however many there are."""
    plain = [each for each in push.updates if loses_nothing(each)]
    clauses = [*map(_clause, (*(each for each in push.updates if not loses_nothing(each)), *plain[:_MAX_NAMED]))]
    clauses += [f"push {len(plain) - _MAX_NAMED} more refs"] if len(plain) > _MAX_NAMED else []
    place, extras = push.remote, []
    if isinstance(push, Push):
        place += f" of the submodule {push.submodule}" if push.submodule else ""
        extras += [_counted(push.lfs_files, "LFS file")] if push.lfs_files else []
        extras += [f"the option {each!r}" for each in push.options]
    preposition = "to" if plain or push.updates[-1].kind == "force" else "on"
    text = f"it would {', and '.join(clauses)} {preposition} {place} ({push.url})"
    return f"{text}, with {' and '.join(extras)}" if extras else text


def card_input(push: Push) -> dict[str, Any]:
    """`command` is the one that would make the same updates, which is how people know a push."""
    kinds = {each.kind for each in push.updates}
    whole = {"force": "--force", "delete": "--delete"}.get(push.updates[0].kind) if len(kinds) == 1 else None
    marks = {} if whole else {"force": "+", "delete": ":"}
    refspecs = [marks.get(each.kind, "") + _short(each.ref) for each in push.updates]
    options = [*([whole] if whole else []), *(f"--push-option={each}" for each in push.options)]
    return {
        "command": shlex.join(["git", "push", *options, push.remote, *refspecs]),
        "remote": push.remote,
        "url": push.url,
        "refs": [{"ref": each.ref, "change": each.kind} for each in push.updates],
    }
