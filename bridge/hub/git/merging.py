"""Bringing a worktree's work into the folder that it was made from: first a plan, which changes nothing."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from bridge.hub.git import pending, removal, transfer
from bridge.hub.git.committing import Committer, committing, locked_out
from bridge.hub.git.differences import REPOSITORY, Difference, TreeEntry, listed, printable
from bridge.hub.git.history import OwnHistory
from bridge.hub.git.hooks import HookFailed, Hooks
from bridge.hub.git.key_files import key_files
from bridge.hub.git.landing import landed, still_to_write
from bridge.hub.git.leftovers import left_behind
from bridge.hub.git.personal import personal_work
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import failure
from bridge.hub.git.stage import Stage
from bridge.hub.git.work import ReviewedWork, base_of, history_of
from bridge.model.changes import Commit
from bridge.model.errors import Conflict, InvalidInput, MergeConflict
from bridge.model.places import is_style_file
from bridge.model.worktrees import Merge, Worktree

_BOTH_CHANGED = (
    "Both the worktree and the project changed {} in ways that conflict. Nothing was changed. "
    "Make the two agree there, or hand the conflict to the agent, then merge again."
)
OURS, THEIRS = "the project's side", "the worktree's side"
"""The labels of the conflicts that bridge marks in a worktree."""
_NOT_ALONE = (
    "The work on {} builds on changes of yours that are not committed, so it cannot be committed alone. "
    "Nothing was changed. Commit yours first, or merge without a message."
)


class FilesConflict(MergeConflict):
    def __init__(self, message: str, files: Iterable[str]) -> None:
        super().__init__(message)
        self.files = tuple(sorted(map(printable, files)))
        """Those that the agent can be asked to resolve."""


def _three_way(stage: Stage, base: str, ours: str, theirs: str, trouble: str = _NOT_ALONE) -> str:
    """The merged tree. `trouble` is the message for a conflict, with a place for the files."""
    if base == ours or ours == theirs:
        return theirs
    if base == theirs:
        return ours
    scratch, conflicts = attempt_merge(stage, base, ours, theirs)
    if conflicts:
        raise FilesConflict(trouble.format(listed(conflicts)), conflicts if trouble == _BOTH_CHANGED else ())
    return scratch.tree()


def attempt_merge(stage: Stage, base: str, ours: str, theirs: str) -> tuple[Stage, set[str]]:
    """A stage with the merged index and files, and the paths that conflict."""
    # `merge-tree --write-tree` needs git 2.38. This writes the merged files too, so it gets a folder to do that in.
    scratch = stage.at(stage.new_folder()).holding(ours)
    done = scratch.git.attempt("merge-recursive", base, "--", ours, theirs)
    unmerged = {path.removesuffix(f"~{ours}").removesuffix(f"~{theirs}") for path in scratch.unmerged()}
    if done.returncode and not unmerged:
        raise failure("merge-recursive", done)
    return scratch, unmerged


def present_files(origin: Stage, worktree: Worktree) -> str:
    files = origin.holding_index(otherwise=worktree.base)
    files.take_all(files.unstaged())
    files.take_unfiltered()
    return files.tree()


def target_of(origin: Repository, worktree: Worktree) -> str | None:
    return None if worktree.is_private else printable((origin.head_ref() or "HEAD").removeprefix("refs/heads/"))


@dataclass(frozen=True)
class _Commits:
    """What happens to the project's branch."""

    tree: str
    """After the worktree's commits."""
    own: tuple[Commit, ...] = ()
    """Newest first."""
    copies: list[tuple[Commit, str]] = field(default_factory=list)
    """Oldest first, each with its new tree. If there are none, the commits land as they are."""
    rest: Sequence[Difference] = ()
    """The uncommitted work that a message commits."""
    message: str | None = None
    """Of the one new commit on top, if there is one."""


