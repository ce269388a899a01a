"""`bridge files` and `bridge open`."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from bridge.cli.client import Client, Json, connect
from bridge.cli.terminal import harmless
from bridge.model.errors import BridgeError, InvalidInput, NotFound

_PLACE = re.compile(r"(.+?)(?:(?::|#L)(\d{1,9})(?:[:C]\d+)?(?:[-–]L?\d+)?:?)?", re.S)  # noqa: RUF001
_AT_LINE = {
    "code code-insiders codium cursor windsurf": ("--goto", "{path}:{line}"),
    "subl zed zeditor hx helix": ("{path}:{line}",),
    "idea pycharm webstorm goland phpstorm rubymine clion rider kate mate": ("--line", "{line}", "{path}"),
}


async def _asked(client: Client, session: Json, what: str, query: Mapping[str, object]) -> Json:
    return await client.call("GET", f"sessions/{session['id']}/{what}?{urlencode(query, errors='replace')}")


def _on_one_line(text: str) -> str:
    return harmless(text).replace("\n", "\\n")


def _print(answer: Json, lines: Iterable[str], note: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(answer, indent=2))
        return
    for line in lines:
        print(_on_one_line(line))
    if note:
        print(note, file=sys.stderr)


async def show(name: str, path: str, as_json: bool) -> int:
    async with connect() as client:
        session = await client.session_named(name)
        try:
            view = await _asked(client, session, "tree", {"path": path})
        except InvalidInput:  # If it is no file either, that is refused for the same reason.
            view = await _asked(client, session, "tree/file", {"path": path})
    if "entries" in view:
        names = (each["name"] + "/" * each["folder"] for each in view["entries"])
        _print(view, names, f"{view['more']:,} more are left out." if view["more"] else "", as_json)
    elif as_json:
        print(json.dumps(view, indent=2))
    elif view["text"] is None:
        raise BridgeError(f"That is not text. Its {view['size']:,} bytes are in {_on_one_line(view['absolute'])}.")
    else:
        sys.stdout.write(harmless(view["text"]) if sys.stdout.isatty() else view["text"])
        if view["cut"]:
            raise BridgeError(f"That is only the start of its {view['size']:,} bytes.")
    return 0


async def find_names(name: str, typed: str, as_json: bool) -> int:
    async with connect() as client:
        found = await _asked(client, await client.session_named(name), "tree/names", {"q": typed})
    _print(found, (each["path"] for each in found["paths"]), "More files match." if found["more"] else "", as_json)
    return 0 if found["paths"] else 1


async def find_text(name: str, query: Mapping[str, object], as_json: bool) -> int:
    async with connect() as client:
        found = await _asked(client, await client.session_named(name), "tree/search", query)
    files = found["files"]
    lines = (
        f"{it['path']}:{hit['line']}: {hit['before']}{hit['match']}{hit['after']}" for it in files for hit in it["hits"]
    )
    whole = found["complete"] and not found["too_large"] and not any(each["more"] for each in files)
    _print(found, lines, "" if whole else "More lines may match. Narrow the search.", as_json)
    return 0 if files else 1


async def open_place(name: str, place: str, only_print: bool) -> int:
    path, line = parts.groups() if (parts := _PLACE.fullmatch(place)) else (place, None)
    async with connect() as client:
        session = await client.session_named(name)
        found = (await client.call("POST", f"sessions/{session['id']}/tree/locate", {"paths": [place, path]}))["files"]
        if not found:
            await _asked(client, session, "tree/file", {"path": path})  # Its refusal gives the reason.
            raise NotFound(f"There is no file {path}.")
    whole, line = (found[place]["absolute"], None) if place in found else (found[path]["absolute"], line)
    if only_print:
        print(_on_one_line(whole + (f":{line}" if line else "")))
        return 0
    argv = _editor_command(whole, line)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        raise BridgeError(f"Cannot start the editor {argv[0]}: {error.strerror}. Check $VISUAL and $EDITOR.") from None


def _editor_command(path: str, line: str | None) -> list[str]:
    try:
        editor = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR", ""))
    except ValueError as error:
        raise InvalidInput(f"Cannot read $VISUAL or $EDITOR: {error}.") from None
    if not editor:
        raise InvalidInput("Set $VISUAL or $EDITOR to your editor, or add --print.")
    program = os.path.basename(editor[0]).removesuffix(".sh")
    words = next((words for names, words in _AT_LINE.items() if program in names.split()), ("+{line}", "{path}"))
    return [*editor, *(word.format(path=path, line=line) for word in (words if line else ("{path}",)))]
