"""A session's files as a person sees them: with the values of keys masked, as in its changes."""

import asyncio
import base64
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from bridge.hub.changes.showing import keys_of
from bridge.hub.checkouts import browsing_text
from bridge.hub.checkouts.browsing import Browsed
from bridge.hub.checkouts.browsing_text import MAX_TEXT_BYTES, image_type, in_utf_8, is_text, readable
from bridge.hub.keys.known import KnownKeys
from bridge.hub.keys.markers import MARKER
from bridge.hub.prompts.completion import PathCompleter
from bridge.hub.session.registry import SessionRegistry
from bridge.model.browsing import FileView, FolderView, FoundFile, FoundFiles, TextHits, TextQuery
from bridge.model.errors import InvalidInput, NotFound
from bridge.model.messages import PathMatches
from bridge.model.places import is_within
from bridge.model.sessions import Session

MAX_IMAGE_BYTES = 10 << 20
_MARGIN_BYTES = 64 << 10
"""So much is masked beyond the place at which a text is cut, since a key may lie across it."""


class FileBrowser:
    def __init__(self, registry: SessionRegistry, names: PathCompleter) -> None:
        self._registry = registry
        self._names = names
        self._searches: dict[str, threading.Event] = {}
        self._searching = asyncio.Semaphore(2)

    async def folder(self, session: str, path: str) -> FolderView:
        _, browsed = await self._browsed(session)
        return await asyncio.to_thread(browsed.listing, path)

    async def file(self, session: str, path: str) -> FileView:
        return await asyncio.to_thread((await self._reader(session)).view, path)

    async def by_name(self, session: str, typed: str) -> PathMatches:
        _, browsed = await self._browsed(session)
        typed = browsed.shown(typed) if typed.startswith(("/", "~/", "../")) else typed
        found = await self._names.complete(browsed.places.workspace, typed)
        files = await asyncio.to_thread(lambda: [each for each in found.paths if browsed.is_file(each.path)])
        return PathMatches(paths=files, more=found.more)

    async def by_content(self, session: str, query: TextQuery) -> TextHits:
        """A session's next search ends this one, as when the person types on."""
        if earlier := self._searches.get(session):
            earlier.set()
        ended = self._searches[session] = threading.Event()
        try:
            reader = await self._reader(session)
            browsed, top = reader.browsed, reader.browsed.places.workspace
            real = await asyncio.to_thread(browsed.real, query.path)
            if not (is_within(real, top) and os.path.exists(real)):
                raise InvalidInput(f"`path`: There is no {query.path} in {top}.")
            start = browsed.shown(real)
            # A folder that is asked for by name is searched even if git ignores it.
            below, listed = ([""], True) if os.path.isfile(real) else await self._names.files_in(real)
            paths = (os.path.join(start, each).rstrip("/") for each in below) if start else below
            async with self._searching:
                found = await asyncio.to_thread(
                    browsing_text.search, browsed, paths, query, reader.text, lambda: not ended.is_set()
                )
            return found.model_copy(update={"complete": found.complete and listed})
        finally:
            ended.set()
            if self._searches.get(session) is ended:
                del self._searches[session]

    async def locate(self, session: str, named: Sequence[str]) -> FoundFiles:
        """Answers often give only the end of a path, which counts if just one file has it."""
        _, browsed = await self._browsed(session)
        found = await asyncio.to_thread(_as_named, browsed, named)
        if ends := [each for each in named if each not in found and not each.startswith(("/", "~/", "../"))]:
            paths, _ = await self._names.files_in(browsed.places.workspace)
            found |= await asyncio.to_thread(_by_ending, browsed, ends, paths)
        shown = {name: browsed.shown(path) for name, path in found.items()}
        return FoundFiles(files={name: FoundFile(path=it, absolute=browsed.named(it)) for name, it in shown.items()})

    async def _browsed(self, session: str) -> tuple[Session, Browsed]:
        state, context = self._registry.session(session), self._registry.context
        former, tree = None, state.worktree
        if _lives_on_in_its_origin(state):
            former = state.cwd
            inside = tree.origin + state.cwd.removeprefix(tree.path) if tree else state.project
            state = state.model_copy(update={"cwd": inside if os.path.isdir(inside) else state.project})
        elif not os.path.isdir(state.cwd):
            raise NotFound(f"The session's {'worktree' if tree else 'folder'} is gone: {state.cwd}.")
        return state, Browsed(await asyncio.to_thread(context.places_of, state), context.env, former)

    async def _reader(self, session: str) -> "_MaskingReader":
        state, browsed = await self._browsed(session)
        return _MaskingReader(state, browsed, await keys_of(self._registry, state, history=False))


