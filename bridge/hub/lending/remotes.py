"""A project's remotes, for what the person asks of them: listing, fetching, and finding the project on GitHub."""

import asyncio
import contextlib
import os
import re
import secrets
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.git.repository import Repository, read_regular
from bridge.hub.github.gh import Gh, NoGitHub
from bridge.hub.github.references import TopicReference, reference_in
from bridge.hub.github.repository import GitHubRepository
from bridge.hub.lending.account import ANSWER_SECONDS, Account, Finished, LentRemote, Outpost
from bridge.hub.lending.addresses import RemoteAddress
from bridge.hub.lending.channel import NotLent
from bridge.hub.lending.outset import look_at
from bridge.model.errors import Conflict, InvalidInput, RemoteError
from bridge.model.places import Places
from bridge.model.pulls import PullRequest

TRANSFER_SECONDS = 900.0

_PREFERRED = ("upstream", "github", "origin")
"""The order in which gh looks for the repository that takes pull requests."""
_NAME = re.compile(r"\w[\w.-]*/(?!\.+$)[\w.-]+")


@dataclass(frozen=True, slots=True)
class FetchedPull:
    """Its `head_commit` and its `base_commit`, the present tip of its base, are in the project's objects."""

    pull: PullRequest
    remote: str
    """The one that has its base."""
    from_stranger: bool


@dataclass(frozen=True)
class ProjectRemotes:
    """Those that the person has set up. One that an agent's command added with no card is not among them."""

    account: Account
    repository: Repository

    def named(self, name: str, pushing: bool = False) -> list[LentRemote]:
        """A remote can have several addresses."""
        found = [each for each in self.account.remotes if each.name == name and not each.is_submodule]
        if not (found := [each for each in found if each.pushes == pushing]):
            known = f"It has {', '.join(self.names)}." if self.names else "Add one with `git remote add origin URL`."
            raise InvalidInput(f"The project has no remote {name!r} that bridge can reach. {known}")
        return found

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.account.remotes if not each.is_submodule))

    @contextlib.contextmanager
    def outpost(self, remote: LentRemote) -> Iterator[Outpost]:
        """It sees the project's objects, and none of its settings that an agent could have changed."""
        with self.account.outpost(remote, [("remote.origin.promisor", "true")] * self._is_partial(remote)) as outpost:
            (outpost.folder / "objects/info/alternates").write_bytes(os.fsencode(f"{self.repository.common}/objects\n"))
            if shallow := read_regular(self.repository.common / "shallow"):
                (outpost.folder / "shallow").write_bytes(shallow[0])
            yield outpost

    def _is_partial(self, remote: LentRemote) -> bool:
        return self.account.last.get(f"remote.{remote.name}.promisor") == "true"

    async def heads(self, remote: LentRemote) -> dict[str, str]:
        """The commits of its branches and tags, by ref."""
        with self.outpost(remote) as outpost:
            done = await reach(outpost, remote, "ls-remote", "--heads", "--tags", "origin", seconds=ANSWER_SECONDS)
        return {ref: id for id, ref in (line.split("\t") for line in os.fsdecode(done.output).split("\n") if line)}

    async def fetch(self, name: str, *refs: str) -> list[str]:
        """Brings the commits of these full refs into the project's objects, and returns them. No ref there changes."""
        remote = self.named(name)[0]
        with self.outpost(remote) as outpost:
            wanted = (f"{ref}:refs/fetched/{number}" for number, ref in enumerate(refs))
            await reach(outpost, remote, "-c", "fetch.unpackLimit=1", "fetch", "-q", "--no-tags", "origin", *wanted)
            if self._is_partial(remote):
                await _fill_in(outpost, remote)
            return await asyncio.to_thread(self._take, outpost, len(refs))

    def _take(self, outpost: Outpost, count: int) -> list[str]:
        for pack in (outpost.folder / "objects/pack").glob("*.pack"):
            marks = ["--promisor"] if pack.with_suffix(".promisor").exists() else []
            self.repository.git("index-pack", "--stdin", *marks, feed=pack.read_bytes())
        return outpost.git("rev-parse", *(f"refs/fetched/{number}^{{commit}}" for number in range(count))).split()

    async def on_github(self, remote: LentRemote) -> GitHubRepository | None:
        """The address as written counts too, since `insteadOf` may lead to a mirror."""
        for address in dict.fromkeys(each for each in remote.spellings if each and each.host):
            gh, name = Gh(await self._host_of(address), self.account.env), address.repository.strip("/")
            if _NAME.fullmatch(name) and await gh.is_known():
                return GitHubRepository(gh, name)
        return None

    async def _host_of(self, address: RemoteAddress) -> str:
        host = address.server.partition("://")[2] if address.kind == "http" else address.host.lower()
        if address.kind == "ssh" and host != "github.com":  # It may be an alias in ~/.ssh/config.
            with self.account.outpost() as outpost:
                line = f'{self.account.ssh_command} -G "$1"'
                done = await outpost.run("/bin/sh", "-c", line, "ssh", address.host, seconds=ANSWER_SECONDS)
            found = re.search(r"^hostname (\S+)$", done.output.decode(errors="replace"), re.MULTILINE)
            host = found[1] if found else host
        return "github.com" if host in ("ssh.github.com", "www.github.com") else host.removesuffix(":443")

    async def github(self, reference: TopicReference | None = None) -> tuple[str, GitHubRepository]:
        """The repository that a reference is in, or else the one that takes pull requests, after its remote's name."""

        def rank(name: str) -> tuple[bool, int]:
            is_chosen = self.account.last.get(f"remote.{name}.gh-resolved") == "base"
            return not is_chosen, _PREFERRED.index(name) if name in _PREFERRED else len(_PREFERRED)

        host, wanted = (reference.host, reference.name) if reference else (None, None)
        for name in sorted(self.names, key=rank):
            if not (found := await self.on_github(self.named(name)[0])):
                continue
            if str(found).lower() == f"{host or found.gh.host}/{wanted or found.name}".lower():
                return name, found
        if wanted:
            raise InvalidInput(f"{wanted} is not one of the project's remotes on GitHub. Choose a clone of it.")
        raise NoGitHub(
            "None of the project's remotes is on GitHub. For GitHub Enterprise, run `gh auth login --hostname HOST`. "
            "Pushing works without GitHub."
        )

    async def fetch_pull(self, text: str) -> FetchedPull:
        """Takes `#12`, `owner/name#12` or an address."""
        remote, github = await self.github(reference := reference_in(text))
        pull = await github.pull(reference.number)
        from_stranger = await github.is_from_stranger(pull)
        head, base = await self.fetch(remote, f"refs/pull/{pull.number}/head", f"refs/heads/{pull.base}")
        return FetchedPull(pull.model_copy(update={"head_commit": head, "base_commit": base}), remote, from_stranger)


