"""The person's hooks around a commit that bridge makes. The caller says how a program is run."""

import contextlib
import os
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bridge.hub.git import pending
from bridge.hub.git.repository import Repository, read_regular
from bridge.hub.git.running import nul_ended
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.settings.temporary import temporary_folder
from bridge.model.changes import HookRun
from bridge.model.errors import Conflict

NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


class HookFailed(Conflict):
    code = "hook_failed"


class HooksNeedChoice(Conflict):
    code = "hooks_need_choice"


@dataclass(frozen=True, slots=True)
class HookCall:
    name: str
    line: str
    """For a shell."""
    root: Path
    scratch: Path
    """Holds the index and the message, so the hook must be able to write it."""
    needed: Sequence[str]
    """What it must be able to read besides the repository."""


@dataclass
class Hooks:
    run: Callable[[HookCall], HookRun] | None = None
    """None where there is no sandbox, and the person has not said what to do without one."""
    skip: bool = False
    origin: Path | None = None
    """For a worktree. If it lacks the folder that `core.hooksPath` names, that of its origin stands in."""
    ran: list[HookRun] = field(default_factory=list)

    def names(self, repository: Repository, among: Sequence[str] = NAMES) -> tuple[str, ...]:
        """Of those that the repository has."""
        return tuple(name for name in among if self._commands(repository, name))

    def before_commit(self, stage: Stage, tree: str, message: str) -> tuple[str, str]:
        """The tree and the message as the hooks leave them. They run git, so the index must not be locked."""
        if self.skip or not (names := self.names(stage.repository)):
            return tree, message
        if self.run is None:
            raise HooksNeedChoice(
                f"This repository has hooks ({', '.join(names)}), and there is no sandbox to run them in. They can run "
                "code that the agent wrote. Nothing was committed. Choose to run them unconfined, or to skip them."
            )
        files = stage.holding_index()
        files.put(each.old for each in files.since(tree))
        files.refresh()
        with _other_edits_kept(files), _scratch_folder() as scratch:
            index, text = scratch / "index", scratch / "COMMIT_EDITMSG"
            index.write_bytes(files.index.read_bytes())
            os.utime(index, ns=(files.index.stat().st_mtime_ns,) * 2)
            text.write_bytes(stage.git.raw("stripspace", feed=message.encode(errors="replace")))
            for hook, arguments in zip(NAMES, ((), (str(text), "message"), (str(text),)), strict=False):
                if failed := self._call(stage.repository, hook, arguments, scratch, f"GIT_INDEX_FILE={index}"):
                    said = f"\n\n{failed.output}" if failed.output else ""
                    raise HookFailed(f"The {hook} hook failed, so nothing was committed.{said}")
            files.index.write_bytes(_left_by_hooks(index))
            message = _left_by_hooks(text).decode(errors="replace")
        if not message.strip():
            raise HookFailed("A hook emptied the message, so nothing was committed.")
        return files.tree(), message

    def after_commit(self, repository: Repository) -> None:
        """As in git, a failure here changes nothing."""
        if not self.skip:
            with _scratch_folder() as scratch:
                self._call(repository, "post-commit", (), scratch)

    def before_push(self, repository: Repository, remote: str, url: str, update: str) -> None:
        """`update` is the line that git would feed the hook. The caller uploads LFS files, which takes a login."""
        if self.skip or not self.names(repository, ("pre-push",)):
            return
        if self.run is None:
            raise HooksNeedChoice(
                "This repository has a pre-push hook, and there is no sandbox to run it in. It can run code that the "
                "agent wrote. Nothing was pushed. Choose to run it unconfined, or to skip it."
            )
        with _scratch_folder() as scratch:
            (feed := scratch / "updates").write_bytes(os.fsencode(f"{update}\n"))
            if failed := self._call(repository, "pre-push", (remote, url), scratch, "GIT_LFS_SKIP_PUSH=1", feed=feed):
                raise HookFailed(f"The pre-push hook failed, so nothing was pushed.\n\n{failed.output}".strip())

    def _call(
        self,
        repository: Repository,
        name: str,
        arguments: Sequence[str],
        scratch: Path,
        *variables: str,
        feed: Path | None = None,
    ) -> HookRun | None:
        """Returns the run that failed, if one did."""
        if self.run is None or not (commands := self._commands(repository, name)):
            return None
        folder = self._folder(repository)
        # husky's hooks call the scripts in the folder above their own.
        needed = [str(folder), *([str(folder.parent)] if folder.name == "_" else []), os.path.realpath(folder / name)]
        setting = shlex.join(("export", "GIT_EDITOR=:", *variables))
        for command in commands:
            line = f"{setting}; {command} {shlex.join(arguments)}" + (f" <{shlex.quote(str(feed))}" if feed else "")
            call = HookCall(name, line, repository.root, scratch, needed)
            self.ran.append(done := self.run(call))
            if not done.ok:
                return done
        return None

    def _commands(self, repository: Repository, name: str) -> list[str]:
        file = self._folder(repository) / name
        commands = [shlex.join(("sh", "-c", f'{each} "$@"', name)) for each in repository.settings.hook_commands(name)]
        return [*commands, *([shlex.quote(str(file))] if os.path.isfile(file) and os.access(file, os.X_OK) else [])]

    def _folder(self, repository: Repository) -> Path:
        if not repository.settings.hooks_path:
            return repository.common / "hooks"
        named = _hooks_path(repository)
        folder = repository.root / named
        return self.origin / named if self.origin and not any(folder.glob("*")) else folder


