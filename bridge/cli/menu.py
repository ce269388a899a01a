"""A card's answers, to be chosen with the arrow keys.

Nothing is selected at first, so an Enter that was meant for something else approves nothing.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from bridge.cli.terminal import harmless, one_line

MAX_ROWS = 10


class MenuItem(NamedTuple):
    label: str
    typed: str
    """What a person would type for the same answer. If it ends in a space, more must be typed after it."""
    tickable: bool = False


class Menu:
    def __init__(self, items: Sequence[MenuItem]) -> None:
        self._items = items
        self._ticked: set[int] = set()
        self._deaf_until = 0.0
        self.selected: int | None = None

    def ignore_keys(self, seconds: float) -> None:
        self._deaf_until = time.monotonic() + seconds

    def move(self, step: int) -> None:
        if time.monotonic() >= self._deaf_until:
            start = min(step, 0) if self.selected is None else self.selected + step
            self.selected = start % len(self._items)

    @property
    def can_tick(self) -> bool:
        return self.selected is not None and self._items[self.selected].tickable

    def tick(self) -> None:
        if self.selected is not None:
            self._ticked ^= {self.selected}

    def answer(self) -> str:
        """As it would be typed. Empty if nothing is selected."""
        if self._ticked and (self.can_tick or self.selected is None):
            return ", ".join(self._items[position].typed for position in sorted(self._ticked))
        return "" if self.selected is None else self._items[self.selected].typed

    def lines(self) -> list[tuple[str, str]]:
        """Each with its style, for prompt_toolkit."""
        first = max(min((self.selected or 0) - MAX_ROWS // 2, len(self._items) - MAX_ROWS), 0)
        lines = []
        for position, item in list(enumerate(self._items))[first : first + MAX_ROWS]:
            box = ("[x] " if position in self._ticked else "[ ] ") if item.tickable else ""
            style, pointer = ("bold ansicyan", "→") if position == self.selected else ("", " ")
            lines.append((style, f"  {pointer} {box}{harmless(one_line(item.label, 400))}\n"))
        more = f" of {len(self._items)}" if len(self._items) > MAX_ROWS else ""
        ticking = " · Space: tick" if any(item.tickable for item in self._items) else ""
        return [*lines, ("ansibrightblack", f"    ↑↓: choose one{more}{ticking} · Enter: answer\n")]
