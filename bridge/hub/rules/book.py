"""The rules in force: the user's own, and those that come with a project."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.git_layout import repository_root
from bridge.hub.rules import text
from bridge.hub.rules.files import RuleFile
from bridge.model.decisions import Ruling
from bridge.model.errors import Conflict, NotFound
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


@dataclass(frozen=True, slots=True)
class InForce:
    rules: tuple[StandingRule, ...]
    problems: tuple[str, ...]
    unknown: bool
    """A file is broken, and there are no earlier rules of it to go by."""


class RuleBook:
    def __init__(self, file: Path, home: str) -> None:
        self._own = RuleFile(file, home)
        self._home = home
        self._of_projects: dict[str, dict[str, RuleFile]] = {}

    def in_force(self, project: str, sessions: Collection[str] = ()) -> InForce:
        """`sessions` are a session and those above it."""
        own, files = self._own.refreshed(), self._project_files(project)
        rules = [rule for rule in own.rules if rule.session is None or rule.session in sessions]
        for folder, file in files.items():
            trusted = Trust(folder, _digest(file)) in own.trusts
            rules += (replace(r, project=folder) for r in file.rules if trusted or r.decision is not Ruling.ALLOW)
        broken = [file for file in (own, *files.values()) if file.problem]
        return InForce(
            rules=tuple(filter(None, (_seen_from(project, rule) for rule in rules))),
            problems=tuple(str(file.problem) for file in broken),
            unknown=any(not file.rules for file in broken),
        )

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
                rules=[self._listed(replace(rule, project=folder)) for rule in file.rules],
                trusted=Trust(folder, _digest(file)) in own.trusts,
                digest=_digest(file),
                problem=file.problem,
            )
            for folder, file in files.items()
            if file.rules or file.problem
        ]
        rules = list(map(self._listed, own.rules))
        return RuleList(rules=rules, problem=own.problem, file=str(own.path), projects=of_projects)

    def _listed(self, rule: StandingRule) -> ListedRule:
        said = {name: getattr(rule, name) for name in ("id", "decision", "kind", "pattern", "project", "session")}
        return ListedRule(**said, summary=rule.summary(self._home))

    def checked(self, new: NewRule) -> StandingRule:
        table = {new.kind: new.pattern, "project": new.project, "session": new.session}
        return text.rule_from(table, new.decision, self._home)

    def add(self, rules: Sequence[StandingRule]) -> None:
        def change(before: str, entries: list[text.Entry]) -> str:
            known = {entry.rule for entry in entries}
            new = [rule for rule in dict.fromkeys(rules) if rule not in known]
            return text.with_rules(before or text.NEW_FILE, new, self._home)

        self._own.rewrite(change)

    def remove(self, *ids: str) -> None:
        def change(before: str, entries: list[text.Entry]) -> str:
            for missing in sorted(set(ids) - {entry.rule.id for entry in entries}):
                raise NotFound(f"You have no rule {missing}. A project's own rules are changed in its {PROJECT_RULES}.")
            return text.without(before, [entry for entry in entries if entry.rule.id in ids])

        self._own.rewrite(change)

    def trust(self, project: str, digest: str | None) -> None:
        file = self._project_files(project)[project]
        if digest is not None and (file.problem or not file.rules):
            raise Conflict(file.problem or f"There are no rules in {file.path}.")
        if digest not in (None, _digest(file)):
            raise Conflict(f"{file.path} has changed since you read it. Read it again.")
        trust = Trust(project, digest or "")

        def change(before: str, entries: list[text.Entry]) -> str:
            rest = text.without(before or text.NEW_FILE, [entry for entry in entries if entry.rule.id == trust.id])
            return text.with_rules(rest, [trust] if digest else [], self._home)

        self._own.rewrite(change)

    def revoke(self, folder: str) -> list[str]:
        """Ends the trust in the files that hold in a folder, even if they have changed or gone since."""
        if problem := self._own.refreshed().problem:
            raise Conflict(f"The rules were not changed. First mend {problem}")
        trusted = [trust.project for trust in self._own.trusts if trust.project in self._project_files(folder)]
        for project in trusted:
            self.trust(project, None)
        return trusted


def _digest(file: RuleFile) -> str:
    allowing = (rule for rule in file.rules if rule.decision is Ruling.ALLOW)
    return digest_of(*sorted(digest_of(rule.kind, rule.pattern, rule.cwd) for rule in allowing))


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
    return replace(rule, pattern=os.path.join(os.path.relpath(rule.project, project), rule.pattern))