class MergePlan:
    """Raises if the merge would be refused."""

    def __init__(self, origin: Stage, worktree: Worktree, work: ReviewedWork, request: Merge) -> None:
        self._origin, self._worktree, self._work, self._request = origin, worktree, work, request
        self.target, self._head, self._current = self._destination()
        self._personal = personal_work(origin, worktree)
        self._refuse_surprises()
        work.files.take(work.unread)
        self._tree = work.files.tree()
        self._refuse_markers()
        self._merged = _three_way(origin, work.base, self._current, self._tree, _BOTH_CHANGED)
        self._changes = origin.between(self._current, self._merged)
        self._head_tree = origin.tree_of(self._head)
        self._notes: list[str] = []
        self._branch = self._plan_commits()
        self.commits = self._branch.own
        self._final = origin.tree_with(self._branch.tree, (each.new for each in self._branch.rest))
        self._in_commits = origin.between(self._head_tree, self._final)
        self.paths = tuple(sorted({printable(each.path) for each in (*self._changes, *self._in_commits)}))
        self._refuse_style_files()
        self._check()
        # A detached HEAD is no safe place for commits.
        landing = (
            [work.head] if work.head and self.commits and not self._branch.copies and self.target != "HEAD" else []
        )
        self.removal = removal.plan(work.files, worktree, work, self._safe_trees(), landing, self._replaced())
        self.removal.notes[:0] = [*self._notes, *self._dropped()]

    def _destination(self) -> tuple[str | None, str | None, str]:
        """The target, its last commit, and the tree into which the work is merged."""
        repository, files = self._origin.repository, present_files(self._origin, self._worktree)
        return target_of(repository, self._worktree), repository.commit_named("HEAD"), files

    def _safe_trees(self) -> list[str]:
        return [self._tree]

    def _refuse_markers(self) -> None:
        for path in self._worktree.conflicts:
            text = self._origin.git.ask("cat-file", "blob", f"{self._tree}:{path}") or ""
            if f"<<<<<<< {OURS}" in text or f">>>>>>> {THEIRS}" in text:
                raise Conflict(f"{listed([path])} still has conflict markers in the worktree. Nothing was merged.")

    def _refuse_style_files(self) -> None:
        """A command that no sandbox held may have written them. Commits may bring the person's own versions."""
        own = self._origin.between(self._current, self._final) if self._in_commits else ()
        committed = {each.path for each in self._in_commits}.intersection(each.path for each in own)
        if paths := sorted(filter(is_style_file, {*committed, *(each.path for each in self._changes)})):
            raise Conflict(
                f"The worktree changes the style guide, which only you may do: {listed(paths)}. Nothing was merged. "
                "Revert those files in the worktree, then merge again. `bridge style save FILE` takes a tokens.json."
            )

    @property
    def _moves_branch(self) -> bool:
        return bool(self.commits or self._branch.message)

    def has_uncommitted(self) -> bool:
        """Whether there is work that none of the landing commits holds."""
        if not (self.commits and self._work.head):
            return self._tree != self._work.base
        own = {each.path for each in self._origin.between(self._work.base, self._tree)}
        personal = self._personal.changes.keys() - own
        return any(each.path not in personal for each in self._origin.between(self._work.head, self._tree))

    def _refuse_surprises(self) -> None:
        worktree, work, request, repository = self._worktree, self._work, self._request, self._work.files.repository
        if worktree.is_private and request.message is not None:
            raise InvalidInput(f"{worktree.origin} has no repository to commit to. Merge without a message.")
        if request.token not in (None, work.token):
            raise Conflict("The worktree has changed since you looked. Nothing was merged. Look at its changes again.")
        if request.target not in (None, self.target):
            raise Conflict(f"The project is on {self.target}, not on {request.target}. Nothing was merged.")
        if lacking := left_behind(work, worktree):
            ref = repository.head_ref()
            state = f"is on {printable(ref.removeprefix('refs/heads/'))}" if ref else "has a detached HEAD"
            raise Conflict(
                f"The worktree {state}, which lacks {_count(len(lacking), 'commit')} of {worktree.branch}, such as "
                f'"{lacking[0].subject}". Nothing was changed. Run `git switch {worktree.branch}` in '
                f"{worktree.path}, or merge that branch there, then merge again."
            )
        if repositories := work.repositories():
            raise Conflict(
                f"Work on a submodule or an inner repository cannot be merged: {listed(repositories)} in "
                f"{worktree.path}. Nothing was changed. Move that work out or undo it, then merge again. "
                "To merge a new repository as plain files, delete its .git."
            )

    def _plan_commits(self) -> _Commits:
        origin, message, branch = self._origin, self._request.message, _Commits(self._head_tree)
        if self._work.head and not (self._request.squash or self._worktree.is_private):
            try:
                branch = self._own_commits(self._work.head)
                self._restaged(origin.holding_index(), branch.tree)
            except MergeConflict:
                branch = _Commits(self._head_tree)
                self._notes.append(
                    f"Its commits do not apply to {self.target} one by one, or without your uncommitted changes, "
                    "so their work is merged as if it were uncommitted."
                )
        if message is None:
            is_forward = self._is_forward(branch)
            return replace(branch, message=None if is_forward else f"Merge branch '{self._worktree.branch}'")
        rest = origin.between(branch.tree, self._on_target(self._tree, self._work.history))
        if keys := key_files(origin, (each.new for each in rest)):
            self._notes.append(f"Left out of the commit, since they may hold keys: {listed(keys)}.")
        rest = [each for each in rest if each.path not in keys]
        return replace(branch, rest=rest, message=message if rest or branch.own else None)

    def _is_forward(self, branch: _Commits) -> bool:
        """Whether the commits need no merge commit."""
        tip = self._work.head
        if not (branch.own and tip and self._head) or branch.copies:
            return True
        return self._origin.repository.is_ancestor(self._head, tip) and branch.tree == self._origin.tree_of(tip)

    def _own_commits(self, tip: str) -> _Commits:
        origin, worktree, git = self._origin, self._worktree, self._origin.repository.git
        span = (tip, *([f"^{self._head}"] if self._head else []), "--")
        new = set(git("rev-list", *span).split()) if self._work.history.commits else set()
        if not (own := {each.id: each for each in self._work.history.commits if each.id in new}):
            return _Commits(self._head_tree)
        if self._head and new == own.keys() and not removal.holds_personal(origin, worktree, own):
            return _Commits(self._on_target(origin.tree_of(tip), self._work.history), tuple(own.values()))
        # As they are, they would bring other people's commits with them, or what the person has not committed.
        copies, tree = [], self._head_tree
        for id in filter(own.__contains__, git("rev-list", "--first-parent", "--reverse", *span).split()):
            history = history_of(files := self._work.files, worktree, id)
            if files.repository.common != origin.repository.common:
                transfer.take(
                    files.repository, origin.repository, [files.commit_as_bridge(history.base, id, "Merging")]
                )
            before, tree = tree, self._on_target(origin.tree_of(id), history)
            if tree != before:
                copies.append((own[id], tree))
        return _Commits(tree, tuple(commit for commit, _ in reversed(copies)), copies)

    def _on_target(self, tree: str, history: OwnHistory) -> str:
        """The target's last commit with the session's work in `tree`, and nothing else of it."""
        origin = self._origin
        result = _three_way(origin, base_of(origin, self._worktree, history, tree), self._head_tree, tree)
        elsewhere = (
            each for each in origin.between(self._head_tree, result) if each.path not in self._personal.changes
        )
        if copied := self._personal.carried_by(elsewhere):
            raise MergeConflict(_NOT_ALONE.format(listed(copied)))
        return result

    def _restaged(self, index: Stage, tree: str) -> list[TreeEntry]:
        """How the index must change, so that what the person had staged stays staged."""
        if tree == self._head_tree or index.unmerged():
            return []
        staged = index.tree()
        return [each.new for each in index.between(staged, _three_way(index, self._head_tree, staged, tree))]

    def _check(self) -> None:
        if self._moves_branch:
            committer = Committer(self._origin)
            if (self._origin.repository.own / "index.lock").exists():
                raise locked_out(self._origin.repository)
            self._restaged(committer.index, self._final)
            if self._branch.message or self._branch.copies:
                committer.check(self._branch.rest, self._branch.message or "")
        still_to_write(self._origin, self._changes)

    def _replaced(self) -> list[TreeEntry]:
        """The person's uncommitted files from which the merge takes a line that no commit has."""
        origin, personal = self._origin, self._personal.changes

        def lines_of(entry: TreeEntry) -> set[bytes]:
            is_blob = entry.exists and entry.mode != REPOSITORY
            return set(origin.git.raw("cat-file", "blob", entry.id).splitlines()) if is_blob else set()

        changed = (each for each in self._changes if each.path in personal)
        return [
            each.old for each in changed if lines_of(each.old) - lines_of(each.new) - lines_of(personal[each.path].old)
        ]

    def _dropped(self) -> list[str]:
        differing = {each.path: each.new for each in self._origin.between(self._worktree.base, self._tree)}
        changed = {each.path for each in self._changes}
        paths = [
            each.path
            for each in self._personal.changes.values()
            if differing.get(each.path) == each.old
            and REPOSITORY not in (each.old.mode, each.new.mode)
            and each.path not in changed
        ]
        return [
            f"The worktree has dropped your uncommitted changes to {listed(paths)}. They stay in your files."
        ] * bool(paths)

    def summary(self) -> str:
        branch = self._branch
        text = f"Merged {_count(len(self.paths), 'file')} into {self._worktree.origin}"
        if self.target:
            text += ", which has a detached HEAD" if self.target == "HEAD" else f", on {self.target}"
        if self._moves_branch:
            return f"{text}, with {_count(len(branch.own) + bool(branch.message), 'commit')}."
        return f"{text}, with no commit." if self.target else f"{text}."

    def carry_out(self, hooks: Hooks) -> list[str]:
        """Returns sentences for the person. Once this has returned, or the branch has moved, the merge stands."""
        origin, branch = self._origin, self._branch
        message = branch.message and self._passed(hooks, branch.message)
        pending.note(merging={"summary": self.summary(), "removal": vars(self.removal)})
        with contextlib.ExitStack() as stack:
            if self._moves_branch:
                committer = stack.enter_context(committing(origin))
                if (committer.head, target_of(origin.repository, self._worktree)) != (self._head, self.target):
                    raise Conflict("The project's branch moved meanwhile. Nothing was merged. Merge again.")
                committer.index.put(self._restaged(committer.index, self._final))
                commit = self._make(committer, message)
            landing = stack.enter_context(landed(origin, self._merged, self._changes))
            if self._moves_branch:
                committer.publish(commit, f"merge {self._worktree.branch}")
            else:
                pending.note(landed=True)
        late = landing.finish()
        if message:
            hooks.after_commit(origin.repository)
        return [self.summary(), *filter(None, [late])]

    def _passed(self, hooks: Hooks, message: str) -> str:
        """The hooks run in the worktree, so that one which changes files and fails leaves the project alone."""
        files, paths = self._work.files, {each.path for each in self._branch.rest}
        uncommitted = files.between(files.tree_of(self._work.head), self._tree)
        tree = files.tree_with(self._work.head, (each.new for each in uncommitted if each.path in paths))
        after, message = hooks.before_commit(files, tree, message)
        # A hook that ends in `git add -A` stages the person's files as they are, which changes nothing here.
        on_disk = {each.new for each in uncommitted}
        if changed := [each.path for each in files.between(tree, after) if each.new not in on_disk]:
            raise HookFailed(f"A hook changed {listed(changed)}. Nothing was merged. Look, then merge again.")
        return message

    def _make(self, committer: Committer, message: str | None) -> Commit:
        branch = self._branch
        tip = self._work.head if branch.own and not branch.copies else self._head
        for commit, tree in branch.copies:
            tip = committer.copy(commit, tree, tip).id
        if message is None:
            return Commit(id=str(tip), subject=branch.own[0].subject)
        is_join = branch.own and not (branch.rest and self._is_forward(branch))
        return committer.make(self._final, [self._head, tip] if is_join else [tip], message)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
