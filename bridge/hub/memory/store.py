"""Storing, changing and finding memories. Every method blocks, and takes text from which keys have been removed."""

import hashlib
import math
import secrets
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import orjson

from bridge.hub.memory import search
from bridge.hub.memory.database import transaction
from bridge.hub.memory.relevance import is_relevant
from bridge.hub.memory.words import terms_of, words_of
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.memories import Memory, MemoryAuthor, MemoryList, MemoryQuery, MemoryRevision, MemoryWithHistory

MAX_IN_PROJECT = 50_000
MAX_FROM_WORKERS = 500
"""In a project. Beyond it, the oldest is erased."""
_CANDIDATES = 60
_NEAR_THE_BEST, _LISTED = 0.8, 0.6
"""The share of the best score that a note with a prompt needs, and a row of a search."""
_USUAL_LENGTH = 80
_FROM_A_WORKER = 0.85
"""Nobody chose to keep it, so it gives way to one that somebody did."""

Projects = Sequence[str | None]
"""None stands for the memories that are for all projects."""


def _gist(text: str) -> str:
    return hashlib.sha256(" ".join(text.casefold().split()).rstrip(".!").encode()).hexdigest()[:20]


def _brevity(memory: Memory) -> float:
    """A long text shares more words by chance."""
    return math.pow(max(len(memory.text) / _USUAL_LENGTH, 1), -0.25)


def _standing(memory: Memory) -> float:
    return _brevity(memory) * (_FROM_A_WORKER if memory.origin.by == "worker" else 1)


def _select(db: sqlite3.Connection, where: str, *values: object) -> dict[int, Memory]:
    rows = db.execute(f"SELECT number, body FROM memories WHERE {where}", values)
    return {number: Memory.model_validate_json(body) for number, body in rows}


def _numbered(db: sqlite3.Connection, numbers: Sequence[int]) -> list[Memory]:
    found = _select(db, "number IN (SELECT value FROM json_each(?))", orjson.dumps(numbers).decode())
    return [found[number] for number in numbers]


def _numbers_in(db: sqlite3.Connection, projects: Projects, deleted: bool = False) -> set[int]:
    query = "SELECT json_group_array(number) FROM memories WHERE project = ? AND deleted = ?"
    return set().union(*(orjson.loads(db.execute(query, (each or "", deleted)).fetchone()[0]) for each in projects))


def _named(db: sqlite3.Connection, name: str, among: Projects | None = None) -> tuple[int, Memory]:
    is_an_id = name.isascii() and name.isalnum()
    found = _select(db, "id >= ?1 AND id < ?1 || '~' LIMIT 5", name.lower()) if is_an_id else {}
    found = {number: each for number, each in found.items() if among is None or each.project in among}
    if len(found) > 1:
        raise InvalidInput(f"{name} could be any of {', '.join(each.id for each in found.values())}.")
    if not found:
        raise NotFound(f"There is no memory {name}.")
    return found.popitem()


def _twin(db: sqlite3.Connection, memory: Memory) -> Memory | None:
    where = "gist = ? AND +project = ? AND NOT deleted AND id != ?"
    return next(iter(_select(db, where, _gist(memory.text), memory.project or "", memory.id).values()), None)


def _untitled(author: MemoryAuthor) -> MemoryAuthor:
    """Only a memory's origin has the title, so that there is one place to clear when its session is deleted."""
    return author.model_copy(update={"title": None})


def _save(
    db: sqlite3.Connection,
    number: int | None,
    memory: Memory,
    action: Literal["created", "edited", "deleted", "restored"],
    author: MemoryAuthor,
) -> Memory:
    deleted = memory.deleted_at is not None
    # A worker's note that the person has edited is theirs to keep.
    kind = "person" if memory.edited else memory.origin.by
    row = (memory.id, memory.project or "", deleted, _gist(memory.text), memory.origin.session, kind)
    saved = db.execute(
        "REPLACE INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, *row, memory.model_dump_json())
    )
    db.execute("REPLACE INTO words (rowid, text) VALUES (?, ?)", (saved.lastrowid, " ".join(words_of(memory.text))))
    revision = MemoryRevision(time=time.time(), action=action, author=_untitled(author), text=memory.text)
    db.execute("INSERT INTO revisions VALUES (?, ?)", (saved.lastrowid, revision.model_dump_json()))
    return memory


def _erase(db: sqlite3.Connection, numbers: Sequence[int], without_trace: bool = True) -> None:
    for table, column in (("memories", "number"), ("revisions", "memory"), ("words", "rowid")):
        db.executemany(f"DELETE FROM {table} WHERE {column} = ?", ((each,) for each in numbers))
    if numbers and without_trace:
        db.execute("INSERT INTO words (words) VALUES ('optimize')")  # Until then, the index keeps their words.


def insert(db: sqlite3.Connection, text: str, project: str | None, author: MemoryAuthor) -> tuple[Memory, bool]:
    """Also returns whether it is new."""
    now = time.time()
    memory = Memory(id=secrets.token_hex(6), text=text, project=project, origin=author, created_at=now, updated_at=now)
    if twin := _twin(db, memory):
        return twin, False
    return _save(db, None, memory, "created", author), True


