"""One text on its way to the model: what its inline commands print and its paths hold, each through the gate."""

import asyncio
import base64
import contextlib
import html
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.hub.gate.own_calls import CallRefused, OwnCalls
from bridge.hub.git.differences import printable
from bridge.hub.journal import attachments
from bridge.hub.library.variables import variables_of
from bridge.hub.mcp_servers.client import ServerFailed
from bridge.hub.mcp_servers.prompts import PromptMessage, PromptSource, ServerPrompt
from bridge.hub.prompts import excerpts, templates
from bridge.hub.prompts.mentions import Mention, mentions_in
from bridge.hub.settings.home import home_of
from bridge.model.calls import Mcp, Read
from bridge.model.errors import InvalidInput
from bridge.model.events import Attachment
from bridge.model.library import Entry
from bridge.model.messages import AttachedFile
from bridge.model.sessions import Session

_MAX_CHARACTERS = 300_000
_MAX_PATHS = 50
_FULL = f"A message can bring in at most {_MAX_CHARACTERS:,} characters."
_NOT_QUOTED = "An argument has special characters, and stands where they cannot be quoted."


@dataclass
class Expansion:
    calls: OwnCalls
    session: Session
    agent: str | None = None
    image_room: int = attachments.MAX_IMAGES
    images: list[Attachment] = field(init=False, default_factory=list)
    notes: list[str] = field(init=False, default_factory=list)
    """For the person. The model finds each where the part would have been."""
    blocks: list[str] = field(init=False, default_factory=list)
    """These follow the text."""
    _room: int = field(init=False, default=_MAX_CHARACTERS)
    _brought: set[tuple[str, int, int | None]] = field(init=False, default_factory=set)

    @property
    def _attachments(self) -> Path:
        return self.calls.context.data.attachments(self.session.id)

    async def entry(self, entry: Entry, arguments: str) -> str:
        filled = await asyncio.to_thread(templates.fill, entry, arguments, self.session.id)
        self.notes += (f"/{entry.name} was not given {name}=…, so ${name} stays as it is." for name in filled.missing)
        parts = [each if isinstance(each, str) else await self._output_of(each) for each in filled.parts]
        await self.mentions(filled.mentioning, [str(entry.folder)] if entry.folder else [])
        opening = f"This is the skill {entry.name}. Its files are in {entry.folder}.\n\n" if entry.folder else ""
        return await self._masked(opening + "".join(parts).strip())

    async def prompt(self, source: PromptSource, prompt: ServerPrompt, arguments: str) -> str:
        """Raises `CallRefused`, `ServerFailed` or `InvalidInput`. Nothing in what the server gives is expanded."""
        values = prompt.values(templates.words_of(arguments))
        action = Mcp(source.name, "get_prompt", values, {"readOnlyHint": True})
        async with self.calls.allowed(action, values, self.agent, f"/{source.command(prompt)}") as outcome:
            try:
                parts = [await self._part(each) for each in await source.fill(prompt, values)]
            except ServerFailed as why:
                outcome.output = str(why)
                raise
            text = await self._masked("\n\n".join(filter(None, parts)))
            if len(text) > self._room:
                text = f"{text[: self._room]}\n{self._note(f'The prompt is cut. {_FULL}')}"
            self._room -= len(text)
            outcome.ok, outcome.output = True, text
        return f"{text}\n\nARGUMENTS: {arguments}" if arguments and not values else text

    async def _part(self, message: PromptMessage) -> str:
        content = message.content
        if content.type == "image" and len(self.images) < self.image_room:
            with contextlib.suppress(ValueError, InvalidInput):
                image = base64.b64decode(content.data)
                self.images.append(await asyncio.to_thread(attachments.store_image, image, self._attachments))
                return ""
        if (held := content.resource.text) is not None:
            return f'<resource uri="{html.escape(content.resource.uri)}">\n{held}\n</resource>'
        if content.type not in ("text", "resource_link"):
            return self._note(f"A part of the prompt ({content.type}) was left out.")
        text = content.text or content.uri
        return f"<assistant>\n{text}\n</assistant>" if message.role == "assistant" else text

    async def mentions(self, text: str, more_folders: Sequence[str] = ()) -> None:
        if "@" not in text:
            return
        # Most texts with an `@` name no file, and need not wait for the session's places.
        folders, home = (os.path.realpath(self.session.cwd), *more_folders), str(home_of(self.calls.context.env))
        found = await asyncio.to_thread(mentions_in, text, folders, home)
        for mention in found[:_MAX_PATHS]:
            await self._bring_in(mention)
        if rest := found[_MAX_PATHS:]:
            self.blocks.append(
                self._note(f"The paths from @{rest[0].label} on were left out: {_MAX_PATHS} is the most.")
            )

    async def files(self, files: Iterable[AttachedFile]) -> None:
        for file in files:
            path = str(self._attachments / file.id)
            self.blocks.append(f"The user attached {file.name} ({file.size:,} bytes). It is at {path}")
            if file.size <= self._room and await asyncio.to_thread(excerpts.is_short_text, os.path.realpath(path)):
                await self._bring_in(Mention(path, file.name), f"{file.name} (attached)")

    async def _output_of(self, command: templates.InlineCommand) -> str:
        name = f"`{command.line if len(command.line) <= 200 else command.line[:200] + '…'}`"
        if not command.quoted or self._room <= 0:
            return self._note(f"{name} was not run. {_FULL if command.quoted else _NOT_QUOTED}")
        variables = await asyncio.to_thread(variables_of, self.calls.context, self.session)
        try:
            ran = await self.calls.run(command.line, variables, self.agent)
        except CallRefused as refusal:
            return self._note(f"{name} was not run. {refusal}")
        self._room -= len(ran.output)
        return "\n".join(filter(None, (ran.output, ran.failure and self._note(f"{name} failed. {ran.failure}"))))

    async def _bring_in(self, mention: Mention, title: str = "") -> None:
        if (key := (mention.path, mention.first, mention.last)) in self._brought:
            return
        self._brought.add(key)
        try:
            if self._room <= 0:
                raise CallRefused(_FULL)
            self.blocks.append(await self._read(mention, title))
        except (CallRefused, excerpts.Unreadable) as why:
            self.blocks.append(self._note(f"@{mention.label} was left out. {why}"))

    async def _read(self, mention: Mention, title: str) -> str:
        real = os.path.realpath(mention.path)
        action = Read(tuple(dict.fromkeys((mention.path, real))), first_lines=self._first_lines(mention))
        async with self.calls.allowed(action, {"path": printable(mention.path)}, self.agent, title) as outcome:
            try:
                excerpt = await asyncio.to_thread(excerpts.excerpt_of, mention, real)
                if excerpt.image and len(self.images) >= self.image_room:
                    raise excerpts.Unreadable("It is an image, and this message has no room for one.")
            except excerpts.Unreadable as why:
                outcome.output = str(why)
                raise
            if excerpt.image:
                self.images.append(await asyncio.to_thread(attachments.store_image, excerpt.image, self._attachments))
                outcome.ok, outcome.output = True, f"The image {mention.written} comes with this message."
                return outcome.output
            text, whole = excerpt.shown(await self._masked(excerpt.text), self._room)
            outcome.ok, outcome.output = True, text
        self._room -= len(text)
        return self._block(mention, "folder" if excerpt.of_folder else "file", text, whole)

    def _first_lines(self, mention: Mention) -> int | None:
        """What the guards may take the model to have seen. A file that may be cut counts as seen in part."""
        try:
            fits = os.path.getsize(mention.path) <= min(self._room, excerpts.MAX_CHARACTERS)
        except OSError:
            fits = False
        return mention.last if fits and mention.first == 1 else 0

    def _block(self, mention: Mention, tag: str, text: str, whole: bool) -> str:
        text = text.removesuffix("\n")
        last = mention.first + text.count("\n")
        in_part = tag == "file" and not (whole and mention.label == mention.written)
        lines = f' lines="{mention.first}-{last}"' if in_part else ""
        block = f'<{tag} path="{html.escape(mention.written)}"{lines}>\n{text}\n</{tag}>'
        return block if whole else f"{block}\n{self._note(f'@{mention.label} is too long, and is cut at line {last}.')}"

    async def _masked(self, text: str) -> str:
        return str(await self.calls.gate.keys.result(text))

    def _note(self, sentence: str) -> str:
        self.notes.append(sentence)
        return f"[bridge: {sentence}]"
