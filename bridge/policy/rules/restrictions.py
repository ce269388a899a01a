"""The user's deny and ask rules. What might be a match, and cannot be read well enough to tell, is asked."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.model import calls
from bridge.model.decisions import Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge.model.rules import StandingRule
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, removes_everything, report_on
from bridge.policy.globs import matcher
from bridge.policy.hub_tools import name_in_rules, saved_by
from bridge.policy.paths import trails
from bridge.policy.rules.commands import words_of
from bridge.policy.rules.denied import denied_paths, paths_under, spellings
from bridge.policy.rules.spelling import Fit, fit, is_program
from bridge.policy.rules.targets import HubToolNeed, ToolNeed
from bridge.policy.rules.tools import waits_for_code
from bridge.policy.shell import PathUse, Report
from bridge.policy.shell.parts import take_apart
from bridge.policy.shell.programs import find_program
from bridge.policy.shell.values import shown
from bridge.policy.table import Rule
from bridge.policy.touches import Touch, command_in, folder_of, touches

_MAX_TOKENS = 5000
_TOKEN = re.compile(r"[\w./+@~-]+")
_INTERPRETER = r"(?:python[\d.]*|node|ruby|perl|php)"
_READS_CODE = re.compile(rf"(?:.*/)?{_INTERPRETER}")
_FED_BY_THE_LINE = re.compile(rf"\b{_INTERPRETER}(?: +-)? *<<")
_PROGRAM_FOLDER = re.compile(r"\.?|/.*|(?:.*/)?\.?s?bin")
_SEARCH_AROUND = (
    "Name the folders or files that you need in its place. "
    "Below full mode, `rg` or `grep -r` in the sandbox passes over it."
)


def restrictions(action: calls.Action, effect: Effect, facts: Facts) -> Iterator[Finding]:
    if facts.rules_unknown and effect is not Effect.READ and not _only_talks(action, effect):
        yield Finding(Rule.RULES_BROKEN, "a rules file is broken, so what it denies is not known")
    for own in (own for own in facts.tool_rules if facts.call and own.names_tool_of(facts.call)):
        row = Rule.USER_DENY if own.decision is Ruling.DENY else Rule.RULE_UNSURE
        yield Finding(row, f'it falls under the user\'s deny rule "{own.text}" from {own.file}')
    rules = [rule for rule in facts.rules if rule.decision is not Ruling.ALLOW]
    if rules and isinstance(action, calls.Unknown):
        yield _unsure(rules[0], facts)
    for rule in (rule for rule in rules if rule.problem and _is_of_its_kind(rule, action, effect)):
        yield Finding(Rule.RULES_BROKEN, f"it may fall under {_named(rule, facts)}, which is unclear. {rule.problem}")
    if of_paths := [rule for rule in rules if rule.kind in ("read", "edit")]:
        yield from _on_paths(of_paths, action, facts)
    if (command := command_in(action)) and (of_commands := [r for r in rules if r.kind in ("prefix", "command")]):
        yield from _on_command(of_commands, command, facts)
    if isinstance(action, calls.Mcp):
        yield from (matched(rule, facts) for rule in rules if ToolNeed(action, False).is_met_by(rule))
    if isinstance(action, calls.HubTool):
        need = HubToolNeed(action.name, name_in_rules(action, facts))
        yield from (matched(rule, facts) for rule in rules if need.is_met_by(rule))


def gaps_in_the_sandbox(action: calls.Action, mode: Mode, facts: Facts) -> Iterator[Finding]:
    """For a confined command. Only the sandbox keeps it from the denied paths that it does not name."""
    if (command := command_in(action)) is None:
        return
    report = report_on(command, facts)
    only_reads = report.effects == {Effect.READ}
    is_plain = only_reads or report.plain_file_ops
    names_all = is_plain and not any(use.recursive or use.dynamic for use in (*report.reads, *report.writes))
    if not names_all and (gap := denied_paths(facts, writes=mode.can_write and not only_reads).gap):
        yield Finding(Rule.RULE_UNSURE, f"the sandbox cannot keep it from all that the user's rules deny: {gap}")


def _only_talks(action: calls.Action, effect: Effect) -> bool:
    """As a question or a worker's report does. No broken rule may stand in the way of those."""
    return isinstance(action, calls.HubTool) and effect in (Effect.OTHER, Effect.READ)


