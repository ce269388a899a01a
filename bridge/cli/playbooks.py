"""`bridge playbooks`. It works on the files, which a running hub reads at each dispatch."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal
from bridge.hub.playbooks import files as playbook_files
from bridge.hub.playbooks import playbooks
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import BridgeError, NotFound, StorageError

_LARGEST_TO_MEND = 1 << 20


def _say(text: str) -> None:
    Terminal(sys.stdout).line(text)


def _warn(*notes: str | None) -> None:
    for note in filter(None, notes):
        Terminal(sys.stderr).line(f"bridge: {note}")


def list_playbooks(as_json: bool) -> None:
    listing = playbooks.list_playbooks(DataFolder.locate(os.environ))
    if as_json:
        print(listing.model_dump_json())
        return
    rows = [(each.name, each.source if each.text else "unusable", _title(each.text)) for each in listing.playbooks]
    print_table(("NAME", "SOURCE", "TITLE"), rows)
    _warn(*(each.note for each in listing.playbooks), *listing.notes)


def _title(text: str) -> str:
    return text.strip().partition("\n")[0].lstrip("# ")


def show(name: str, shipped: bool, diff: bool) -> None:
    found = playbooks.describe_playbook(name, DataFolder.locate(os.environ))
    text = found.shipped if shipped else found.text
    if not text:
        raise NotFound(f"There is no shipped playbook {name}." if shipped else found.note)
    _warn(found.note)
    if diff:
        if hunks := playbooks.diff_from_shipped(name, text):
            Terminal(sys.stdout).diff(hunks, indent="")
    elif sys.stdout.isatty():
        _say(text.rstrip("\n"))
    else:
        sys.stdout.buffer.write(text.encode())


def reset(name: str) -> None:
    changed = playbooks.reset_playbook(name, DataFolder.locate(os.environ))
    if changed.backup:
        _say(f"{'Reset' if changed.shipped else 'Removed'} {name}. Your version is kept as {changed.backup}")
    else:
        _say(f"{name} has no override.")


def edit(name: str) -> None:
    """The editor gets a draft, so that no worker is dispatched with half an edit."""
    data = DataFolder.locate(os.environ)
    file = playbooks.override_file(name, data)
    draft = data.playbooks / ".drafts" / file.name
    editor, start = _editor(), _starting_text(name, data)
    try:
        data.create()
        draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if resumed := draft.exists():
            _warn(f"Going on with your unsaved edit. To start afresh, delete {draft}")
        else:
            draft.write_bytes(start)
        failure = _run(editor, draft)
        if not draft.exists() or draft.read_bytes() == start:
            draft.unlink(missing_ok=True)
            if failure:
                raise BridgeError(f"{failure} Nothing changed.")
            _say("Nothing changed. An editor that opens a window needs its option to wait, as in `code --wait`.")
            with contextlib.suppress(NotFound):
                _warn(playbooks.describe_playbook(name, data).note)
            return
        # The override may have been saved from elsewhere since this draft was begun.
        _save(name, data, draft, failure, keep_backup=resumed or _starting_text(name, data) != start)
        draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot use the draft {draft}: {error.strerror}.") from error


def _save(name: str, data: DataFolder, draft: Path, failure: str | None, keep_backup: bool) -> None:
    kept = f"Your edit is kept in {draft}, and `bridge playbooks edit {name}` opens it again."
    if failure:
        raise BridgeError(f"{failure} The playbook was not saved. {kept}")
    try:
        saved = playbooks.save_playbook(name, playbook_files.read(draft) or "", data, keep_backup)
    except playbook_files.Unusable as cause:
        raise BridgeError(f"The playbook was not saved: its text {cause}. {kept}") from None
    except BridgeError as error:
        raise BridgeError(f"{error} {kept}") from error
    _say(f"Saved {saved.file}")
    if saved.backup:
        _say(f"The file that was there is kept as {saved.backup}")


def _starting_text(name: str, data: DataFolder) -> bytes:
    try:
        found = playbooks.describe_playbook(name, data)
    except NotFound:
        return b""
    file = playbooks.override_file(name, data)
    # Whoever has a file that is too long or wrongly encoded wants to mend it, not to start again.
    with contextlib.suppress(OSError):
        if found.note and file.is_file() and file.stat().st_size <= _LARGEST_TO_MEND:
            own = file.read_bytes()
            return own if own.strip() else found.text.encode()
    return found.text.encode()


def _editor() -> str:
    named = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    for candidate in [named] if named else ["editor", "nano", "vi"]:
        if shutil.which(candidate):
            return shlex.quote(candidate)
    if not named:
        raise BridgeError("No editor was found. Set VISUAL or EDITOR.")
    return named


def _run(editor: str, draft: Path) -> str | None:
    """What went wrong, if anything did. As for git, the editor is a shell command, and Ctrl-C is the editor's own."""
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.run(["/bin/sh", "-c", f'trap : INT; {editor} "$@"', "sh", draft], check=False).returncode
    finally:
        signal.signal(signal.SIGINT, previous)
    return f"The editor `{editor}` ended with status {code}." if code else None
