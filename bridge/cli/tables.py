"""Plain columns, which people can read and scripts can cut."""

import shutil
import sys
from collections.abc import Sequence

from bridge.cli.terminal import Terminal, one_line

_LEAST_ROOM = 20


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], dispensable: Sequence[str] = ()) -> None:
    """On a terminal, the last column is cut to fit, and the `dispensable` ones go, in that order, to make room."""
    terminal = Terminal(sys.stdout)
    # A line break in a cell could pass for another row.
    rows = [[*(cell.replace("\n", "\\n") for cell in row[:-1]), row[-1]] for row in rows]
    widths = [max(len(row[column]) for row in (header, *rows)) for column in range(len(header) - 1)]
    room = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths) if sys.stdout.isatty() else 1000
    shown = dict(enumerate(widths))
    for name in dispensable:
        if room < _LEAST_ROOM:
            room += shown.pop(header.index(name)) + 2
    for row in (header, *rows):
        cells = [row[column].ljust(width) for column, width in shown.items()]
        terminal.line("  ".join([*cells, one_line(row[-1], max(room, _LEAST_ROOM))]).rstrip(), bold=row is header)
