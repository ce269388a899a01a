"""What keys do at a prompt, beyond prompt_toolkit's own."""

from collections.abc import Callable

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition, completion_is_selected
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from bridge.cli.menu import Menu


class CtrlC(Exception):
    """Ctrl-C at a prompt. KeyboardInterrupt would tear the event loop down."""


def menu_bindings(current: Callable[[], Menu | None]) -> KeyBindings:
    """The menu has the keys while the line is empty. Typed text always wins over a selection."""
    keys = KeyBindings()

    def menu() -> Menu | None:
        return None if get_app().current_buffer.text else current()

    has_card = Condition(lambda: current() is not None and not get_app().current_buffer.complete_state)

    # With text on the line these do nothing: an earlier message is no answer to a card.
    @keys.add("up", filter=has_card)
    @keys.add("c-p", filter=has_card)
    @keys.add("down", filter=has_card)
    @keys.add("c-n", filter=has_card)
    def _move(event: KeyPressEvent) -> None:
        if shown := menu():
            shown.move(-1 if event.key_sequence[0].key in ("up", "c-p") else 1)

    @keys.add(" ", filter=Condition(lambda: bool((shown := menu()) and shown.can_tick)))
    def _tick(event: KeyPressEvent) -> None:
        if shown := menu():
            shown.tick()

    @keys.add("enter", filter=Condition(lambda: menu() is not None))
    def _choose(event: KeyPressEvent) -> None:
        typed = shown.answer() if (shown := menu()) else ""
        event.current_buffer.insert_text(typed, fire_event=False)
        if not typed.endswith(" "):
            event.current_buffer.validate_and_handle()

    return keys


def message_bindings() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def _new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("enter", filter=completion_is_selected)
    def _take_completion(event: KeyPressEvent) -> None:
        """After a folder, or a command that has choices, the list goes on with those."""
        event.current_buffer.complete_state = None
        event.current_buffer.start_completion()

    @keys.add("backspace")
    def _delete(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        buffer.delete_before_cursor()
        if buffer.complete_while_typing():
            buffer.start_completion()

    return keys