@dataclass(frozen=True, slots=True)
class _MaskingReader:
    state: Session
    browsed: Browsed
    keys: KnownKeys

    def text(self, path: str) -> str:
        return self.view(path).text or ""

    def view(self, path: str) -> FileView:
        browsed = self.browsed
        data, size = browsed.read(path, MAX_TEXT_BYTES + _MARGIN_BYTES)
        view = FileView(path=browsed.shown(path), absolute=browsed.named(path), size=size, kind="binary")
        if not is_text(data):
            if (kind := image_type(data)) is None:
                return view
            if size > MAX_IMAGE_BYTES:
                return view.model_copy(update={"kind": "image", "cut": True})
            image = _address(kind, browsed.read(path, MAX_IMAGE_BYTES)[0])
            return view.model_copy(update={"kind": "image", "image": image})
        plain, cut = in_utf_8(data), size > len(data)
        masked = self._masked(browsed.real(path), plain)
        shown = masked[: -_MARGIN_BYTES // 4] if cut else masked
        text = readable((shown.rpartition(b"\n")[0] or shown) if cut else shown)
        if masked is not plain:
            # A value of several lines must not shift the numbers of those below it.
            behind = self.keys.markers.text_behind
            text = MARKER.sub(lambda marker: marker[0] + "\n" * (behind(marker[0]) or "").count("\n"), text)
        drawn = _address("image/svg+xml", text.encode()) if path.lower().endswith(".svg") and not cut else None
        return view.model_copy(
            update={"kind": "text", "text": text, "image": drawn, "cut": cut, "masked": masked is not plain}
        )

    def _masked(self, real: str, data: bytes) -> bytes:
        """A key file can lie where no search for them looks, and a private key can stand in any file."""
        places, state = self.browsed.places, self.state
        if b"PRIVATE KEY" in data:
            self.keys.update(places, state.released, [state.project], named=[real], output=data)
        else:
            self.keys.look_at([real], places, state.released)
        return self.keys.masks.for_log.apply(data)


def _lives_on_in_its_origin(state: Session) -> bool:
    """Its work was merged, or it only read a copy that is gone, as a reviewer does. Discarded work is nowhere."""
    tree, worker = state.worktree, state.worker
    if tree and (tree.state == "merged" or tree.pruned):
        return True
    only_read = worker and worker.result and not (worker.result.files_changed or worker.isolated)
    return bool(only_read) and not os.path.isdir(state.cwd)


def _address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _as_named(browsed: Browsed, named: Sequence[str]) -> dict[str, str]:
    starts = ("", *filter(None, [browsed.places.repository]))
    tried = ((name, os.path.join(start, name)) for start in reversed(starts) for name in named)
    return {name: path for name, path in tried if browsed.is_file(path)}


def _by_ending(browsed: Browsed, ends: Sequence[str], paths: Sequence[str]) -> dict[str, str]:
    with_name: dict[str, list[str]] = {end.rpartition("/")[2]: [] for end in ends}
    for path in paths:
        if (name := path.rpartition("/")[2]) in with_name:
            with_name[name].append(path)
    found = {}
    for end in ends:
        matches = [each for each in with_name[end.rpartition("/")[2]] if each.endswith(f"/{end.removeprefix('./')}")]
        if len(matches) == 1 and browsed.is_file(matches[0]):
            found[end] = matches[0]
    return found
