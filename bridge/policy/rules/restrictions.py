"""The user's deny and ask rules. What might be a match, and cannot be read well enough to tell, is asked."""

import glob
import posixpath
import re
from collections.abc import Iterator, Sequence

from bridge.model import calls
from bridge.model.decisions import Effect, Ruling
from bridge.model.places import is_within
from bridge.model.rules import StandingRule
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding
from bridge.policy.paths import trails
from bridge.policy.rules.commands import words_of
from bridge.policy.rules.spelling import Fit, fit
from bridge.policy.rules.targets import ToolNeed, anchored, matcher
from bridge.policy.rules.tools import waits_for_code
from bridge.policy.shell import PathUse, Report
from bridge.policy.shell.parts import take_apart
from bridge.policy.shell.programs import find_program
from bridge.policy.shell.values import shown
from bridge.policy.table import Rule
from bridge.policy.touches import Touch, command_in, folder_of, report_on, touches

_MOST_TOKENS = 5000
_TOKEN = re.compile(r"[\w./+@~-]+")


def restrictions(action: calls.Action, effect: Effect, facts: Facts) -> Iterator[Finding]:
    if facts.rules_unknown and effect is not Effect.READ and not isinstance(action, calls.HubTool):
        yield Finding(Rule.RULES_BROKEN, "a rules file is broken, so what it denies is not known")
    rules = [rule for rule in facts.rules if rule.decision is not Ruling.ALLOW]
    if rules and isinstance(action, calls.Unknown):
        yield _unsure(rules[0], facts)
    if of_paths := [rule for rule in rules if rule.kind in ("read", "edit")]:
        yield from _on_paths(of_paths, action, facts)
    if (command := command_in(action)) and (of_commands := [r for r in rules if r.kind in ("prefix", "command")]):
        yield from _on_command(of_commands, command, facts)
    if isinstance(action, calls.Mcp):
        yield from (matched(rule, facts) for rule in rules if ToolNeed(action, False).is_met_by(rule))


def _named(rule: StandingRule, facts: Facts) -> str:
    return f'the user\'s {rule.decision} rule "{rule.summary(facts.places.home)}" ({rule.id})'


def matched(rule: StandingRule, facts: Facts, what: str = "it", hidden: bool = False) -> Finding:
    row = Rule.USER_DENY if rule.decision is Ruling.DENY else Rule.USER_ASK
    return Finding(row, f"{what} falls under {_named(rule, facts)}", hidden_by_sandbox=hidden)


def _unsure(rule: StandingRule, facts: Facts, hidden: bool = False) -> Finding:
    what = f"it cannot be read well enough to tell whether it falls under {_named(rule, facts)}"
    return Finding(Rule.RULE_UNSURE, what, hidden_by_sandbox=hidden)


def _on_command(rules: Sequence[StandingRule], command: calls.Shell, facts: Facts) -> Iterator[Finding]:
    report = report_on(command, facts)
    named = [(argv, _names_of(argv[0], command, facts)) for argv in report.commands]
    buried = list(_buried_words(command, report))
    for rule in rules:
        words, whole = words_of(rule.pattern) or ("",), rule.kind == "command"
        fits = [fit(words, argv, names, whole) for argv, names in named]
        program = posixpath.basename(words[0])
        if Fit.YES in fits or command.command.strip() == rule.pattern.strip():
            yield matched(rule, facts)
        elif Fit.MAYBE in fits or any(_might_run(words, program, tokens) for tokens in buried):
            yield _unsure(rule, facts)


def _names_of(program: str, command: calls.Shell, facts: Facts) -> list[str]:
    linked = trails(PathUse(program), folder_of(command, facts), facts) if "/" in program else ()
    return [posixpath.basename(path) for path in (program, *(path for trail in linked for path in trail))]


def _buried_words(command: calls.Shell, report: Report) -> Iterator[Sequence[str] | None]:
    """The words that programs of unknown behaviour are given, and may run. None stands for any."""
    if report.understood and Effect.EXECUTE not in report.effects:
        return
    parts = take_apart(command.command, "", frozenset()) if report.understood else None
    if parts is None or any(_runs_unseen_code(argv) for argv in report.commands):
        yield None
        return
    for part in parts.commands:
        known = find_program(posixpath.basename(part.argv[0]))
        own = 2 if known and known.subcommands is not None else 1  # `git rm` is not `rm`
        yield _TOKEN.findall(" ".join(map(shown, part.open_words[own:])))


