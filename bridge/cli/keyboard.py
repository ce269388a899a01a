"""The prompt at the bottom of the terminal. It takes messages, or the answer to the oldest open card."""

import asyncio
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import merge_key_bindings
from prompt_toolkit.patch_stdout import StdoutProxy

from bridge.cli.bindings import CtrlC, menu_bindings, message_bindings
from bridge.cli.card_dialog import CardDialog
from bridge.cli.client import Client, HubGone, Json
from bridge.cli.completion import OWN_COMMANDS, HubCompleter, can_complete
from bridge.cli.composer import Composer, is_builtin, may_suggest
from bridge.cli.live_output import OutputPane
from bridge.cli.menu import Menu
from bridge.cli.recall import MessageHistory
from bridge.cli.terminal import Terminal
from bridge.cli.undo import Proposal, last_rewind, message_named, propose
from bridge.model.errors import BridgeError, InvalidInput

_KEYS = """\
Keys:
  Tab         complete a /command or an @path
  ↑ ↓         earlier messages, or the answers of a card
  Ctrl-R      search earlier messages
  Alt-Enter   a new line"""
_STARTLED_SECONDS = 1


class _AbovePrompt:
    """Prints whole lines above the prompt. The line still being written is drawn as part of the prompt."""

    def __init__(self, proxy: StdoutProxy, prompt: PromptSession[str]) -> None:
        self._proxy = proxy
        self._prompt = prompt
        self.unfinished = ""

    def write(self, text: str) -> None:
        whole, newline, self.unfinished = (self.unfinished + text).rpartition("\n")
        if newline:
            self._proxy.write(whole + newline)

    def flush(self) -> None:
        self._prompt.app.invalidate()

    def isatty(self) -> bool:
        return True


@contextlib.contextmanager
def keyboard_for(client: Client, session: Json, history: MessageHistory, files: list[Path]) -> Iterator["Keyboard"]:
    with StdoutProxy(sleep_between_writes=0.02, raw=True) as proxy:
        yield Keyboard(client, session, history, files, proxy)