class MemoryStore:
    def __init__(self, file: Path) -> None:
        self._file = file

    def add(self, text: str, project: str | None, author: MemoryAuthor) -> tuple[Memory, bool]:
        with transaction(self._file, writes=True, creates=True) as db:
            if len(_numbers_in(db, [project])) >= MAX_IN_PROJECT:
                raise Conflict(f"There are {MAX_IN_PROJECT:,} memories here, which is the limit. Delete some first.")
            return insert(db, text, project, author)

    def add_for_worker(self, text: str, project: str, author: MemoryAuthor) -> Memory | None:
        """A worker has one note, which its next run rewrites unless somebody has edited or deleted it."""
        with transaction(self._file, writes=True, creates=True) as db:
            for number, old in _select(db, "session = ?", author.session).items():
                if old.origin.by == "worker":
                    if old.edited or old.deleted_at or old.text == text:
                        return None
                    new = old.model_copy(update={"text": text, "updated_at": time.time()})
                    return _save(db, number, new, "edited", author)
            memory, is_new = insert(db, text, project, author)
            where = "project = ? AND deleted = 0 AND author = 'worker' ORDER BY number DESC LIMIT -1 OFFSET ?"
            _erase(db, list(_select(db, where, project, MAX_FROM_WORKERS)), without_trace=False)
            return memory if is_new else None

    def find(self, name: str, among: Projects) -> Memory:
        with transaction(self._file) as db:
            return _named(db, name, among)[1]

    def get(self, name: str) -> MemoryWithHistory:
        with transaction(self._file) as db:
            number, memory = _named(db, name)
            rows = db.execute("SELECT body FROM revisions WHERE memory = ? ORDER BY rowid", (number,))
            history = tuple(MemoryRevision.model_validate_json(body) for (body,) in rows)
            return MemoryWithHistory(**dict(memory), history=history)

    def edit(self, name: str, changes: dict[str, Any], author: MemoryAuthor) -> Memory:
        with transaction(self._file, writes=True) as db:
            number, old = _named(db, name)
            if old.deleted_at:
                raise Conflict(f"Memory {old.id} is deleted. Restore it first.")
            if (new := old.model_copy(update=changes)) == old:
                return old
            if twin := _twin(db, new):
                raise Conflict(f"Memory {twin.id} already says that.")
            return _save(
                db, number, new.model_copy(update={"edited": True, "updated_at": time.time()}), "edited", author
            )

    def delete(self, name: str, author: MemoryAuthor, among: Projects | None = None, purge: bool = False) -> Memory:
        with transaction(self._file, writes=True) as db:
            number, old = _named(db, name, among)
            gone = (
                old
                if old.deleted_at
                else old.model_copy(update={"deleted_at": time.time(), "deleted_by": _untitled(author)})
            )
            if purge:
                _erase(db, [number])
            elif gone is not old:
                _save(db, number, gone, "deleted", author)
            return gone

    def restore(self, name: str, author: MemoryAuthor) -> Memory:
        with transaction(self._file, writes=True) as db:
            number, old = _named(db, name)
            if not old.deleted_at:
                return old
            if twin := _twin(db, old):
                raise Conflict(f"Memory {twin.id} already says that.")
            return _save(
                db, number, old.model_copy(update={"deleted_at": None, "deleted_by": None}), "restored", author
            )

    def drop_session(self, session: str) -> None:
        """What a deleted session chose to remember stays. What was only copied from its conversation goes."""
        with transaction(self._file, writes=True) as db:
            _erase(db, list(_select(db, "session = ? AND author = 'worker'", session)))
            db.execute(
                "UPDATE memories SET body = json_set(body, '$.origin.title', NULL) WHERE session = ?", (session,)
            )

    def relevant(self, question: str, projects: Projects, unasked: bool = False) -> list[Memory]:
        """The best first. What is offered `unasked` must share more with the question than chance would give."""
        if not (terms := terms_of(question)):
            return []
        with transaction(self._file) as db:
            matches, whole = search.ranked(db, terms, among := _numbers_in(db, projects), _CANDIDATES)
            memories = _numbered(db, [each.number for each in matches])
        scored = [
            (match.score * _standing(memory), memory)
            for match, memory in zip(matches, memories, strict=True)
            if not unasked or is_relevant(match, memory.text, match.score * _brevity(memory), whole, len(among))
        ]
        scored.sort(key=lambda each: -each[0])
        return [memory for score, memory in scored if not unasked or score >= _NEAR_THE_BEST * scored[0][0]]

    def page(self, query: MemoryQuery, project: str | None = None) -> MemoryList:
        """Those that hold the query's very text come first, so that `C++` or half a word is found too."""
        with transaction(self._file) as db:
            known = [each for (each,) in db.execute("SELECT DISTINCT project FROM memories WHERE project != ''")]
            own = [] if query.scope == "user" else [project] if project else known
            projects = [*own, *([] if query.scope == "project" else [""])]
            rows = db.execute(
                "SELECT number FROM memories WHERE project IN (SELECT value FROM json_each(?1)) AND deleted = ?2"
                " AND (?3 = '' OR id = ?3 OR instr(lower(json_extract(body, '$.text')), lower(?3)))"
                " ORDER BY number DESC",
                (orjson.dumps(projects).decode(), query.deleted, query.q.strip().encode(errors="replace").decode()),
            )
            numbers = [number for (number,) in rows]
            if terms := terms_of(query.q):
                matches = search.ranked(db, terms, _numbers_in(db, projects, query.deleted), MAX_IN_PROJECT).candidates
                near = (each.number for each in matches if each.score >= _LISTED * matches[0].score)
                numbers = list(dict.fromkeys((*numbers, *near)))
            page = _numbered(db, numbers[query.offset : query.offset + query.limit])
        return MemoryList(memories=page, total=len(numbers), projects=sorted(known))
