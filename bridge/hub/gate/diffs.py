"""An edit as a unified diff, the same whichever host's tool makes it."""

import difflib
import os
from pathlib import Path

from bridge.model.calls import Edit, FileChange

_LARGEST_FILE = 4 << 20
_CONTEXT = 3
_MAX_COMPARED_LINES = 4000


def render_diff(edit: Edit, workspace: str) -> str:
    """Reads the files as they are now, so call it before the edit. Blocks."""
    return "".join(_file_diff(change, workspace) for change in edit.changes)


def _file_diff(change: FileChange, workspace: str) -> str:
    def label(side: str, path: str) -> str:
        return f"{side}/{path.removeprefix(workspace + os.sep).lstrip('/')}"

    path = Path(workspace, change.path)
    exists = os.path.lexists(path)
    header = (
        f"--- {label('a', change.path) if exists else '/dev/null'}\n"
        f"+++ {'/dev/null' if change.delete else label('b', change.move_to or change.path)}\n"
    )
    if change.hunks is not None:
        return header + change.hunks
    before = _text(path) if exists else ""
    if change.delete or change.content is not None:
        lost = "" if before is not None else "\\ The file's present contents cannot be shown\n"
        return header + unified_hunks(before or "", change.content or "") + lost
    after = _replaced(before, change)
    if before is None or after is None:
        # Hosts match loosely, so an edit can land although its old text is not there to the letter.
        return header + "".join(unified_hunks(f"{each.old}\n", f"{each.new}\n") for each in change.replacements)
    return header + unified_hunks(before, after)


def _text(path: Path) -> str | None:
    try:
        return path.read_bytes().decode() if path.is_file() and path.stat().st_size <= _LARGEST_FILE else None
    except (OSError, ValueError):
        return None


def _replaced(text: str | None, change: FileChange) -> str | None:
    for each in change.replacements:
        if text is None or each.old not in text:
            return None
        text = text.replace(each.old, each.new, -1 if each.everywhere else 1) if each.old else each.new
    return text


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([f"{last}\n\\ No newline at end of file\n"] if last else [])


def unified_hunks(before: str, after: str) -> str:
    old, new = _lines(before), _lines(after)
    # difflib is quadratic, so it gets only the part between the common start and the common end.
    head = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    tail = 0
    while tail < min(len(old), len(new)) - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    head, tail = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) + len(new) > _MAX_COMPARED_LINES:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = [[*group] for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)]
    out = []
    for group in groups:
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        out.append(
            f"@@ -{_span(head + old_start, old_end - old_start)} +{_span(head + new_start, new_end - new_start)} @@\n"
        )
        for tag, i1, i2, j1, j2 in group:
            if tag == "equal":
                out += [f" {line}" for line in old[i1:i2]]
            else:
                out += [*(f"-{line}" for line in old[i1:i2]), *(f"+{line}" for line in new[j1:j2])]
    return "".join(out)


def _span(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"
