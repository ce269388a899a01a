"""The socket on which a session's confined commands ask, each with a token of its own."""

import asyncio
import json
import secrets
import shutil
from pathlib import Path

import anyio

from bridge.hub.lending.borrower import Borrower, Office
from bridge.hub.lending.channel import Petition, Streams
from bridge.hub.lending.helper import wire
from bridge.hub.lending.kit import Kit
from bridge.hub.lending.lfs import HeldUploads
from bridge.model.errors import BridgeError
from bridge.model.tasks import TaskScope
from bridge.sandbox.provision import AllowedCommand, Provision
from bridge.sandbox.sockets import listen_at

_MAX_PETITION = 1 << 20
_MAX_AT_ONCE = 32


class LendingListener:
    _server: asyncio.Server

    def __init__(self, folder: Path, office: Office, kit: Kit) -> None:
        self._folder, self._office, self._kit = folder, office, kit
        self._borrowers: dict[str, Borrower] = {}
        self._requests = TaskScope()
        self._room = asyncio.Semaphore(_MAX_AT_ONCE)

    @classmethod
    async def open(cls, folder: Path, office: Office) -> "LendingListener":
        self = cls(folder, office, await asyncio.to_thread(Kit, folder / "kit", await office.account()))
        listener = listen_at(folder / "kit/socket")
        self._server = await asyncio.start_unix_server(self._accept, sock=listener, limit=_MAX_PETITION)
        return self

    def admit(self, command: AllowedCommand) -> Provision:
        token = secrets.token_hex(16)
        uploads = HeldUploads(self._folder / f"lfs-{token}")
        self._borrowers[token] = Borrower(command, command.announced, self._office, uploads)
        return self._kit.provision(token)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._requests.spawn(self._attend(reader, writer))

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        streams = Streams(reader, writer)

        async def watch() -> None:
            await streams.until_gone()
            group.cancel_scope.cancel()

        try:
            petition = Petition.model_validate(json.loads(await reader.readline()))
            async with anyio.create_task_group() as group:
                group.start_soon(watch)
                await self._answer(petition, streams)
                group.cancel_scope.cancel()
        except* (ValueError, ConnectionError):
            pass  # It was no helper of ours, or it is gone.
        finally:
            writer.close()

    async def _answer(self, petition: Petition, streams: Streams) -> None:
        status: int | None = 1
        try:
            if not (borrower := self._borrowers.get(petition.token)):
                raise BridgeError(f"The hub does not know this command. Keep {wire.TOKEN_VARIABLE} in its environment.")
            async with self._room:
                status = await borrower.serve(petition, streams)
        except* EOFError:
            pass  # Git has given up, and has said why.
        except* (BridgeError, OSError, ValueError) as errors:
            await streams.say(f"[bridge] {errors.exceptions[0]}\n")
        await (streams.send(wire.NOT_LENT) if status is None else streams.send(wire.EXIT, b"%d" % status))

    async def close(self) -> None:
        self._borrowers.clear()
        self._server.close()
        await self._requests.close()
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)
