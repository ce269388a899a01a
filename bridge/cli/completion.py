"""Completing commands, their arguments and `@` paths at the prompt. The hub does the searching."""

import re
import time
from collections.abc import AsyncGenerator, Iterable
from urllib.parse import quote

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from bridge.cli.client import Client, Json
from bridge.cli.composer import may_suggest
from bridge.cli.terminal import harmless, one_line
from bridge.model.choices import EFFORTS
from bridge.model.errors import BridgeError
from bridge.model.modes import Mode

OWN_COMMANDS = {
    "attach": ("[PATH...]", "Send files with the next message, or list them"),
    "detach": ("", "Take those files off again"),
    "steer": ("TEXT", "Add to the running turn"),
    "stop": ("", "End the turn, as Ctrl-C does"),
    "quit": ("", "Leave, as Ctrl-D does"),
}
"""Those that only a terminal needs, each with its arguments and what it does."""

_COMMAND = re.compile(r"\A/(?P<typed>[^\s/]*)\Z")
_ARGUMENT = re.compile(r"\A/(?P<command>mode|effort|model|agent|help) +(?P<typed>\S*)\Z", re.IGNORECASE)
_FILE = re.compile(r'\A/attach +(?:.* )??(?P<word>"(?P<quoted>[^"\n]*)"?|(?P<typed>[^\s"]*))\Z', re.IGNORECASE)
_MENTION = re.compile(r'(?<![^\s(\[])(?P<word>@(?:"(?P<quoted>[^"\n]*)(?:(?<=/)")?|(?P<typed>[^\s"]*)))\Z')
_FRESH_SECONDS = 5
_MAX_WORD = 1000


def can_complete(before: str) -> bool:
    return any(pattern.search(before[-_MAX_WORD:]) for pattern in (_COMMAND, _ARGUMENT, _FILE, _MENTION))


class HubCompleter(Completer):
    def __init__(self, client: Client, session: Json) -> None:
        self._client = client
        self._session = session
        self._lists: dict[str, tuple[float, Json]] = {}

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        """prompt_toolkit requires this one, and calls only the other."""
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        try:
            found = await self._find(document.text_before_cursor[-_MAX_WORD:])
        except BridgeError:  # Typing goes on without help, and sending says what is wrong.
            return
        for completion in found:
            if completion.text == "/attach " or may_suggest(self._client, completion.text):
                yield completion

    async def _find(self, before: str) -> list[Completion]:
        if found := _COMMAND.search(before):
            commands = await self._commands()
            return [
                _completion(f"/{name} ", before, f"/{name} {commands[name][0]}", commands[name][1])
                for name in _matching(commands, found["typed"])
            ]
        if found := _ARGUMENT.search(before):
            choices, typed = await self._choices(found["command"].lower()), found["typed"]
            return [_completion(f"{each} ", typed, each, choices[each]) for each in _matching(choices, typed)]
        if self._client.machine and before.lstrip().lower().startswith("/attach"):
            return []  # The hub there knows nothing of the files here.
        if found := _FILE.search(before) or _MENTION.search(before):
            typed = quote(found["quoted"] or found["typed"] or "", errors="replace")
            paths = (await self._client.call("GET", f"sessions/{self._session['id']}/paths?q={typed}"))["paths"]
            lead = 1 if found.re is _FILE else 0
            return [
                _completion(each["mention"][lead:] + " " * (not each["folder"]), found["word"], each["path"])
                for each in paths
            ]
        return []

    async def _commands(self) -> dict[str, tuple[str, str]]:
        listed = (await self._list(f"sessions/{self._session['id']}/commands"))["commands"]
        return {each["name"]: (each["argument_hint"], each["description"]) for each in listed} | OWN_COMMANDS

    async def _choices(self, command: str) -> dict[str, str]:
        """Each with a few words about it."""
        host = f"hosts/{self._session['host']}"
        match command:
            case "mode":
                return {mode.value: mode.summary for mode in Mode}
            case "effort":
                return dict.fromkeys(EFFORTS, "")
            case "model":
                return {each["id"]: each["name"] for each in (await self._list(f"{host}/models"))["models"]}
            case "agent":
                agents = (await self._list(f"{host}/agents?cwd={quote(self._session['cwd'])}"))["agents"]
                return {each["name"]: each["description"] for each in agents}
        return {name: about for name, (_, about) in (await self._commands()).items() if name not in OWN_COMMANDS}

    async def _list(self, path: str) -> Json:
        """One answer serves for all the keys of a word."""
        if path not in self._lists or time.monotonic() > self._lists[path][0]:
            answer = await self._client.call("GET", path)
            self._lists[path] = time.monotonic() + _FRESH_SECONDS, answer
        return self._lists[path][1]


def _matching(names: Iterable[str], typed: str) -> list[str]:
    """The name itself comes first, then those that start so, then those that have it further on."""
    wanted = typed.lower()
    found = (name for name in names if wanted in name.lower())
    return sorted(found, key=lambda name: (name.lower() != wanted, not name.lower().startswith(wanted)))


def _completion(text: str, replaced: str, label: str, about: str = "") -> Completion:
    return Completion(text, -len(replaced), harmless(one_line(label, 200)), harmless(one_line(about, 80)))
