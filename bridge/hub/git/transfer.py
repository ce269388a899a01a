"""Copying commits between a project's repository and that of a stranger's code. Neither borrows from the other."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from bridge.hub.git.layout import is_a_strangers
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, failure, lines
from bridge.model.errors import Conflict

_LFS_POINTER = r"^oid sha256:[0-9a-f]{64}$"


def also_reading(git: Git, common: str | Path) -> Git:
    """Git that finds the objects of another repository too. It would split a bare path at a colon."""
    path = f"{common}/objects".replace("\\", "\\\\").replace('"', '\\"')
    return git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{path}"')


def _present(repository: Repository, names: Iterable[str]) -> list[str]:
    """The ids of those of the objects that it has."""
    # A partial clone would try to fetch the others.
    options = ("--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
    return repository.git("rev-list", *options, feed=lines(names)).split()


def _wanted(source: Repository, target: Repository, commits: Sequence[str]) -> bytes:
    had = _present(source, target.git("for-each-ref", "--format=%(objectname)").split())
    return lines((*commits, *(f"^{each}" for each in had)))


def _is_partial(repository: Repository) -> bool:
    return any(repository.common.glob("objects/pack/*.promisor"))


def _own_objects(repository: Repository, folder: Path) -> Path:
    """A git folder with its objects and no alternates, which a running command could add after any check."""
    (folder / "objects").mkdir(parents=True)
    for name in ("pack", *(f"{number:02x}" for number in range(256))):
        (folder / "objects" / name).symlink_to(repository.common / "objects" / name)
    return folder


def give(source: Repository, target: Repository, commits: Sequence[str]) -> None:
    """To a stranger's repository: these commits and their history, and nothing else. No ref changes."""
    if source.common == target.common:
        return
    with tempfile.TemporaryDirectory(dir=target.common) as draft:
        # Git makes a pack in its object folder and then renames it, which fails across file systems.
        readable = _own_objects(source, Path(draft, "source")) if is_a_strangers(source.common) else source.common
        git = also_reading(source.git, readable).with_env(GIT_OBJECT_DIRECTORY=draft)
        gaps = ["--missing=allow-any"] * _is_partial(source)
        options = ("-q", "--revs", "--delta-base-offset", *gaps)
        name = git("pack-objects", *options, f"{draft}/pack", feed=_wanted(source, target, commits))
        if gaps:
            Path(draft, f"pack-{name}.promisor").touch()
        # Git finds a pack by its index, which therefore comes last.
        for file in sorted(Path(draft).glob("pack-*"), key=lambda file: file.suffix == ".idx"):
            file.replace(target.common / "objects/pack" / file.name)
    if (source.common / "lfs/objects").is_dir():
        found = source.git.ask("grep", "--no-color", "-IhoE", _LFS_POINTER, *commits, "--") or ""
        _copy_large_files(source, target, set(re.findall(r"[0-9a-f]{64}", found)))


def take(source: Repository, target: Repository, commits: Sequence[str]) -> None:
    """From a stranger's repository, as a fetch does. Once this returns, a ref may lead to them. No ref changes."""
    if source.common == target.common or not commits:
        return
    if not _is_whole(target, commits):
        pack = source.git.raw("pack-objects", "-q", "--revs", "--stdout", feed=_wanted(source, target, commits))
        # This names each object by its content, whatever name it had there.
        done = target.git.attempt("index-pack", "--stdin", "--fsck-objects", feed=pack)
        if done.returncode or not _is_whole(target, commits):
            why = failure("index-pack", done) if done.returncode else "Some of their objects are missing or forged."
            raise Conflict(f"The commits in {source.common} cannot be copied to the project. {why}")
    _copy_large_files(source, target, (each.name for each in source.common.glob("lfs/objects/*/*/*")))


def _is_whole(repository: Repository, commits: Sequence[str]) -> bool:
    gaps = ["--missing=allow-promisor"] * _is_partial(repository)
    options = ("--objects", "--quiet", *gaps, "--stdin", "--not", "--glob=refs/*")
    return not repository.git.attempt("rev-list", *options, feed=lines(commits)).returncode


def _copy_large_files(source: Repository, target: Repository, names: Iterable[str]) -> None:
    """Those of Git LFS. One whose content does not fit its name stays behind."""
    for name in names:
        file, copy = (each.common / "lfs/objects" / name[:2] / name[2:4] / name for each in (source, target))
        if file.is_file() and not copy.exists():
            with tempfile.TemporaryDirectory(dir=target.common) as folder:
                with open(draft := shutil.copyfile(file, f"{folder}/file"), "rb") as content:
                    fits = hashlib.file_digest(content, "sha256").hexdigest() == name
                if fits:
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    os.replace(draft, copy)
