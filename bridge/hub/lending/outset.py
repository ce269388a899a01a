"""What the project had when the session began. Only that is lent, since a command can change what it has now."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git
from bridge.hub.lending.addresses import address_of
from bridge.hub.lending.submodules import Setting, Submodule, committed_settings, submodules_of
from bridge.model.errors import BridgeError
from bridge.model.places import Places, is_within
from bridge.model.sessions import Session
from bridge.model.textfiles import write_atomically
from bridge.sandbox.control.provenance import OTHER, Provenance, store_of

_FOLLOWED = re.compile(
    r"(credential|http|url|gpg|user|committer|remote|protocol|submodule)\..+|core\.sshcommand|ssh\.variant"
    r"|lfs\.(url|pushurl|.+\.access|.*sshtransfer)|log\.showsignature|extensions\.objectformat"
)
_MAX_TIPS = 50


class Outset(BaseModel):
    git_folder: str = ""
    """The repository's common one. Empty if there was no repository."""
    root: str = ""
    settings: list[Setting] = []
    """The repository's own. The user's are read when they are needed, so that a new login works at once."""
    submodules: list[Submodule] = []
    branches: list[str] = []
    """The names of the local and the remote-tracking ones."""
    tips: list[str] = []
    """Their commits, less those that a command made."""
    published: list[Setting] = []
    """Each branch that the session has created on a remote since, after that remote's name."""


def outset_of(session: Session, folder: Path, places: Places, env: Mapping[str, str]) -> tuple[Outset, Path]:
    """With the file that keeps it. A worker or a moved session has that of the session before it. Blocks."""
    names = (*(session.worker.above if session.worker else ()), *session.earlier, session.id)
    file = next((each for name in names if (each := folder / f"{name}.json").exists()), folder / f"{session.id}.json")
    try:
        repository = Repository.containing(Path(places.workspace), env)
        if not file.exists():
            # A repository of dotfiles does not make all of home part of the project.
            of_home = repository and is_within(places.home, str(repository.root)) and places.workspace != places.home
            outset = look_at(repository, places) if repository and not of_home else Outset()
            if session.worktree:  # The hub has just made this one for the session.
                outset.branches = [name for name in outset.branches if name != session.worktree.branch]
            save(outset, file)
        outset = Outset.model_validate_json(file.read_bytes())
    except (BridgeError, ValidationError, ValueError, OSError):
        if not file.exists():
            save(Outset(), file)  # Or a later look would take what the agent has made since.
        return Outset(), file
    return (outset if repository and str(repository.common) == outset.git_folder else Outset()), file


def save(outset: Outset, file: Path) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    write_atomically(file, outset.model_dump_json())


def look_at(repository: Repository, places: Places) -> Outset:
    """Leaves out what the commands of earlier sessions have added, or each could widen what the next is lent."""
    git, record = repository.git, Provenance.of(store_of(places))
    protected = (str(repository.common / "config"), str(repository.own / "config.worktree"))
    added = record.addresses(repository.common)
    own = trusted_settings(git, places, ("local", "worktree"), protected)
    own = [(key, value) for key, value in own if not (key.endswith("url") and value in added)]
    users = trusted_settings(git, places, ("system", "global", "command"))
    options = ("--sort=-committerdate", "--format=%(refname) %(objectname)")
    listed = git("for-each-ref", *options, "refs/heads", "refs/remotes")
    refs = dict(line.rsplit(" ", 1) for line in listed.split("\n") if line)
    tips, sources = (
        filter(None, (repository.commit_named("HEAD"), *refs.values())),
        dict(record.tips(repository.common)),
    )
    vouched = [tip for tip in dict.fromkeys(tips) if sources.get(tip) != OTHER]
    lfs = [each for each in committed_settings(".lfsconfig", vouched[:1], git) if each[0] == "lfs.url"]
    urls = [value for key, value in own if re.fullmatch(r"remote\..+\.url", key)]
    urls.sort(key=lambda url: ("remote.origin.url", url) not in own)  # A relative submodule most likely starts there.
    chosen = {value for key, value in own if re.fullmatch(r"submodule\..+\.url", key)}
    any_folder = dict([*users, *own]).get("protocol.file.allow") == "always"

    def is_safe(url: str) -> bool:
        """A stranger's `.gitmodules` could name any private repository on this machine."""
        address = address_of(url, str(repository.root), places.home)
        return address is not None and (address.kind != "folder" or any_folder or url in chosen)

    submodules = submodules_of(git, repository.own, vouched[:_MAX_TIPS], urls or [str(repository.root)], own, record)
    return Outset(
        git_folder=str(repository.common),
        root=str(repository.root),
        settings=[*lfs, *own],
        submodules=[each for each in submodules if is_safe(each.url)],
        branches=sorted({re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref) for ref in refs if ref.isprintable()}),
        tips=vouched,
    )


def trusted_settings(git: Git, places: Places, scopes: Sequence[str], protected: Sequence[str] = ()) -> list[Setting]:
    """Asks in the real repository, so that conditional includes apply. An included file of the project is left out."""
    fields, found = git.fields("config", "--list", "--show-scope", "--show-origin", "--null"), []
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        if scope in scopes and _FOLLOWED.fullmatch(key):
            file = os.path.normpath(git.cwd / origin[5:]) if origin.startswith("file:") else None
            if file is None or file in protected or not can_be_changed(file, places):
                found.append((key, value if has_value else "true"))
    return found


def can_be_changed(path: str, places: Places) -> bool:
    """By this session's commands, or by those of another in the same project."""
    roots = [root for root in (*places.roots, places.repository, places.origin, places.scratch_folder) if root]
    kept = [each for each in (*places.secrets, *places.control) if os.path.dirname(each).startswith(places.home)]
    if places.holds(places.home) and any(is_within(path, each) for each in kept):
        return False
    return any(is_within(name, root) for name in (path, os.path.realpath(path)) for root in roots)
