"""The rules in force: the user's own, and those that come with a project."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.git.layout import repository_root
from bridge.hub.rules import text
from bridge.hub.rules.files import RuleFile, refusal, unclear
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.locks import is_locked
from bridge.model.decisions import Ruling
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.host_rules import HostRule
from bridge.model.places import is_within
from bridge.model.rules import (
    PROJECT_RULES,
    ListedRule,
    NewRule,
    ProjectRules,
    RuleList,
    StandingRule,
    Trust,
    digest_of,
)
from bridge.policy.globs import at_any_depth
from bridge.policy.patterns.paths import is_affordable
from bridge.policy.rules.commands import names_leaving

_MAX_REMOVED = 100


@dataclass(frozen=True, slots=True)
class InForce:
    rules: tuple[StandingRule, ...]
    problems: tuple[str, ...]
    unknown: bool
    """A file is broken, and there are no earlier rules of it to go by."""
    unclear: tuple[str, ...] = ()
    """A sentence on each rule or blocklist entry that cannot be understood."""
    on_tools: tuple[HostRule, ...] = ()


class RuleBook:
    def __init__(self, file: Path, home: str, blocklist: Sequence[str] = ()) -> None:
        self._own = RuleFile(file, home)
        self._removed = RuleFile(file.with_name(f"{file.stem}.removed.toml"), home)
        self._home = home
        self._runs = DataFolder(file.parent).runs
        self._of_projects: dict[str, dict[str, RuleFile]] = {}
        entries = [text.with_readings(StandingRule("read", each, decision=Ruling.DENY)) for each in blocklist]
        entries = [_only_paths(entry) for entry in entries]
        self._unclear_entries = [replace(each, source="the blocklist") for each in entries if each.problem]
        self._blocklist_problems = [f"config.toml, `blocklist`: {unclear(each)}" for each in self._unclear_entries]
        self.blocklist = tuple(dict.fromkeys((*blocklist, *(path for each in entries for _, path in each.readings))))
        """The entries as typed and as understood."""

    @property
    def broken(self) -> str | None:
        """Why the user's file cannot be changed."""
        return self._own.refreshed().problem

    def in_force(
        self,
        project: str,
        sessions: Collection[str] = (),
        more: Collection[StandingRule | HostRule] = (),
        restricted_by: Collection[str] = (),
    ) -> InForce:
        """`sessions` are a session and those above it. Of `restricted_by`, only the deny and ask rules hold."""
        own, files = self._own.refreshed(), self._project_files(project)
        rules = [rule for rule in own.rules if (rule.session is None or rule.session in sessions) and self._lasts(rule)]
        rules += (rule for rule in own.rules if rule.session in restricted_by and rule.decision is not Ruling.ALLOW)
        for folder, file in files.items():
            trusted = Trust(folder, _digest(file)) in own.trusts
            rules += (replace(r, project=folder) for r in file.rules if trusted or r.decision is not Ruling.ALLOW)
        rules += (rule for rule in more if isinstance(rule, StandingRule))
        broken = [file for file in (own, *files.values()) if file.problem]
        return InForce(
            rules=seen_from(project, (*rules, *self._unclear_entries)),
            problems=tuple(str(file.problem) for file in broken),
            unknown=any(not file.rules for file in broken),
            unclear=(*(each for file in (own, *files.values()) for each in file.unclear), *self._blocklist_problems),
            on_tools=tuple(rule for rule in more if isinstance(rule, HostRule)),
        )

    def of_sessions(self, sessions: Collection[str]) -> list[StandingRule]:
        """The rules that hold only in these. A broken file could hide some, so that is an error."""
        if (own := self._own.refreshed()).problem:
            raise Conflict(own.problem)
        return [rule for rule in own.rules if rule.session in sessions]

    def _lasts(self, rule: StandingRule) -> bool:
        """A killed `bridge run` cannot take its rules out, but the kernel frees its lock."""
        return rule.run is None or is_locked(self._runs / rule.run)

    def _project_files(self, project: str) -> dict[str, RuleFile]:
        """In the project's folder, and at the top of the repository that this is a part of."""
        if project not in self._of_projects:
            folders = dict.fromkeys((project, str(repository_root(Path(project)) or project)))
            files = {each: RuleFile(Path(each, PROJECT_RULES), self._home, of_project=True) for each in folders}
            # With the data folder at ~/.bridge, the user's own file would pass for a project's.
            own = os.path.realpath(self._own.path)
            self._of_projects[project] = {each: file for each, file in files.items() if str(file.path) != own}
        return {folder: file.refreshed() for folder, file in self._of_projects[project].items()}

    def listing(self, projects: Iterable[str] = ()) -> RuleList:
        own = self._own.refreshed()
        folders = dict.fromkeys((*projects, *(trust.project for trust in own.trusts)))
        files = {folder: file for project in folders for folder, file in self._project_files(project).items()}
        of_projects = [
            ProjectRules(
                project=folder,
                file=str(file.path),
                rules=[self.listed(replace(rule, project=folder)) for rule in file.rules],
                trusted=Trust(folder, _digest(file)) in own.trusts,
                digest=_digest(file),
                problem=file.problem or "\n".join(file.unclear) or None,
            )
            for folder, file in files.items()
            if file.rules or file.problem
        ]
        rules = [self.listed(rule) for rule in own.rules if self._lasts(rule)]
        problem = own.problem or "\n".join((*own.unclear, *self._blocklist_problems)) or None
        return RuleList(rules=rules, problem=problem, file=str(own.path), projects=of_projects)

    def listed(self, rule: StandingRule) -> ListedRule:
        names = ("id", "decision", "kind", "pattern", "project", "session", "cwd", "note")
        readings = (replace(rule, kind=kind, pattern=pattern) for kind, pattern in rule.readings)
        lost = rule.project and not os.path.isdir(rule.project)
        return ListedRule(
            **{name: getattr(rule, name) for name in names},
            summary=rule.summary(self._home),
            understood=[meaning_of(each, self._home) for each in readings],
            problem=f"{rule.problem}." if rule.problem else "Its project's folder does not exist." if lost else None,
        )

    def checked(self, new: NewRule) -> StandingRule:
        """As it is to be saved: written plainly, unless it stands for several patterns."""
        table = new.model_dump(include={"project", "session", "cwd", "note"}) | {new.kind: new.pattern}
        rule = text.rule_from(table, new.decision, self._home)
        if rule.problem:
            raise InvalidInput(refusal(rule))
        (kind, pattern), *others = rule.readings
        as_typed = replace(rule, pattern=rule.pattern.strip())
        plainer = [as_typed] if others else [replace(rule, kind=kind, pattern=pattern), as_typed]
        return next((each for each in plainer if text.with_readings(each).readings == rule.readings), rule)

    def add(self, rules: Sequence[StandingRule]) -> None:
        def change(before: str, entries: list[text.RuleEntry]) -> str:
            lapsed = [e for e in entries if isinstance(e.rule, StandingRule) and not self._lasts(e.rule)]
            known = {entry.rule for entry in entries if entry not in lapsed}
            new = [rule for rule in dict.fromkeys(rules) if rule not in known]
            return text.with_rules(text.without(before or text.NEW_FILE, lapsed), new, self._home)

        self._own.rewrite(change)

    def remove(self, *ids: str) -> None:
        def change(before: str, entries: list[text.RuleEntry]) -> str:
            for missing in sorted(set(ids) - {entry.rule.id for entry in entries}):
                raise NotFound(f"You have no rule {missing}. A project's own rules are changed in its {PROJECT_RULES}.")
            return text.without(before, [entry for entry in entries if entry.rule.id in ids])

        def keep(before: str, entries: list[text.RuleEntry]) -> str:
            dropped = [*entries[:-_MAX_REMOVED], *(e for e in entries[-_MAX_REMOVED:] if e.rule.id in ids)]
            return text.with_rules(text.without(before or text.REMOVED_FILE, dropped), going, self._home)

        if going := [rule for rule in self._own.refreshed().rules if rule.id in ids]:
            self._removed.rewrite(keep)  # This is first, so that a crash between the two loses nothing.
        self._own.rewrite(change)

    def drop_lapsed(self) -> None:
        """Takes out the rules of runs that have ended, and keeps none to restore."""
        self.add(())

    def forget_session(self, session: str) -> None:
        """Takes out the rules of a session that was deleted. They could never be restored, so none is kept."""

        def change(before: str, entries: list[text.RuleEntry]) -> str:
            own = [each for each in entries if isinstance(each.rule, StandingRule) and each.rule.session == session]
            return text.without(before, own)

        for file in (self._removed.refreshed(), self._own.refreshed()):
            if file.problem or any(rule.session == session for rule in file.rules):
                file.rewrite(change)

    def restore(self, *ids: str) -> list[StandingRule]:
        """Undoes a removal."""
        removed = {rule.id: rule for rule in self._removed.refreshed().rules}
        for missing in sorted(set(ids) - set(removed)):
            raise NotFound(f"No rule {missing} is among the last {_MAX_REMOVED} that you removed.")
        self.add(rules := [removed[each] for each in ids])
        return rules

    def trust(self, project: str, digest: str | None) -> None:
        file = self._project_files(project)[project]
        if digest is not None and (file.problem or not file.rules):
            raise Conflict(file.problem or f"There are no rules in {file.path}.")
        if digest not in (None, _digest(file)):
            raise Conflict(f"{file.path} has changed since you read it. Read it again.")
        trust = Trust(project, digest or "")

        def change(before: str, entries: list[text.RuleEntry]) -> str:
            rest = text.without(before or text.NEW_FILE, [entry for entry in entries if entry.rule.id == trust.id])
            return text.with_rules(rest, [trust] if digest else [], self._home)

        self._own.rewrite(change)

    def revoke(self, folder: str) -> list[str]:
        """Ends the trust in the files that hold in a folder, even if they have changed or gone since."""
        if problem := self.broken:
            raise Conflict(f"The rules were not changed. First mend {problem}")
        trusted = [trust.project for trust in self._own.trusts if trust.project in self._project_files(folder)]
        for project in trusted:
            self.trust(project, None)
        return trusted


