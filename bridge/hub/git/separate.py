"""The repository of a stranger's code, which holds none of the person's other commits.

The worktrees of its workers and forks share it, and it goes with the last of them. The project's repository gets copies
of its commits, and never refers to it.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from bridge.hub.git import transfer
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.running import Git, lines
from bridge.hub.git.settings import config_file
from bridge.model.errors import NotFound
from bridge.model.places import PROJECT_MARK
from bridge.model.worktrees import Worktree

_GIVEN = "refs/bridge/given"
_NOT_COPIED = re.compile(
    r"(?s)core\.(repositoryformatversion|bare|worktree|sparsecheckout\w*)|(extensions|branch)\..*|lfs\.storage"
)


def folder_for(worktree_folder: Path) -> Path:
    """In a folder named `.git`, the sandbox lets no command make a link that leads the hub's git to the project."""
    return worktree_folder.parent / "strangers" / worktree_folder.name / ".git"


def project_of(repository: Repository, worktree_folder: Path) -> str | None:
    """The git folder of the project, if this is the repository of a stranger's code."""
    is_separate = repository.common.parent.parent == folder_for(worktree_folder).parents[1]
    return pointer_in(repository.common / PROJECT_MARK) if is_separate else None


def lasting_repository(worktree: Worktree, env: Mapping[str, str]) -> Repository | None:
    """The one that outlasts the worktree. None if it is gone."""
    common = Path(worktree.project_repository or worktree.repository)
    return Repository(common, common, common, env) if (common / "HEAD").is_file() else None


def project_repository(worktree: Worktree, env: Mapping[str, str]) -> Repository:
    if not (project := lasting_repository(worktree, env)):
        raise NotFound(f"The project's repository is no longer at {worktree.project_repository}. Put it back.")
    return project


def make(project: Repository, worktree: Worktree, unvouched_urls: Collection[str]) -> Repository:
    """With the history of the worktree's start and of its target. One that forks still use is added to."""
    common = Path(worktree.repository)
    if not (common / PROJECT_MARK).exists():
        _lay_out(project, common, unvouched_urls)
    own, base = Repository(common, common, common, project.env), worktree.based_on
    assert worktree.start
    assert worktree.trusted_commit
    # These keep what the project must know at a merge, and the commit that gives `setup`, from `git gc`.
    for ref, commit in zip(_start_refs(common), (worktree.start, worktree.trusted_commit), strict=True):
        project.writing(ref)("update-ref", "--no-deref", ref, commit)
    refs = {}
    if base and base.target and (tip := worktree.trusted_commit if base.pull else project.commit_named(base.target)):
        refs = dict.fromkeys((base.target, f"refs/heads/{base.target.split('/', 3)[3]}"), tip)
    tips = [worktree.start, worktree.trusted_commit, *refs.values()]
    # Build tools take a version from the nearest tag.
    reached = (f"--merged={each}" for each in tips)
    tags = project.git("for-each-ref", "--format=%(refname) %(objectname)", *reached, "refs/tags")
    refs |= dict(line.split(" ") for line in tags.split("\n") if line)
    transfer.give(project, own, [*tips, worktree.base, *refs.values()])
    had = set(own.git("for-each-ref", "--format=%(refname)").split("\n"))
    new = {ref: id for ref, id in refs.items() if ref not in had} | {f"{_GIVEN}/{each}": each for each in tips}
    own.writing(*new)("update-ref", "--no-deref", "--stdin", feed=lines(f"update {x} {id}" for x, id in new.items()))
    return own


def _start_refs(common: Path) -> list[str]:
    return [f"refs/bridge/start/{common.parent.name}{suffix}" for suffix in ("", "-trusted")]


def _lay_out(project: Repository, common: Path, unvouched_urls: Collection[str]) -> None:
    common.mkdir(parents=True, exist_ok=True)
    git = Git.of_user(common, project.env).with_env(GIT_DIR=common)
    git("init", "--quiet", "--bare", "--template=", f"--object-format={project.settings.object_format}")
    for name in ("info", "logs", "lfs", "hooks"):  # The sandbox shows only those that exist.
        (common / name).mkdir(exist_ok=True)
    for name in ("shallow", "info/exclude", "info/attributes"):
        if (project.common / name).is_file():
            shutil.copyfile(project.common / name, common / name)
    if (hooks := project.common / "hooks").is_dir():
        samples = shutil.ignore_patterns("*.sample")
        shutil.copytree(hooks, common / "hooks", ignore=samples, ignore_dangling_symlinks=True, dirs_exist_ok=True)
    settings = [each for each in _settings(project, git) if each[1] not in unvouched_urls]
    with (common / "config").open("ab") as config:
        config.write(config_file(settings))
    (common / PROJECT_MARK).write_bytes(lines([str(project.common)]))


def _settings(project: Repository, new: Git) -> list[tuple[str, str]]:
    """The project's own, after those of the user's that hold only in its folder, as an identity for work can."""

    def listed(git: Git, *options: str) -> list[tuple[str, str, str]]:
        fields = git.fields("config", *options, "--list", "--show-scope", "--null")
        entries = (each.partition("\n") for each in fields[1::2])
        return [(x, key, value if has else "true") for x, (key, has, value) in zip(fields[::2], entries, strict=True)]

    everywhere = listed(new)
    found = [each[1:] for each in listed(project.git) if each[0] in ("system", "global") and each not in everywhere]
    found = [each for each in found if not each[0].startswith("include")]
    # An included file stays one, since it is trusted less if a command could have changed it.
    for scope, key, value in listed(project.git, "--no-includes"):
        if scope in ("local", "worktree"):
            is_path = key.startswith("include") and not value.startswith("~")
            found.append((key, os.path.join(project.common, value) if is_path else value))
    return [each for each in found if not _NOT_COPIED.fullmatch(each[0])]


def offer(project: Repository, own: Repository, commit: str) -> None:
    """Lets the agent merge a commit of the project's. On a branch, it does not count as the session's work."""
    if project.common != own.common:
        transfer.give(project, own, [commit])
        for ref in (f"{_GIVEN}/{commit}", f"refs/heads/to-merge-{commit[:8]}"):
            own.writing(ref)("update-ref", "--no-deref", ref, commit)


def only_here(own: Repository, project: Repository) -> list[str]:
    """The tips of the branches, tags and stashes that would be lost with it. Copies them to the project."""
    stashed = re.findall(r"(?m)^\w+ (\w+) ", pointer_in(own.common / "logs/refs/stash"))
    elsewhere = ("--not", "--remotes", f"--glob={_GIVEN}/*")
    listed = own.git("rev-list", "--ignore-missing", "--stdin", "--glob=refs/*", *elsewhere, feed=lines(stashed))
    if not (commits := listed.split()):
        return []
    transfer.take(own, project, commits)
    rows = project.git("rev-list", "--parents", "--stdin", "--not", "--glob=refs/*", feed=lines(commits)).splitlines()
    parents = {parent for row in rows for parent in row.split()[1:]}
    return [tip for row in rows if (tip := row.split()[0]) not in parents and tip in commits]


def let_go(project: Repository, common: Path) -> None:
    for ref in _start_refs(common):
        project.writing(ref)("update-ref", "--no-deref", "-d", ref)
