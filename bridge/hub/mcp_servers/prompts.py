"""The prompts of the MCP servers that a session gets, which are commands on every host."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import TypeVar

import anyio
from pydantic import BaseModel, ValidationError

from bridge.hub.mcp_servers.client import Footing, ServerFailed, visit
from bridge.model.errors import InvalidInput
from bridge.model.mcp_servers import LocalServer, RemoteServer
from bridge.model.tasks import Job, TaskScope, cancel_once

_MAX_PAGES = 20
_RETRY_SECONDS = 120

Shape = TypeVar("Shape", bound=BaseModel)


class PromptArgument(BaseModel):
    name: str
    required: bool | None = None


class ServerPrompt(BaseModel):
    name: str
    description: str | None = None
    arguments: list[PromptArgument] | None = None

    @property
    def hint(self) -> str:
        return " ".join(each.name if each.required else f"[{each.name}]" for each in self.arguments or ())

    def values(self, words: Sequence[str]) -> dict[str, str]:
        """By `name=value`, and then by position. The last gets all the words that remain."""
        names, pairs = [each.name for each in self.arguments or ()], [word.partition("=") for word in words]
        values = {name: value for name, equals, value in pairs if equals and name in names}
        rest = ["".join(pair) for pair in pairs if not (pair[1] and pair[0] in names)]
        if rest and (free := [name for name in names if name not in values]):
            last = min(len(free), len(rest)) - 1
            values |= zip(free, [*rest[:last], " ".join(rest[last:])], strict=False)
        if missing := [each.name for each in self.arguments or () if each.required and each.name not in values]:
            raise InvalidInput(f"`text`: The prompt {self.name} needs {' and '.join(missing)}. It takes: {self.hint}")
        return values


class _Page(BaseModel):
    prompts: list[ServerPrompt]
    nextCursor: str | None = None


class PromptResource(BaseModel):
    uri: str = ""
    text: str | None = None


class PromptContent(BaseModel):
    type: str
    text: str = ""
    data: str = ""
    uri: str = ""
    resource: PromptResource = PromptResource()


class PromptMessage(BaseModel):
    role: str = "user"
    content: PromptContent


class _Filled(BaseModel):
    messages: list[PromptMessage]


@dataclass(frozen=True, slots=True)
class PromptSource:
    name: str
    host: str
    transport: LocalServer | RemoteServer
    footing: Footing

    def command(self, prompt: ServerPrompt) -> str:
        return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", "-", f"{self.name}:{prompt.name}")

    def wanted_by(self, typed: str) -> str | None:
        """The part of `server:prompt`, or of `mcp__server__prompt`, that names one of its prompts."""
        server, name = _plain(self.name), _plain(typed)
        if name.startswith(f"mcp__{server}__"):
            return name.removeprefix(f"mcp__{server}__")
        return name[len(server) + 1 :] if name.startswith(server) and typed[len(server) :][:1] == ":" else None

    async def prompts(self) -> list[ServerPrompt]:
        found: list[ServerPrompt] = []
        async with visit(self.transport, self.footing) as server:
            cursor = None
            for _ in range(_MAX_PAGES if "prompts" in server.capabilities else 0):
                page = _read(_Page, await server.ask("prompts/list", {"cursor": cursor} if cursor else {}))
                found += page.prompts
                if not (cursor := page.nextCursor):
                    break
        return found

    async def fill(self, prompt: ServerPrompt, values: Mapping[str, str]) -> list[PromptMessage]:
        async with visit(self.transport, self.footing) as server:
            return _read(_Filled, await server.ask("prompts/get", {"name": prompt.name, "arguments": values})).messages


Found = tuple[PromptSource, ServerPrompt]


@dataclass
class PromptLists:
    """What each server has listed. It is asked until it has answered, and again for a name that it did not list."""

    _tasks: TaskScope = field(default_factory=TaskScope)
    _lists: dict[str, list[ServerPrompt]] = field(default_factory=dict)
    _asked: dict[str, Job] = field(default_factory=dict)
    _failed: dict[str, float] = field(default_factory=dict)

    async def known(self, sources: Sequence[PromptSource], wait: float | None) -> list[Found]:
        """A server that takes longer than `wait` seconds to start is in a later answer. With None, none is started."""
        for identity in [each for each, when in self._failed.items() if time.monotonic() - when >= _RETRY_SECONDS]:
            del self._failed[identity], self._asked[identity]
        new = [each for each in sources if wait is not None and _identity(each) not in self._asked]
        self._asked |= {_identity(each): self._tasks.spawn(cancel_once(self._ask_quietly(each))) for each in new}
        with anyio.move_on_after(wait or 0):
            for job in list(filter(None, (self._asked.get(_identity(each)) for each in sources))):
                await job.wait()
        return [(each, prompt) for each in sources for prompt in self._lists.get(_identity(each), ())]

    async def find(self, sources: Sequence[PromptSource], typed: str) -> Found | None:
        """Raises `ServerFailed`."""
        for source in sources:
            if (wanted := source.wanted_by(typed)) is None:
                continue
            if not any(self._named(source, wanted)):
                self._lists[_identity(source)] = await source.prompts()
            if prompt := next(self._named(source, wanted), None):
                return source, prompt
        return None

    async def forget(self) -> None:
        """Also ends the servers that are being asked."""
        tasks, self._tasks, self._lists, self._asked, self._failed = self._tasks, TaskScope(), {}, {}, {}
        await tasks.close()

    def _named(self, source: PromptSource, wanted: str) -> Iterator[ServerPrompt]:
        return (each for each in self._lists.get(_identity(source), ()) if _plain(each.name) == wanted)

    async def _ask_quietly(self, source: PromptSource) -> None:
        try:
            self._lists[_identity(source)] = await source.prompts()
        except ServerFailed:  # Its host reports a server that does not start.
            if _identity(source) in self._asked:
                self._failed[_identity(source)] = time.monotonic()


def _identity(source: PromptSource) -> str:
    return repr((astuple(source.transport), source.footing.folder))


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name).lower()


def _read(shape: type[Shape], answer: object) -> Shape:
    try:
        return shape.model_validate(answer)
    except ValidationError:
        raise ServerFailed("Its answer does not follow MCP.") from None
