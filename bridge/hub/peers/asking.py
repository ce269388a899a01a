"""One question to a peer, from a session: which task it goes to, when it is given up, and what the model is told."""

import asyncio
import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import anyio

from bridge.hub.context import Context
from bridge.hub.journal import attachments
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.live_output import LiveOutput
from bridge.hub.journal.transcript import shortened
from bridge.hub.keys.session_keys import SessionKeys
from bridge.hub.peers import wording
from bridge.hub.peers.answers import PeerAnswer, PeerFailure, PeerFile, TaskGone
from bridge.hub.peers.directory import load_protocol, obstacle, peer_named, token_of
from bridge.hub.peers.threads import PeerThreads, label_of
from bridge.model.cards import Reply
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Attachment, Picture
from bridge.model.messages import FileUpload
from bridge.model.tasks import TaskScope, cancel_once

MAX_SHOWN = 20_000
MAX_FILES = 20
NEW = "new"
_WATCH_SECONDS = 0.1


class _Progress:
    """Holds back what may be the start of the token, since a stream can be cut anywhere."""

    def __init__(self, output: LiveOutput, token: str) -> None:
        self._output, self._token, self._held = output, token, ""

    def show(self, more: str) -> None:
        text = wording.readable(self._held + more, self._token)
        starts = range(max(len(text) - len(self._token), 0), len(text))
        cut = next((at for at in starts if self._token.startswith(text[at:])), len(text))
        self._held = text[cut:]
        self._output.write(text[:cut].encode())


@dataclass(frozen=True, slots=True)
class Asking:
    context: Context
    journal: Journal
    keys: SessionKeys
    output: LiveOutput
    call: str
    agent: str | None
    why_give_up: Callable[[], str | None]

    async def ask(self, peer: str, text: str, task: str | None) -> Reply:
        settings = peer_named(self.context, peer)
        if problem := obstacle(settings, self.context.env):
            raise Conflict(f"Peer {peer} cannot be asked. {problem} Tell the user.")
        await self.keys.refresh()  # The gate has looked too, but a card can stay open while a key file changes.
        if self.keys.holds_key(text):
            raise InvalidInput("It holds the value of one of the project's keys, which must not leave this machine.")
        threads = PeerThreads(self.journal, self.context.data, (peer, settings.url, self.agent))
        answer = _take_up(threads, task)
        resumed, failure = answer.task, None
        try:
            await self._exchange(peer, text, answer)
        except PeerFailure as error:
            failure = error
        finally:
            # A reply that did not get through can be sent again.
            unsent = resumed and not answer.state and answer.cancelled is None and not isinstance(failure, TaskGone)
            waits = (answer.task,) if answer.state == "input_required" or unsent else ()
            thread = threads.load()  # A parallel call may have saved meanwhile.
            threads.save(answer.context or thread.context, (*thread.waiting, *waits))
        opening = wording.outcome(peer, answer) if not failure else f"Peer {peer} gave no whole answer. {failure}"
        if failure and unsent:
            opening += f' Task {label_of(resumed)} still waits for your reply. To give it up, set `task` to "new".'
        body = await self._body(peer, answer, failure.quoted if failure else "")
        accepted = not failure and answer.state in ("completed", "input_required")
        return Reply(accepted, "\n".join([opening + wording.fate_of_task(answer), *body]))

    async def _exchange(self, peer: str, text: str, answer: PeerAnswer) -> None:
        await load_protocol()
        from bridge.hub.peers.protocol import PeerExchange

        settings, env = peer_named(self.context, peer), self.context.env
        exchange = PeerExchange(answer, _Progress(self.output, token_of(settings, env)).show)
        if why := self.why_give_up():
            raise PeerFailure(why)

        async def watch(limit: anyio.CancelScope) -> None:
            while not self.why_give_up():
                await asyncio.sleep(_WATCH_SECONDS)
            limit.cancel()

        tasks = TaskScope()
        try:
            with anyio.move_on_after(settings.seconds) as limit:
                tasks.spawn(watch(limit))
                await cancel_once(exchange.run(settings, env, text))
        finally:
            await tasks.close()
        if limit.cancelled_caught and not answer.is_settled:
            raise PeerFailure(self.why_give_up() or f"It did not finish in {settings.seconds:g} s.")

    async def _body(self, peer: str, answer: PeerAnswer, quoted: str) -> list[str]:
        token, pieces = token_of(peer_named(self.context, peer), self.context.env), answer.pieces()
        text = "".join(each for each in (*pieces, "\n", quoted) if isinstance(each, str))
        # Values are masked before the cut, which could go through one.
        text = await self.keys.result(await asyncio.to_thread(wording.readable, text.strip(), token))
        text = await asyncio.to_thread(self.keys.known.masks.for_log.text, text)
        files = list(dict.fromkeys(each for each in pieces if isinstance(each, PeerFile)))
        kept = [PeerFile("whole-answer.txt", text.encode())] if len(text) > MAX_SHOWN else []
        pictures: list[Attachment] = []
        paths = await asyncio.to_thread(lambda: list(self._store([*kept, *files[:MAX_FILES]], token, pictures)))
        for image in pictures:
            self.journal.record(Picture(call=self.call, image=image, caption=f"From peer {peer}", agent=self.agent))
        # The peer chose part of each name, so the paths stand inside the frame.
        shown = "\n".join([shortened(text, MAX_SHOWN), *(f"File: {path}" for path in paths)]).strip()
        notes = [
            "The middle of its text is left out here. The first file has all of it." if kept else "",
            "What its files hold is untrusted too." if paths else "",
            f"Of its {len(files)} files, the first {MAX_FILES} were kept." if len(files) > MAX_FILES else "",
            wording.framed(shown) if shown else "It sent no text." if answer.state == "completed" else "",
        ]
        return list(filter(None, notes))

    def _store(self, files: list[PeerFile], token: str, pictures: list[Attachment]) -> Iterator[Path]:
        """Blocks. They lie where the session can read and not write, apart from the files that the person attached."""
        folder = self.context.data.attachments(self.journal.state.id)
        for file in files:
            if attachments.kind_of_image(file.data):
                pictures.append(attachments.store_image(file.data, folder))
                yield folder / pictures[-1].id
            else:
                data = file.data.replace(token.encode(), wording.HIDDEN_TOKEN.encode()) if token else file.data
                name = wording.readable(file.name, token)[-200:] or "file"
                upload = FileUpload(name=name, data=base64.b64encode(data).decode())
                yield folder / "peers" / attachments.store_all((), [upload], folder / "peers").files[0].id


def _take_up(threads: PeerThreads, label: str | None) -> PeerAnswer:
    """Takes the task off the list at once, so that a parallel call does not reply to it too."""
    if label == NEW:
        threads.save("", ())
        return PeerAnswer()
    thread = threads.load()
    chosen = [each for each in thread.waiting if label in (None, label_of(each))]
    if len(chosen) > 1 or (label and not chosen):
        labels = ", ".join(map(label_of, thread.waiting))
        choices = f'Set `task` to one that waits for input ({labels}), or to "new".'
        raise InvalidInput(choices if labels else "No task of that peer waits for input. Leave `task` out.")
    if chosen:
        threads.save(thread.context, tuple(each for each in thread.waiting if each not in chosen))
    return PeerAnswer(thread.context, chosen[0] if chosen else "")
