"""What a push would publish that should stay on this machine."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.hub.checkouts.supplies.submodules import checked_out_at, has_edits
from bridge.hub.git.differences import REPOSITORY
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import lines
from bridge.hub.keys.mask import Mask
from bridge.hub.lending.account import Outpost
from bridge.hub.lending.outgoing import Command, PushContents
from bridge.hub.publishing.site import PublishingSite

MESSAGES = "(commit messages)"

_FILE = re.compile(r"^diff --(?:git|cc) ", re.MULTILINE)
_NAME = re.compile(r'^\+\+\+ "?b/(.*?)"?\t?$', re.MULTILINE)


def sensitive_in(
    site: PublishingSite, outpost: Outpost, update: Command, theirs: Sequence[str], mask: Mask
) -> tuple[list[str], list[str]]:
    """The files with keys, and those with uncommitted work of the person, in the commits that are new. Blocks."""
    before = _persons_commits(site)
    found = PushContents(outpost, [update], theirs, (), 0).sensitive_files(site.session, before, site.repository.env)
    keys = {each.path for each in found if each.reason == "key"}
    keys.update(_with_values(outpost, lines([update.new, *(f"^{id}" for id in (*theirs, *before))]), mask))
    return sorted(keys), sorted({each.path for each in found if each.reason == "personal"})


def left_in_submodules(site: PublishingSite, head: str, theirs: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those with edits of the session's, and those that new commits leave at a commit of this machine alone. Blocks."""
    repository, edited, unpushed = site.repository, [], []
    rows = (row.partition("\t") for row in repository.git.fields("ls-tree", "-r", "-d", "-z", "--full-tree", head))
    span = lines([head, *(f"^{id}" for id in (*theirs, *_persons_commits(site)))])
    for path, commit in ((path, about.split()[2]) for about, _, path in rows if about.startswith(REPOSITORY)):
        if not (inner := checked_out_at(repository.root / path, repository.env)):
            continue
        if site.session.worktree and has_edits(inner):
            edited.append(path)
        is_moved = repository.git("rev-list", "--ignore-missing", "-1", "--stdin", "--", path, feed=span)
        if is_moved and inner.git.ask("rev-list", "-1", commit, "--not", "--remotes", "--tags", "--"):
            unpushed.append(path)
    return edited, unpushed


def _persons_commits(site: PublishingSite) -> list[str]:
    """A worker's worktree can start from its lead's commits, so its own start does not count."""
    if not (worktree := site.session.worktree):
        return [*filter(None, [site.session.base])]
    project = Repository.containing(Path(site.session.project), site.repository.env)
    head = project.commit_named("HEAD") if project else None
    return [*filter(None, [head, worktree.based_on.commit if worktree.based_on else None])]


def _with_values(outpost: Outpost, span: bytes, mask: Mask) -> Iterator[str]:
    """A key's value can be copied into any file."""
    if not mask:
        return

    def log(*options: str) -> str:
        output = outpost.git.raw(
            "-c", "core.quotePath=false", "log", "--ignore-missing", *options, "--stdin", feed=span
        )
        return output.decode(errors="replace")

    if mask.finds(log("--format=%B").lower()):
        yield MESSAGES
    for patch in _FILE.split(
        log("--format=", "--cc", "-U0", "--text", "--no-ext-diff", "--no-textconv", "--no-renames")
    ):
        added = "\n".join(line[1:] for line in patch.partition("\n@@")[2].split("\n") if line.startswith(("+", " +")))
        if (name := _NAME.search(patch)) and mask.finds(added.lower()):
            yield name[1]