def _digest(file: RuleFile) -> str:
    allowing = (rule for rule in file.rules if rule.decision is Ruling.ALLOW)
    return digest_of(*sorted(digest_of(rule.kind, rule.pattern, rule.cwd) for rule in allowing))


def _only_paths(entry: StandingRule) -> StandingRule:
    is_path = all(kind in ("read", "edit") for kind, _ in entry.readings)
    return entry if is_path else replace(entry, readings=(), problem="The blocklist takes paths. Add it as a deny rule")


def meaning_of(rule: StandingRule, home: str) -> str:
    if rule.decision is Ruling.ALLOW and names_leaving(rule):
        return f"{rule.summary(home)}, outside the sandbox"
    deep = rule.kind in ("read", "edit") and rule.decision is not Ruling.ALLOW
    return rule.summary(home) + (", at any depth" if deep and at_any_depth(rule.pattern) != rule.pattern else "")


def seen_from(project: str, rules: Iterable[StandingRule]) -> tuple[StandingRule, ...]:
    """Each reading of each rule, as it holds for a session in `project`."""
    return tuple(filter(None, (_seen_from(project, each) for rule in rules for each in _as_read(rule))))


def _as_read(rule: StandingRule) -> Iterator[StandingRule]:
    """A name can really be as odd as it was typed, so the text also holds letter for letter."""
    if rule.readings == ((rule.kind, rule.pattern.strip() if rule.kind == "command" else rule.pattern),):
        yield rule
        return
    yield from (replace(rule, kind=kind, pattern=pattern, written_id=rule.id) for kind, pattern in rule.readings)
    is_safe = rule.kind in ("prefix", "command") or (rule.kind != "domain" and is_affordable(rule.pattern))
    if is_safe and (rule.kind, rule.pattern) not in rule.readings:
        yield rule
    elif rule.problem and rule.decision is not Ruling.ALLOW:
        yield replace(rule, pattern=rule.pattern.partition("*")[0] + "…", written_id=rule.id)


def _seen_from(project: str, rule: StandingRule) -> StandingRule | None:
    """An allow holds in its project's own folder. A restriction holds wherever a session could reach that project."""
    if rule.project is None or rule.project == project:
        return rule
    of_path = rule.kind in ("read", "edit")
    overlaps = is_within(project, rule.project) or (of_path and is_within(rule.project, project))
    if rule.decision is Ruling.ALLOW or not overlaps:
        return None
    if not of_path or rule.pattern.startswith("/") or is_within(rule.pattern, "~"):
        return rule
    pattern = os.path.join(os.path.relpath(rule.project, project), at_any_depth(rule.pattern))
    return replace(rule, pattern=pattern, written_id=rule.id)