async def _fill_in(outpost: Outpost, remote: LentRemote) -> None:
    """Gets the files that a partial clone lacks for a checkout, since the hub's git never fetches by itself."""
    listed = await reach(outpost, remote, "rev-list", "--objects", "--missing=print", "--no-walk", "--all")
    if missing := b"".join(line[1:] for line in listed.output.splitlines(keepends=True) if line.startswith(b"?")):
        options = ("-c", "fetch.negotiationAlgorithm=noop", "-c", "fetch.unpackLimit=1")
        await reach(outpost, remote, *options, "fetch", "-q", "--no-tags", "--stdin", "origin", feed=missing)


async def reach(
    outpost: Outpost, remote: LentRemote, *arguments: str, feed: bytes = b"", seconds: float = TRANSFER_SECONDS
) -> Finished:
    try:
        done = await outpost.run("git", *arguments, feed=feed, seconds=seconds, LC_ALL="C")
    except NotLent as error:
        raise RemoteError(str(error)) from None
    if done.status:
        said = (done.errors + done.output).decode(errors="replace").strip()[-4000:]
        raise RemoteError(f"Git failed at {remote.name} ({remote.shown}):\n{said}")
    return done


@contextlib.asynccontextmanager
async def remotes_of(context: Context, cwd: str, places: Places | None = None) -> AsyncIterator[ProjectRemotes]:
    """`places` are those of the session that works in `cwd`, if one does."""

    def look(folder: Path) -> ProjectRemotes:
        if not (repository := Repository.containing(Path(cwd), context.env)):
            raise Conflict(f"{cwd} is not in a git repository, so it has no remotes.")
        where = places or context.places(cwd, "none")
        return ProjectRemotes(Account(look_at(repository, where), where, context.env, folder), repository)

    context.data.lending.mkdir(mode=0o700, parents=True, exist_ok=True)
    # With a name like a session's, what a crash leaves of it is pruned as that of a lost session.
    with tempfile.TemporaryDirectory(prefix=f"{secrets.token_hex(6)}.outposts_", dir=context.data.lending) as folder:
        try:
            yield await asyncio.to_thread(look, Path(folder))
        except NotLent as error:
            raise Conflict(str(error)) from None
