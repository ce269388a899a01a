"""One command's requests: which act each is, and whether the gate allows it."""

import getopt
import os
import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from bridge.hub.git.differences import printable
from bridge.hub.lending import lfs
from bridge.hub.lending.account import Account, LentRemote
from bridge.hub.lending.addresses import over_ssh
from bridge.hub.lending.channel import NotLent, Petition, Streams
from bridge.hub.lending.fetching import serve_fetch
from bridge.hub.lending.gh import GhRequest
from bridge.hub.lending.outgoing import PushContents
from bridge.hub.lending.pushing import Pusher
from bridge.hub.lending.signing import serve_signature
from bridge.model.adapter import Verdict
from bridge.model.calls import Call
from bridge.model.decisions import Writes
from bridge.model.errors import BridgeError
from bridge.model.pushes import Announced, Push, RemoteRead, RemoteWrite
from bridge.model.sessions import Session
from bridge.policy.lending.gh import needs_no_login
from bridge.policy.lending.posts import is_as_typed
from bridge.policy.lending.pushes import card_input, foretold
from bridge.policy.touches import command_in
from bridge.sandbox.provision import AllowedCommand

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Office:
    """What a session's commands share."""

    account: Callable[[], Awaitable[Account]]
    ask: Callable[[Call], Awaitable[Verdict]]
    session: Callable[[], Session]
    """With the start that it shares with others."""
    env: Mapping[str, str]
    is_own: Callable[[str, str, bool], bool]
    published: Callable[[str, str], None]
    holds_key: Callable[[str], bool]


