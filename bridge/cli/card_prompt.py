"""The prompt at which one card is answered. It is on standard error, which leaves the output to the agent's answer."""

import contextlib
import signal
import sys
import termios
from collections.abc import Awaitable, Callable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output

from bridge.cli.bindings import CtrlC, menu_bindings
from bridge.cli.card_dialog import CardDialog


@contextlib.contextmanager
def card_prompt(dialog: CardDialog) -> Iterator[Callable[[], Awaitable[str | None]]]:
    """Gives a function that reads a line, or None at the end of input."""

    def message() -> StyleAndTextTuples:
        return [*(dialog.menu.lines() if dialog.menu else ()), ("bold", f"{dialog.label} > ")]

    async def next_line() -> str | None:
        while True:
            try:
                return await prompt.prompt_async(handle_sigint=False)
            except CtrlC:
                signal.raise_signal(signal.SIGINT)  # The terminal sends none while a prompt has it.
            except EOFError:
                return None

    with create_app_session(output=create_output(sys.stderr)):
        keys = menu_bindings(lambda: dialog.menu)
        prompt = PromptSession[str](message, key_bindings=keys, erase_when_done=True, interrupt_exception=CtrlC)
        # What was typed before a card was shown is no answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        clear_typeahead(prompt.input)
        yield next_line
