"""Bringing a worktree's work into the folder that it was made from."""

from bridge.hub.git.committing import committing
from bridge.hub.git.differences import listed, shown
from bridge.hub.git.landing import landed
from bridge.hub.git.running import failure
from bridge.hub.git.stage import Stage
from bridge.model.errors import MergeConflict


def _three_way(stage: Stage, base: str, ours: str, theirs: str, trouble: str) -> str:
    """The merged tree. `trouble` is the message for a conflict, with a place for the files."""
    if base == ours or ours == theirs:
        return theirs
    # `merge-tree --write-tree` needs git 2.38. This writes the merged files too, so it gets a folder to do that in.
    scratch = stage.at(stage.new_folder()).holding(ours)
    old, mine, other = (stage.commit_as_bridge(tree, None, "Merging") for tree in (base, ours, theirs))
    done = scratch.git.attempt("merge-recursive", old, "--", mine, other)
    if unmerged := scratch.unmerged():
        names = {path.removesuffix(f"~{mine}").removesuffix(f"~{other}") for path in unmerged}
        raise MergeConflict(trouble.format(listed(names)))
    if done.returncode:
        raise failure("merge-recursive", done)
    return scratch.tree()


def merge_into(origin: Stage, base: str, work: str, message: str | None) -> tuple[str, ...]:
    files = origin.holding_index(otherwise=base)
    files.take_all(files.unstaged())
    start, current = origin.tree_of(base), files.tree()
    trouble = (
        "Both the worktree and the project changed {} in ways that conflict. Nothing was changed. "
        "Make the two agree there, or ask the agent to, then merge again."
    )
    merged = _three_way(origin, start, current, work, trouble)
    changes = origin.between(current, merged)
    if message is None:
        with landed(origin, merged, changes):
            return tuple(shown(each.path) for each in changes)
    trouble = (
        "The work on {} builds on changes of yours that are not committed, so it cannot be committed alone. "
        "Nothing was changed. Commit yours first, or merge without a message."
    )
    with committing(origin) as committer:
        committed = _three_way(origin, start, committer.head_tree, work, trouble)
        staged = committer.index.tree()
        still_staged = _three_way(origin, committer.head_tree, staged, committed, trouble)
        committer.index.put(each.new for each in origin.between(staged, still_staged))
        in_commit = origin.between(committer.head_tree, committed)
        commit = committer.prepare(in_commit, message) if in_commit else None
        with landed(origin, merged, changes):
            if commit:
                committer.publish(commit)
    return tuple(sorted({shown(each.path) for each in (*changes, *in_commit)}))