def _hooks_path(repository: Repository) -> str:
    """The hub's own git has this setting overridden. Only git knows all that `~` and `%(prefix)` stand for."""
    return replace(repository.git, settings=())("config", "--path", "core.hooksPath")


def copy_ignored_hooks(origin: Repository, checkout: Path) -> None:
    """Git ignores husky's hooks, so an agent's commits in a new worktree would skip them in silence."""
    if origin.settings.hooks_path:
        source, copy = ((root / _hooks_path(origin)).resolve() for root in (origin.root, checkout))
        is_inside = source.is_relative_to(origin.root) and copy.is_relative_to(checkout) and ".git" not in copy.parts
        # Up to husky 8 the hooks are tracked, and only the `_` in their folder is ignored.
        for folder, place in ((source, copy), (source / "_", copy / "_")):
            if is_inside and folder.is_dir() and not folder.is_symlink() and not os.path.lexists(place):
                shutil.copytree(folder, place, symlinks=True)


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    with temporary_folder("hooks", ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


@contextlib.contextmanager
def _other_edits_kept(files: Stage) -> Iterator[None]:
    """`pre-commit` takes away the edits that are not being committed while it runs. If it is cut off, they stay away.

    Its own copy of them goes with the sandbox, so a ref holds one for as long as the hooks run.
    """
    if not (edited := files.unstaged().modified):
        yield
        return
    tree, repository = files.tree(), files.repository
    backup = files.holding(tree)
    backup.take(edited)
    without = files.commit_as_bridge(tree, None, "The files to be committed")
    commit = files.commit_as_bridge(backup.tree(), without, "The other edits, before the hooks ran")
    ref = f"refs/bridge/before-hooks/{secrets.token_hex(4)}"
    folders = [str(each) for each in (repository.root, repository.own, repository.common)]
    pending.note(before_hooks={"repository": folders, "ref": ref})
    repository.writing(ref)("update-ref", ref, commit)
    try:
        yield
    finally:
        _put_back(files, ref)


def _put_back(stage: Stage, ref: str) -> list[str]:
    """Restores the files that have lost all of their edits, and returns them. One that was edited anew is left."""
    if not (commit := stage.repository.commit_named(ref)):
        return []
    without, now = stage.tree_of(f"{commit}^"), stage.holding(commit)
    edited = [each.path for each in now.since(without)]
    now.take(edited)
    if gone := sorted({*edited} - {each.path for each in now.since(without)}):
        stage.holding(commit).git("checkout-index", "--force", "-z", "--stdin", feed=nul_ended(gone))
    stage.repository.writing(ref)("update-ref", "-d", ref)
    return gone


def recover(notes: Mapping[str, Any], env: Mapping[str, str]) -> list[str]:
    """After a crash during a hook. Returns the files whose edits it has put back."""
    if not (noted := notes.get("before_hooks")):
        return []
    root, own, common = map(Path, noted["repository"])
    if not (root.is_dir() and own.is_dir()):  # A merge went on to remove the worktree.
        return []
    with stage_of(Repository(root, own, common, env), keep_objects=False) as stage:
        return _put_back(stage, noted["ref"])


def _left_by_hooks(file: Path) -> bytes:
    """A link could make the hub read what the hook cannot."""
    if file.is_symlink() or not (found := read_regular(file)):
        raise HookFailed(f"A hook removed {file.name}, so nothing was committed.")
    return found[0]