class Keyboard:
    def __init__(
        self, client: Client, session: Json, history: MessageHistory, files: list[Path], proxy: StdoutProxy
    ) -> None:
        self._client = client
        self._session: str = session["id"]
        self._mode: str = session["mode"]
        self._working = False
        self._history = history
        self._prompt: PromptSession[str] = PromptSession(
            self._message,
            history=history,
            completer=HubCompleter(client, session),
            # Room for the list is kept free whenever this holds.
            complete_while_typing=Condition(
                lambda: not self._shown and can_complete(self._prompt.default_buffer.document.text_before_cursor)
            ),
            key_bindings=merge_key_bindings([message_bindings(), menu_bindings(self._menu)]),
            erase_when_done=True,
            interrupt_exception=CtrlC,
        )
        self.pressed = asyncio.Event()
        """Each key sets it."""
        self._prompt.app.key_processor.before_key_press += lambda _: self.pressed.set()
        self._output = _AbovePrompt(proxy, self._prompt)
        self.terminal = Terminal(cast(TextIO, self._output))
        self._composer = Composer(client, session, self.terminal, files)
        self._pane = OutputPane()
        self._cards: dict[str, CardDialog] = {}
        self._shown: CardDialog | None = None
        self._set_aside = Document()
        self._rewind: Proposal | None = None
        """It has been shown, and waits for a yes."""
        self.next_session: str | None = None
        """The one that `/new` or `/fork` began."""

    def _menu(self) -> Menu | None:
        return self._shown.menu if self._shown else None

    def note(self, event: Json) -> None:
        self._pane.note(event)
        match event["type"]:
            case "mode.changed":
                self._mode = event["mode"]
            case "turn.started" | "turn.ended":
                self._working = event["type"] == "turn.started"
            case "card.opened" | "card.changed":
                self._cards[event["card"]] = CardDialog(event["details"], self.terminal)
            case "card.closed":
                self._cards.pop(event["card"], None)

    def refresh(self) -> None:
        """Shows the oldest open card, if it is not on show yet."""
        oldest = next(iter(self._cards.values()), None)
        if oldest is not self._shown:
            # What was typed for one purpose must not answer another.
            buffer = self._prompt.default_buffer
            was_typing = bool(buffer.text)
            restated = oldest and self._shown and oldest.id == self._shown.id
            if self._shown is None:
                self._set_aside = buffer.document
            elif buffer.text.strip() and not restated:
                self.terminal.line("The card closed before you answered. Your text is kept as a message.", fg="yellow")
                self._set_aside = Document("\n".join(filter(None, (self._set_aside.text, buffer.text))))
            # A reason for refusing still holds when its card changes, but a yes does not.
            if not (restated and buffer.text.lstrip().lower().startswith("n")):
                buffer.document = Document() if oldest else self._set_aside
            if self._shown and oldest:
                # Keys that came while the last answer was on its way were pressed before this card could be seen.
                self._prompt.input.read_keys()
                clear_typeahead(self._prompt.input)
            self._shown = oldest
            if oldest and self._rewind:
                self._rewind = None  # A yes that is meant for the card must not rewind.
                self.terminal.line("A card has opened, so nothing was rewound.", fg="yellow")
            if oldest:
                oldest.show()
                if was_typing and oldest.menu:  # The next arrow and Enter may be meant for a completion.
                    oldest.menu.ignore_keys(_STARTLED_SECONDS)
            else:
                self._set_aside = Document()
        self._prompt.app.invalidate()

    def _message(self) -> StyleAndTextTuples:
        unfinished = re.sub(r"\x1b\[[\d;]*m", "", self._output.unfinished)
        question = "Rewind? y/n" if self._rewind else self._shown and self._shown.label
        menu, files = self._menu(), len(self._composer.files)
        return [
            ("", f"{unfinished}\n" if unfinished else ""),
            *(menu.lines() if menu else self._pane.lines()),
            ("ansibrightblack", "working " if self._working and not self._shown else ""),
            ("bold ansiblue", f"{self._client.machine} " if self._client.machine else ""),
            ("bold ansimagenta", f"[{self._mode.upper()}] "),
            ("ansicyan", f"+{files} file{'s' * (files > 1)} " if files and not question else ""),
            ("bold ansiyellow", f"{question} " if question else ""),
            ("bold", "> "),
        ]

    async def listen(self) -> None:
        """Returns when the person leaves, or goes on in `next_session`."""
        typed: str | None
        while self.next_session is None:
            try:
                kept = self._prompt.default_buffer.document
                typed = await self._prompt.prompt_async(default=kept, handle_sigint=False)
                if not (self._shown or self._rewind):
                    self._history.add(typed)
            except CtrlC:
                if self._working and not (self._shown or self._rewind):
                    await self._act_on("/stop")  # The draft stays, since it may be the correction.
                    continue
                typed = "n" if self._rewind else "/stop" if self._working or self._cards else None
            except EOFError:
                return
            self._prompt.default_buffer.reset()
            if typed is None:
                self.terminal.line("Ctrl-D leaves.", dim=True)
            elif typed.strip() in ("/quit", "/exit"):
                return
            else:
                await self._act_on(typed)

    async def _act_on(self, typed: str) -> None:
        command, _, rest = typed.strip().partition(" ")
        try:
            if self._rewind:
                await self._answer_rewind(self._rewind, typed)
            elif command.lower() in ("/undo", "/redo"):
                await self._propose_rewind(command.lower() == "/redo", rest.split())
            elif command.lower() == "/fork":
                await self._fork(rest.split())
            elif command == "/stop":
                await self._client.call("POST", f"sessions/{self._session}/stop")
            elif command == "/steer":
                await self._composer.send(rest, steer=True)
            elif command == "/attach":
                self._composer.attach(rest.strip())
            elif command == "/detach":
                self._composer.detach()
            elif self._shown and not is_builtin(typed):
                await self._answer(self._shown, typed)
            elif command or self._composer.files:
                self.next_session = await self._composer.send(typed)
                if typed.strip().lower() == "/help":
                    self._show_keys()
        except HubGone:
            raise
        except BridgeError as error:
            self.terminal.line(f"  {error}", fg="red")
            if rest and self._history.get_strings()[-1:] == [typed]:
                self.terminal.line("  ↑ brings your text back.", dim=True)

    def _show_keys(self) -> None:
        own = (f"  {f'/{name} {hint}':<20}{about}" for name, (hint, about) in OWN_COMMANDS.items())
        self.terminal.line("\n".join(("In the terminal:", *own, _KEYS)), dim=True)

    async def _answer(self, dialog: CardDialog, typed: str) -> None:
        answer = dialog.read(typed)
        if answer is not None:
            self.terminal.line(f"  > {typed.strip()}", bold=True)
            await self._client.call("POST", f"cards/{dialog.id}", answer)

    async def _fork(self, words: list[str]) -> None:
        if len(words) > 1:
            raise InvalidInput("Type `/fork [N]`. `bridge fork` also takes a host, a worktree and a first message.")
        request = {"message": await message_named(self._client, self._session, words[0])} if words else {}
        forked = await self._client.call("POST", f"sessions/{self._session}/fork", request)
        self.next_session = forked["id"]

    async def _propose_rewind(self, redo: bool, words: list[str]) -> None:
        only = [each for each in words if each in ("files", "conversation")]
        named = [each for each in words if each not in only]
        if len(only) > 1 or len(named) > 1 or (redo and words):
            raise InvalidInput("Type `/undo [N] [files|conversation]`, or `/redo`.")
        request: Json = {part: part in only for part in ("files", "conversation")} if only else {}
        if redo:
            request = await last_rewind(self._client, self._session)
        if named:
            request["message"] = await message_named(self._client, self._session, named[0])
        self._rewind = await propose(self._client, self._session, request, redo, self.terminal)

    async def _answer_rewind(self, proposal: Proposal, typed: str) -> None:
        """Leaves at the prompt what the person may want to send: the message that went, or a text that is no answer."""
        self._rewind, answer = None, typed.strip().lower()
        if answer in ("y", "yes"):
            await proposal.carry_out()
            typed = proposal.preview["text"] if proposal.preview["messages"] else ""
            typed = typed if may_suggest(self._client, typed) else ""
        else:
            self.terminal.line("Nothing was changed.", dim=True)
            typed = "" if answer in ("n", "no") else typed
        self._prompt.default_buffer.document = Document(typed)