def _is_of_its_kind(rule: StandingRule, action: calls.Action, effect: Effect) -> bool:
    match rule.kind:
        case "prefix" | "command":
            return command_in(action) is not None
        case "mcp":
            return isinstance(action, calls.Mcp | calls.HubTool) and not _only_talks(action, effect)
        case "domain":
            return effect is Effect.NETWORK or isinstance(action, calls.Mcp)
        case "read" | "edit":
            no_files = isinstance(action, calls.HubTool | calls.Conversation | calls.Fetch)
            no_files = no_files and not (isinstance(action, calls.HubTool) and saved_by(action))
            return not no_files and (rule.kind == "read" or effect is not Effect.READ)


def _named(rule: StandingRule, facts: Facts) -> str:
    source = f" from {rule.source}" if rule.source else ""
    return f'the user\'s {rule.decision} rule "{rule.summary(facts.places.home)}" ({rule.id}){source}'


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
    unseen = [argv for argv in report.commands if _runs_unseen_code(argv)]
    written_out = len(_FED_BY_THE_LINE.findall(command.command))
    if parts is None or len(unseen) > written_out or not all(_READS_CODE.fullmatch(argv[0]) for argv in unseen):
        yield None
        return
    if unseen:  # `python - <<EOF` shows its code as `python -c` does
        yield _TOKEN.findall(command.command)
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
    if tokens is None or len(tokens) > _MAX_TOKENS:
        return True
    # `tests/curl` is taken for data, and `/usr/bin/curl` or the rule's own `scripts/deploy` for a program.
    starts = (
        (at, name)
        for at, (folder, name) in enumerate(map(posixpath.split, tokens))
        if is_program(name, program) and ("/" in words[0] or _PROGRAM_FOLDER.fullmatch(folder))
    )
    return any(fit(words, tokens[at : at + 50], [name], whole=False) for at, name in starts)


def _on_paths(rules: Sequence[StandingRule], action: calls.Action, facts: Facts) -> Iterator[Finding]:
    command, touched = command_in(action), touches(action, facts)
    report = report_on(command, facts) if command else None
    understood = report is None or report.understood
    selective = report is not None and _only_deletes_by_name(report)
    for rule in rules:
        patterns = spellings(rule, facts)
        # The sandbox hides or freezes what a deny rule names, so a confined command cannot reach it unnamed.
        held = command is not None and rule.decision is Ruling.DENY
        if not understood:
            yield _unsure(rule, facts)
        for touch in touched:
            if touch.access != "read" or rule.kind == "read":
                yield from _on_touch(rule, patterns, touch, facts, held=held, selective=selective)


def _only_deletes_by_name(report: Report) -> bool:
    """As `find . -name '*.pyc' -delete` does, which reaches far less than all of its folder."""
    programs = {posixpath.basename(argv[0]) for argv in report.commands}
    return "find" in programs and "mv" not in programs and not any(map(removes_everything, report.commands))


def _on_touch(
    rule: StandingRule, patterns: Sequence[str], touch: Touch, facts: Facts, *, held: bool, selective: bool
) -> Iterator[Finding]:
    if any(matcher(pattern, restricts=True).match(path) for pattern in patterns for path in touch.trail):
        if touch.access == "mention":
            yield _unsure(rule, facts, hidden=held and rule.kind == "edit")
        else:
            yield matched(rule, facts, touch.path)
    elif touch.access != "mention" and (touch.use.recursive or touch.use.dynamic):
        folder = touch.path if touch.use.path else "/"
        existing = paths_under(rule, facts, folder)
        below = next((path for path in existing.paths if is_within(path, folder)), None)
        if not existing.complete or (below and (touch.use.dynamic or (selective and touch.access == "write"))):
            yield _unsure(rule, facts, hidden=held and existing.complete)
        elif below:
            # A rename takes a frozen file along with its folder, so the sandbox does not answer for a write.
            found = matched(rule, facts, f"it reaches {below}, which", hidden=held and touch.access == "read")
            yield replace(found, instead=_SEARCH_AROUND) if touch.access == "read" else found
