"""`/undo` and `/redo` as messages. The panel and the terminal catch them first, to show a preview."""

from bridge.hub.git.differences import listed
from bridge.model.errors import InvalidInput
from bridge.model.events import Rewound
from bridge.model.rewinds import Rewind, UndoRewind


def rewind_in(name: str, arguments: str) -> Rewind | UndoRewind:
    match name, arguments.lower():
        case "undo", ("" | "files" | "conversation") as part:
            return Rewind(files=part != "conversation", conversation=part != "files")
        case "redo", "":
            return UndoRewind()
    raise InvalidInput("`text`: Type `/undo`, `/undo files`, `/undo conversation` or `/redo`.")


def outcome_of(rewind: Rewound) -> str:
    if rewind.undoes:
        what = "The rewind is undone."
    elif rewind.conversation or rewind.paths or rewind.git:
        what = "Rewound. /redo undoes that."
    else:
        what = "There was nothing to take back."
    files = [f"Files: {listed(rewind.paths)}."] if rewind.paths else []
    return "\n".join([what, *files, *rewind.git, *(f"Cannot be taken back: {each}" for each in rewind.irreversible)])
