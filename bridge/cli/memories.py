"""What `bridge memory` does."""

import sys
import time
from collections.abc import Sequence
from urllib.parse import quote, urlencode

import orjson

from bridge.cli.client import Client, Json, connect
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, one_line
from bridge.model.errors import InvalidInput, NotFound
from bridge.model.memories import MAX_CHARACTERS

_PAGE = 1000


def _print_json(answer: Json) -> None:
    print(orjson.dumps(answer).decode())


def _path(name: str) -> str:
    if not name.isalnum():
        raise NotFound(f"There is no memory {name!r}. `bridge memory list` shows them.")
    return f"memories/{quote(name)}"


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _who(author: Json) -> str:
    after = ", after outside text" if author["after_outside_text"] else ""
    return "you" if author["by"] == "person" else f"{author['by']} {author['session']} on {author['host']}{after}"


def _where(memory: Json) -> str:
    return one_line(memory["project"] or "all projects", 4096)


async def list_all(words: str, project: str | None, user: bool, deleted: bool, limit: int | None, as_json: bool) -> int:
    query = {"q": words, "deleted": deleted, "project": project, "scope": "user" if user else None}
    found: list[Json] = []
    async with connect() as client:
        while True:
            page = {"offset": len(found), "limit": min(limit - len(found), _PAGE) if limit else _PAGE}
            given = urlencode({name: value for name, value in (query | page).items() if value}, errors="replace")
            answer = await client.call("GET", f"memories?{given}")
            found += answer["memories"]
            if not answer["memories"] or len(found) in (limit, answer["total"]):
                break
    if as_json:
        _print_json(answer | {"memories": found})
    elif found:
        rows = [
            (e["id"], _when(e["updated_at"]), _who(e["origin"]), _where(e), " ".join(e["text"].split())) for e in found
        ]
        print_table(("MEMORY", "CHANGED", "FROM", "FOR", "TEXT"), rows)
    else:
        print("No memory matches." if any(query.values()) else "There are no memories yet.", file=sys.stderr)
    return 0


async def show(name: str, as_json: bool) -> int:
    async with connect() as client:
        memory = await client.call("GET", _path(name))
    if as_json:
        _print_json(memory)
        return 0
    terminal, title = Terminal(sys.stdout), memory["origin"]["title"]
    terminal.line(f"{memory['id']}, for {_where(memory)}{' (deleted)' if memory['deleted_at'] else ''}", bold=True)
    terminal.line(f"From {_who(memory['origin'])}{f': {one_line(title)}' if title else ''}\n")
    terminal.line(f"{memory['text']}\n")
    rows = [(_when(e["time"]), e["action"], _who(e["author"]), " ".join(e["text"].split())) for e in memory["history"]]
    print_table(("WHEN", "WHAT", "BY", "TEXT"), rows)
    return 0


def _check_text(sent: Json) -> None:
    """The API's error would call it a message."""
    if "text" in sent and not (sent["text"].strip() and len(sent["text"]) <= MAX_CHARACTERS):
        raise InvalidInput(f"A memory needs some text, and can have at most {MAX_CHARACTERS:,} characters.")


def _stored(memory: Json, sent: Json, as_json: bool) -> int:
    if memory["text"].count("[key removed]") > (sent.get("text") or memory["text"]).count("[key removed]"):
        Terminal(sys.stderr).line(f"A key is never stored, so it reads: {memory['text']}")
    print(orjson.dumps(memory).decode() if as_json else memory["id"])
    return 0


async def add(new: Json, as_json: bool) -> int:
    _check_text(new)
    async with connect() as client:
        return _stored(await client.call("POST", "memories", new), new, as_json)


async def change(name: str, changes: Json, as_json: bool) -> int:
    _check_text(changes)
    async with connect() as client:
        return _stored(await client.call("PATCH", _path(name), changes), changes, as_json)


async def _ids_of(client: Client, names: Sequence[str]) -> list[str]:
    """All are looked up first, so that a mistyped one changes nothing."""
    return list(dict.fromkeys([(await client.call("GET", _path(name)))["id"] for name in names]))


async def delete(names: Sequence[str], purge: bool) -> int:
    async with connect() as client:
        for each in await _ids_of(client, names):
            await client.call("DELETE", f"memories/{each}?purge={purge}")
            print(f"Erased {each}." if purge else f"Deleted {each}. `bridge memory restore {each}` brings it back.")
    return 0


async def restore(names: Sequence[str]) -> int:
    async with connect() as client:
        for each in await _ids_of(client, names):
            await client.call("POST", f"memories/{each}/restore")
            print(f"Restored {each}.")
    return 0
