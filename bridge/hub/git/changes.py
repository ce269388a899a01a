"""What a session changed, and committing it."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from bridge.hub.git.committing import committing
from bridge.hub.git.differences import folders_above, listed, shown
from bridge.hub.git.listing import Survey
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import disk_errors
from bridge.hub.git.stage import stage_of
from bridge.model.changes import Changes, Commit, NewCommit
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound

MAX_COMMITS = 200


def existing_folder(cwd: str) -> Path:
    if not os.path.isdir(cwd):
        raise NotFound(f"The folder {shown(cwd)} does not exist.")
    return Path(os.path.realpath(cwd))


def head_of(cwd: str, env: Mapping[str, str]) -> str | None:
    """Never fails, since a session must start without git too."""
    try:
        repository = Repository.around(existing_folder(cwd), env)
        return repository.commit_named("HEAD") if repository else None
    except (BridgeError, OSError):
        return None


@disk_errors()
def changes(cwd: str, base: str | None, env: Mapping[str, str], is_secret: Callable[[str], bool]) -> Changes:
    folder = existing_folder(cwd)
    if not (repository := Repository.around(folder, env)):
        return Changes(repository=False)
    head = repository.commit_named("HEAD")
    start = repository.commit_named(base) if base and head else None
    if not (start and head) or repository.git.ask("merge-base", "--is-ancestor", start, head) is None:
        start = head
    prefix = repository.prefix_of(folder)
    with stage_of(repository, keep_objects=False) as stage:
        files, more = Survey(stage, prefix, head).files(stage.tree_of(start), is_secret)
    ref = repository.head_ref()
    return Changes(
        repository=True,
        branch=shown(ref.removeprefix("refs/heads/")) if ref else None,
        files=files,
        more_files=more,
        commits=_commits(repository, f"{start}..{head}", prefix) if start != head else (),
    )


def _commits(repository: Repository, span: str, prefix: str) -> tuple[Commit, ...]:
    options = (f"--max-count={MAX_COMMITS}", "--encoding=UTF-8", "--format=%H %<(500,trunc)%s")
    output = repository.git.raw("rev-list", *options, span, "--", *([f":(top,literal){prefix}"] if prefix else []))
    lines = (line.partition(" ") for line in output.decode(errors="replace").split("\n"))
    return tuple(Commit(id=id, subject=subject.strip()) for id, _, subject in lines if id not in ("commit", ""))


@disk_errors()
def commit(cwd: str, request: NewCommit, env: Mapping[str, str]) -> Commit:
    folder = existing_folder(cwd)
    if not (repository := Repository.around(folder, env)):
        raise InvalidInput(f"{shown(cwd)} is not in a git repository. Run `git init` there to make one.")
    if request.paths == ():
        raise InvalidInput("Choose at least one file, or leave `paths` out to commit all.")
    prefix = repository.prefix_of(folder)
    chosen = None if request.paths is None else _with_old_names(repository, prefix, request.paths)

    def is_chosen(path: str) -> bool:
        return chosen is None or not chosen.isdisjoint(_names_for(path, prefix))

    with stage_of(repository, keep_objects=True) as stage, committing(stage) as committer:
        unstaged = committer.index.unstaged(prefix)
        present = [*filter(is_chosen, [*unstaged.modified, *unstaged.untracked])]
        committer.index.take(present, [*filter(is_chosen, unstaged.deleted)])
        wanted = [each for each in committer.index.since(committer.head_tree, prefix) if is_chosen(each.path)]
        if not wanted:
            raise Conflict("There is nothing to commit: the files are as in the last commit.")
        made = committer.prepare(wanted, request.message)
        committer.publish(made)
    return made


def _names_for(path: str, prefix: str) -> list[str]:
    """Those by which a request can choose it."""
    name = shown(path.removeprefix(prefix))
    return [".", *folders_above(name), name]


def _with_old_names(repository: Repository, prefix: str, paths: Collection[str]) -> set[str]:
    """A renamed file is listed under its new name alone."""
    chosen = {os.path.normpath(path) if path else path for path in paths}
    with stage_of(repository, keep_objects=False) as stage:
        head = repository.commit_named("HEAD")
        survey = Survey(stage, prefix, head)
        differing = survey.stage.since(stage.tree_of(head), prefix, renames=True)
        known = {*survey.stage.git.fields("ls-files", "-z"), *survey.uncommitted, *survey.beyond}
    known |= {path for path, why in survey.unread.items() if why != "repository"}
    names = {name for path in known if path.startswith(prefix) for name in _names_for(path, prefix)}
    if unknown := chosen - names - {"."}:
        raise InvalidInput(f"Git has no change to commit for {listed(unknown)}. Use paths as the changes list them.")
    renamed = (each for each in differing if not chosen.isdisjoint(_names_for(each.path, prefix)))
    return chosen | {_names_for(each.old.path, prefix)[-1] for each in renamed}
