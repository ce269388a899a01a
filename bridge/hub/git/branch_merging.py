"""Merging a worktree into its base branch while the project is on another. No file of the project's changes."""

from dataclasses import replace

from bridge.hub.git import pending
from bridge.hub.git.branches import head_of_base, log_entry, refuse_if_checked_out, tip_of
from bridge.hub.git.committing import Committer
from bridge.hub.git.differences import TreeEntry
from bridge.hub.git.hooks import Hooks
from bridge.hub.git.merging import MergePlan, target_of
from bridge.hub.git.repository import Repository
from bridge.hub.git.stage import Stage
from bridge.hub.git.work import ReviewedWork
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.worktrees import Base, Merge, Worktree


class BranchMergePlan(MergePlan):
    def __init__(self, origin: Stage, worktree: Worktree, work: ReviewedWork, request: Merge, base: Base) -> None:
        self._base, self._ref = base, f"refs/heads/{base.branch}"
        if request.target not in (None, base.branch):
            raise Conflict(
                f"{request.target} is neither its base nor the branch that the project is on. Nothing was merged."
            )
        self._old = tip_of(origin.repository, self._ref)
        refuse_if_checked_out(origin.repository, self._ref)
        super().__init__(origin, worktree, work, request)

    def _destination(self) -> tuple[str | None, str | None, str]:
        head = head_of_base(self._origin.repository, self._base)
        return self._base.branch, head, self._origin.tree_of(head)

    def _restaged(self, index: Stage, tree: str) -> list[TreeEntry]:
        return []

    def _check(self) -> None:
        if self._request.message is None and self._merged != self._final:
            raise InvalidInput(
                f"The project is not on {self.target}, so uncommitted work has nowhere to arrive. Nothing was merged. "
                f"Merge with a message to commit it, or switch the project to {self.target}."
            )
        if self._branch.message or self._branch.copies:
            Committer(self._work.files).check(self._branch.rest, self._branch.message or "")

    def _committer(self) -> Committer:
        """It writes among the project's objects, which a stranger's worktree does not share."""
        files = self._work.files
        git = files.git.with_env(GIT_OBJECT_DIRECTORY=self._origin.repository.common / "objects")
        return Committer(replace(files, git=git))

    def _safe_trees(self) -> list[str]:
        """What the commit leaves out, such as a key file, arrives nowhere, so it is set aside."""
        left_out = self._origin.between(self._merged, self._final)
        return [self._origin.tree_with(self._tree, (each.new for each in left_out))]

    def _replaced(self) -> list[TreeEntry]:
        return []

    def _dropped(self) -> list[str]:
        return []

    def carry_out(self, hooks: Hooks) -> list[str]:
        repository, branch = self._origin.repository, self._branch
        message = branch.message and self._passed(hooks, branch.message)
        summary = f"{self.summary()} Your files are as they were, since the project is on another branch."
        pending.note(merging={"summary": summary, "removal": vars(self.removal)})
        if self._moves_branch:
            commit = self._make(self._committer(), message)
            refuse_if_checked_out(repository, self._ref)
            pending.note(moving={"ref": self._ref, "commit": commit.id})
            git = repository.writing(self._ref).with_settings("core.logAllRefUpdates=true")
            entry = log_entry(self._worktree, f"merge {self._worktree.branch}")
            if git.ask("update-ref", "-m", entry, self._ref, commit.id, self._old or "") is None:
                raise Conflict(
                    f"{self.target} moved meanwhile, or another branch's name is in its way. Nothing was merged."
                )
        pending.note(landed=True)
        return [summary]


def base_elsewhere(origin: Repository, worktree: Worktree, target: str | None = None) -> Base | None:
    """The base, if a merge lands there and not in the project's files. `target` can ask for the project's branch."""
    base, on = worktree.based_on, target_of(origin, worktree)
    return base if base and on not in (base.branch, target) else None


def plan_of(origin: Stage, worktree: Worktree, work: ReviewedWork, request: Merge) -> MergePlan:
    if base := base_elsewhere(origin.repository, worktree, request.target):
        return BranchMergePlan(origin, worktree, work, request, base)
    return MergePlan(origin, worktree, work, request)