def _runs_unseen_code(argv: Sequence[str]) -> bool:
    program = posixpath.basename(argv[0])
    evaluates = program in ("eval", "source", ".") or (
        re.fullmatch(r"\w{0,2}sh", program) and "-" in "".join(argv[1:2])
    )
    defines_alias = program == "git" and any(word.startswith("alias.") for word in argv)
    return waits_for_code(argv) or defines_alias or bool(evaluates and any("$?" in word for word in argv[1:3]))


def _might_run(words: Sequence[str], program: str, tokens: Sequence[str] | None) -> bool:
    if tokens is None or len(tokens) > _MOST_TOKENS:
        return True
    starts = (at for at, token in enumerate(tokens) if posixpath.basename(token) == program)
    return any(fit(words, tokens[at : at + 50], [program], whole=False) for at in starts)


def _on_paths(rules: Sequence[StandingRule], action: calls.Action, facts: Facts) -> Iterator[Finding]:
    command, touched = command_in(action), touches(action, facts)
    understood = command is None or report_on(command, facts).understood
    for rule in rules:
        patterns = _spellings(rule, facts)
        # The sandbox hides or freezes what a deny rule names, so a confined command cannot reach it unnamed.
        held = command is not None and rule.decision is Ruling.DENY
        if not understood:
            yield _unsure(rule, facts)
        for touch in touched:
            if touch.access != "read" or rule.kind == "read":
                yield from _on_touch(rule, patterns, touch, held, facts)


def _on_touch(rule: StandingRule, patterns: Sequence[str], touch: Touch, held: bool, facts: Facts) -> Iterator[Finding]:
    if any(matcher(pattern, any_case=True).match(path) for pattern in patterns for path in touch.trail):
        if touch.access == "mention":
            yield _unsure(rule, facts, hidden=held and rule.kind == "edit")
        else:
            yield matched(rule, facts, touch.path)
    elif touch.access != "mention" and (touch.use.recursive or touch.use.dynamic):
        existing = paths_under(rule, facts)
        folder = touch.path if touch.use.path else "/"
        below = next((path for path in existing or () if is_within(path, folder)), None)
        if existing is None or (below and touch.use.dynamic):
            yield _unsure(rule, facts, hidden=held and existing is not None)
        elif below:
            # A rename takes a frozen file along with its folder, so the sandbox does not answer for a write.
            yield matched(rule, facts, f"it reaches {below}, which", hidden=held and touch.access == "read")


def _spellings(rule: StandingRule, facts: Facts) -> list[str]:
    """As written, and with the links in its fixed beginning followed."""
    pattern = anchored(rule.pattern, facts.places.workspace, facts.places.home)
    fixed = posixpath.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern
    real = facts.disk.trail(fixed)[-1].rstrip("/") + pattern[len(fixed.rstrip("/")) :]
    return list(dict.fromkeys((pattern, real)))


def paths_under(rule: StandingRule, facts: Facts) -> list[str] | None:
    """The real paths that exist and that a path rule names. None if there are too many to look through."""
    pattern = _spellings(rule, facts)[-1]
    if "**" not in pattern:
        found = facts.disk.expand(glob.escape(pattern).replace("[*]", "*"))
    else:
        below = facts.disk.below(posixpath.dirname(pattern.partition("*")[0]))
        fits = matcher(pattern, any_case=True).match
        found = below and [path for path in below if fits(path) and not fits(posixpath.dirname(path))]
    return None if found is None else [facts.disk.trail(path)[-1] for path in found]


def denied_paths(kind: str, facts: Facts) -> tuple[str, ...]:
    """For the sandbox to hide or freeze."""
    rules = (rule for rule in facts.rules if rule.decision is Ruling.DENY and rule.kind == kind)
    return tuple(path for rule in rules for path in paths_under(rule, facts) or ())
