"""What a call needs leave for."""

import posixpath
import re
from collections.abc import Iterator
from typing import Protocol

from bridge.model import calls
from bridge.model.decisions import Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.rules import StandingRule
from bridge.policy import shell
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, examine, report_on
from bridge.policy.paths import locate
from bridge.policy.rules.commands import CommandNeed, LineNeed
from bridge.policy.rules.targets import PathNeed, ToolNeed
from bridge.policy.rules.tools import waits_for_code
from bridge.policy.shell.parts import take_apart
from bridge.policy.table import Rule, look_up

_ALWAYS_ASKED = frozenset((Rule.WRITE_CONTROL, Rule.UNCONFINED, Rule.UNKNOWN))
_MAX_WORDS = 300
"""Each word is looked up on the disk, while every other session waits."""


class Need(Protocol):
    def is_met_by(self, rule: StandingRule) -> bool: ...

    def narrowest(self) -> StandingRule | None:
        """The rule to offer for it, if a safe one exists."""


class _Never:
    def is_met_by(self, rule: StandingRule) -> bool:
        return False

    def narrowest(self) -> None:
        return None


def needs_of(action: calls.Action, mode: Mode, facts: Facts) -> Iterator[Need]:
    asked = [each for each in examine(action, facts)[1] if look_up(each.rule, mode, facts) is not Ruling.ALLOW]
    for finding in asked:
        if need := _need(finding, action, facts):
            yield need
    if isinstance(action, calls.Shell):
        yield from _of_line(action, mode, facts)


def _need(finding: Finding, action: calls.Action, facts: Facts) -> Need | None:
    # A grant outlasts its call, so a rule for the call cannot speak for it.
    if finding.rule in _ALWAYS_ASKED or isinstance(action, calls.Grant):
        return _Never()
    if finding.path and finding.rule is Rule.READ_OUTSIDE:
        return PathNeed("read", finding.path, facts.places)
    if finding.path and (finding.rule is Rule.WRITE_OUTSIDE or isinstance(action, calls.Edit)):
        return PathNeed("edit", finding.path, facts.places)
    if isinstance(action, calls.Mcp):
        return ToolNeed(action, runs_anything=finding.rule is Rule.REPOSITORY)
    return None if isinstance(action, calls.Shell) else _Never()


def _of_line(action: calls.Shell, mode: Mode, facts: Facts) -> Iterator[Need]:
    """Even a part that the mode allows needs a rule, since the whole line will run with an approved one's power."""
    temporary = facts.places.scratch_folder if facts.sandboxed else ""
    parts = take_apart(action.command, temporary, frozenset(("git",) if facts.places.git_runs_programs else ()))
    report = report_on(action, facts)
    # With no overlay to run on, a rule would let a plan change things.
    if parts is None or not (mode.can_write or facts.sandboxed or report.effects == {Effect.READ}):
        yield _Never()
        return
    cwd = posixpath.join(facts.places.workspace, action.cwd or "")
    commands = [CommandNeed(part, action.command, cwd, facts) for part in parts.commands]
    # Outside the sandbox, nothing hides a secret from a read of a path that is worked out at run time.
    dynamic = any(use.dynamic for use in (*report.reads, *parts.shell.writes))
    dynamic = dynamic or any(part.dynamic for part in parts.commands)
    repeatable = not (dynamic or re.search(r"[$`]", action.command) or _may_run_unseen_code(report, commands))
    line = LineNeed(action.command, cwd, facts, repeatable)
    if dynamic or parts.entangled or sum(len(part.argv) for part in parts.commands) > _MAX_WORDS:
        yield line
        return
    # These come first, so that an offer of the whole line is not joined by offers for its parts.
    yield from (_Either(need, line) for need in sorted(commands, key=lambda need: need.narrowest() is not None))
    for use in parts.shell.writes:
        for rule, path in locate(use, "write", cwd, facts, facts.private_paths):
            if rule is Rule.WRITE and look_up(rule, mode, facts) is not Ruling.ALLOW:
                yield _Either(PathNeed("edit", path, facts.places, alone=True), line)


def _may_run_unseen_code(report: shell.Report, commands: list[CommandNeed]) -> bool:
    """As `curl … | sh` and a bare `python` do."""
    downloads = Effect.NETWORK in report.effects and len(commands) > 1
    return any(downloads if need.may_be_fed else waits_for_code(need.part.argv) for need in commands)


class _Either:
    def __init__(self, *needs: Need) -> None:
        self._needs = needs

    def is_met_by(self, rule: StandingRule) -> bool:
        return any(need.is_met_by(rule) for need in self._needs)

    def narrowest(self) -> StandingRule | None:
        return next(filter(None, (need.narrowest() for need in self._needs)), None)
