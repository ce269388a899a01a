"""The guide's files in a project. They are the guide, so a clone has it and a branch can have its own. All blocks."""

import contextlib
import os
import stat
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.git import layout
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.settings.home import home_of
from bridge.hub.style.document import MAX_BYTES, as_json
from bridge.hub.style.exports import exports, is_same, is_untouched
from bridge.hub.style.tokens import Guide
from bridge.model import jsontext, textfiles
from bridge.model.errors import BridgeError, Conflict, InvalidInput, StorageError
from bridge.model.places import STYLE_FOLDER

SOURCE = f"{STYLE_FOLDER}/tokens.json"
HAND_WRITTEN = "DESIGN.md"
_MAX_FILE_BYTES = 8 * MAX_BYTES


def project_at(context: Context, folder: str) -> Path:
    """The nearest folder in its repository that has a guide, or else the repository's top."""
    start = Path(folder)
    top = layout.repository_root(start)
    if top is None or home_of(context.env).is_relative_to(top):
        return start
    around = (each for each in (start, *start.parents) if each.is_relative_to(top))
    names = STYLE_FOLDER, HAND_WRITTEN
    return next((each for each in around if any(os.path.lexists(each / name) for name in names)), top)


def _read(project: Path, name: str) -> bytes | None:
    """A repository can hold a link to anywhere, or a pipe that never ends."""
    path = project / name
    if os.path.realpath(path) != str(path):
        raise Conflict(f"{name} is a link, or lies behind one. bridge reads and writes only plain files there.")
    try:
        with open(path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise Conflict(f"{name} is not a plain file.")
            content = file.read(_MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Conflict(f"Cannot read {name}: {error.strerror}.") from None
    if len(content) > _MAX_FILE_BYTES:
        raise Conflict(f"{name} has more than {_MAX_FILE_BYTES >> 20} MiB.")
    return content


def read_guide(project: Path) -> Guide | None:
    """Raises Conflict if there is one that cannot be read."""
    if (content := _read(project, SOURCE)) is None:
        return None
    try:
        if not isinstance(written := jsontext.loads(textfiles.decode(content)), dict):
            raise InvalidInput("It must be a JSON object.")
        return Guide.of(written)
    except (ValueError, InvalidInput) as error:
        raise Conflict(f"{SOURCE} cannot be read: {str(error).rstrip('.')}. Mend that file, or delete it.") from None


def hand_written_file(project: Path) -> Path | None:
    """It may be a link to another of the project's pages."""
    real = Path(os.path.realpath(project / HAND_WRITTEN))
    return real if real.is_relative_to(project) and real.suffix == ".md" and os.path.isfile(real) else None


def read_hand_written(project: Path) -> str | None:
    file = hand_written_file(project)
    content = file and _read(project, str(file.relative_to(project)))
    return textfiles.decode(content or b"", "replace").replace("\r\n", "\n").strip() or None


def _own_content(project: Path, name: str) -> bytes | None:
    content = _read(project, name)
    if content is not None and not is_untouched(textfiles.decode(content, "replace")):
        raise Conflict(
            f"{name} was written or edited by hand, so bridge does not replace it. "
            "Move what you want to keep elsewhere, and delete the file."
        )
    return content


def notes_on(project: Path, guide: Guide) -> list[str]:
    notes, behind = [], []
    for name, text in exports(guide).items():
        try:
            content = _own_content(project, f"{STYLE_FOLDER}/{name}")
        except Conflict as error:
            notes.append(str(error))
        else:
            behind += [] if content and is_same(textfiles.decode(content, "replace"), text) else [name]
    return notes + [f"Behind tokens.json: {', '.join(behind)}. Saving, or `bridge style write`, mends that."] * bool(
        behind
    )


def is_ignored(context: Context, project: Path) -> bool:
    with contextlib.suppress(BridgeError):
        git = Git.of_user(project, without_programs_in(context.env, str(project)))
        return bool(git.ask("check-ignore", SOURCE))
    return False


def write_guide(project: Path, guide: Guide) -> None:
    """Writes all the files or none. tokens.json is last, so after a crash the guide is still the old one."""
    new = {f"{STYLE_FOLDER}/{name}": text for name, text in exports(guide).items()}
    old = {name: _own_content(project, name) for name in new} | {SOURCE: _read(project, SOURCE)}
    new[SOURCE], written = as_json(guide.document), []
    try:
        for folder in ((project / STYLE_FOLDER).parent, project / STYLE_FOLDER):
            folder.mkdir(exist_ok=True)
        for name, text in new.items():
            if text.encode() != old[name]:
                textfiles.write_atomically(project / name, text, mode=0o644, sync=True)
                written.append(name)
    except OSError as error:
        for name in written:
            with contextlib.suppress(OSError):
                if (content := old[name]) is None:
                    (project / name).unlink()
                else:
                    textfiles.write_atomically(project / name, content, mode=0o644)
        raise StorageError(f"The guide was not saved. Cannot write {error.filename}: {error.strerror}.") from error