@dataclass
class Borrower:
    command: AllowedCommand
    announced: Announced
    office: Office
    uploads: lfs.HeldUploads
    _permitted: set[RemoteRead] = field(default_factory=set)

    async def serve(self, petition: Petition, streams: Streams) -> int | None:
        """Returns the exit status, or None if the real program should try by itself, with no credentials."""
        account, act = await self.office.account(), petition.act
        view = self.command.cell_root() if self.command.plan.writes is Writes.OVERLAY else ""
        # A command in a plan's copy names the copy's folders.
        real = {"cwd": petition.cwd.removeprefix(view), "repository": petition.repository.removeprefix(view)}
        petition = petition.model_copy(update=real)
        if self.command.plan.only_reads and not (act in ("gpg", "gpgsm") and petition.signature):
            raise NotLent("This command was allowed as one that only reads files, so it cannot sign or fetch.")
        is_check = act in ("gpg", "gpgsm") and petition.signature
        if act in ("gpg", "gpgsm", "ssh-keygen") and not is_check and self.office.session().stranger:
            raise NotLent("The user's key signs nothing for a stranger's code. Commit with `--no-gpg-sign`.")
        match act, petition.arguments:
            case (("gpg" | "gpgsm" | "ssh-keygen"), _):
                return await serve_signature(account, petition, view, streams)
            case "gh", words if needs_no_login(words):
                return None
            case "gh", _:
                return await self._as_gh(await GhRequest.of(account, petition, streams))
            case (("lfs-download" | "lfs-upload"), [url, oid, size]):
                if not (remote := account.remote_at(account.address(url, petition.cwd), act == "lfs-upload")):
                    return None
                if act == "lfs-upload":
                    return await self.uploads.hold(remote, oid, size, streams)
                await self._permit(remote, "git", "lfs", "fetch", remote.name)
                return await lfs.download(account, remote, oid, size, streams)
            case "http", [name, url]:
                return await self._as_remote_helper(account, name, url, petition, streams)
            case "ssh", _:
                return await self._as_ssh(account, petition, streams)
            case (("upload-pack" | "receive-pack"), [path]):
                pushing = act == "receive-pack"
                remote = account.remote_at(account.address(path, petition.cwd), pushing)
                return await self._connect(account, remote, pushing, petition, streams) if remote else None
            case (("http" | "upload-pack" | "receive-pack"), _):
                return None
        raise NotLent(f"The hub does not do `{act[:50]}` for this command.")

    async def _as_gh(self, request: GhRequest) -> int:
        argv = ("gh", *request.petition.arguments)
        if any(map(self.office.holds_key, (*argv, request.body))):
            raise NotLent("Nothing was sent: it holds the value of one of the project's keys. Leave that out.")
        if not request.write:
            await self._permit(request.remote, *argv)
            return await request.run()
        left, line = list(self.announced.writes), command_in(self.command.call.action)
        if typed := next((each for each in left if is_as_typed(argv, each)), None):
            left.remove(typed)  # A card stands for one write.
            self.announced = replace(self.announced, writes=tuple(left)) if self.announced.approved else self.announced
        typed_in = line.command if typed and line else ""
        write = RemoteWrite(argv, request.remote.address.host, request.repository, typed_in, self.announced.approved)
        shown = {"command": request.shown, "repository": request.repository}
        if not (
            verdict := await self.office.ask(replace(self.command.call, tool="gh", action=write, input=shown))
        ).allowed:
            raise NotLent(f"Nothing was sent. {verdict.reason}")
        return await request.run()

    async def _as_remote_helper(
        self, account: Account, name: str, url: str, petition: Petition, streams: Streams
    ) -> int | None:
        address = account.address(url, petition.cwd)
        if account.remote_at(address, pushing=False) is None:
            return None
        while (line := await streams.readline()) == b"capabilities\n":
            await streams.write(b"connect\n\n")
        if line == b"\n":
            return 0
        pushing = line == b"connect git-receive-pack\n"
        if not (pushing or line == b"connect git-upload-pack\n"):
            raise NotLent("The hub only fetches and pushes.")
        if not (remote := account.remote_at(address, pushing, name)):
            raise NotLent("The user's settings do not push to that address.")
        streams.greeting = b"\n"
        return await self._connect(account, remote, pushing, petition, streams)

    async def _as_ssh(self, account: Account, petition: Petition, streams: Streams) -> int | None:
        try:
            options, (server, command) = getopt.getopt(petition.arguments, "46o:p:")
            *program, path = shlex.split(command)
        except (getopt.GetoptError, ValueError):
            return None
        address, service = over_ssh(server, dict(options).get("-p", ""), path), " ".join(program)
        pushing = "receive-pack" in service
        if (pushing or "upload-pack" in service) and (remote := account.remote_at(address, pushing)):
            return await self._connect(account, remote, pushing, petition, streams)
        if address.host in _LOOPBACK and not any(each.address.server == server for each in account.remotes):
            return None  # It may be a server that the project's tests have started.
        raise NotLent(
            f"The sandbox has no SSH keys. The hub fetches from and pushes to the remotes that the project had when "
            f"the session began, and {address.url} is not one. For a public repository, use its https:// address."
        )

    async def _connect(
        self, account: Account, remote: LentRemote, pushing: bool, petition: Petition, streams: Streams
    ) -> int:
        if not pushing:
            await self._permit(remote, "git", "fetch", remote.name)
            return await serve_fetch(account, remote, petition.protocol, streams)
        # Listing the remote's refs contacts it, which a rule may deny. One that asks does so on the push's card.
        await self._permit(remote, "git", "push", "--dry-run", remote.name, asks=False)
        session = self.office.session()
        return await Pusher(
            account,
            remote,
            streams,
            self.uploads,
            os.path.realpath(petition.repository) if account.holds(petition.repository) else account.outset.git_folder,
            lambda outgoing: self._describe(remote, outgoing, session, account.outset.tips),
            self._refusal,
            lambda ref: self.office.published(remote.name, ref),
        ).serve()

    async def _permit(self, remote: LentRemote, *argv: str, asks: bool = True) -> None:
        read = RemoteRead(printable(shlex.join(argv)), remote.address.host, self.announced.by_ask_rule or not asks)
        if read not in self._permitted:
            call = replace(self.command.call, tool=argv[0], action=read, input={"command": read.command})
            if not (verdict := await self.office.ask(call)).allowed:
                raise NotLent(verdict.reason)
            self._permitted.add(read)

    def _describe(self, remote: LentRemote, outgoing: PushContents, session: Session, before: list[str]) -> Push:
        name = "origin" if remote.is_submodule else remote.name
        updates = outgoing.updates(
            lambda ref, exists: not remote.is_submodule and self.office.is_own(name, ref, exists)
        )
        push = Push(
            remote=name,
            url=remote.shown,
            host=remote.address.host,
            updates=tuple(updates),
            submodule=remote.name if remote.is_submodule else None,
            options=tuple(outgoing.options),
            lfs_files=outgoing.lfs_files,
        )
        if remote.is_submodule:  # A worktree's account of the person's work is of the project's own files.
            session = session.model_copy(update={"worktree": None})
        try:
            return replace(push, files=tuple(outgoing.sensitive_files(session, before, self.office.env)))
        except (BridgeError, OSError) as error:
            return replace(push, problem=str(error))

    async def _refusal(self, push: Push) -> str | None:
        push = replace(push, announced=self.announced)
        if expected := foretold(push):  # A card stands for one push.
            left = list(self.announced.pushes)
            left.remove(expected)
            self.announced = replace(self.announced, pushes=tuple(left))
        verdict = await self.office.ask(
            replace(self.command.call, tool="git push", action=push, input=card_input(push))
        )
        return None if verdict.allowed else verdict.reason
