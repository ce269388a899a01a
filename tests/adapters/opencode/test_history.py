import contextlib
import json
import sqlite3

import pytest

from bridge_adapters.opencode import history

# The columns that are read. The contract tests read a database that the real host made.
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, directory, title, time_updated, revert, parent_id, time_archived);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, data);
"""


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path / "home"), "XDG_DATA_HOME": str(tmp_path), "OPENCODE_DB": "my #1?.db"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "opencode").mkdir()
    return tmp_path / "opencode" / "my #1?.db"


@pytest.fixture
def database(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(SCHEMA)
        yield database


@pytest.fixture
def write(database):
    def write(id, *messages, title="New session - 2026-01-02T03:04:05.678Z", at=1000, **more):
        optional = [more.get(name) for name in ("revert", "parent", "archived")]
        database.execute("INSERT INTO session VALUES (?, '/work', ?, ?, ?, ?, ?)", [id, title, at, *optional])
        for number, (about, *parts) in enumerate(messages):
            database.execute(
                "INSERT INTO message VALUES (?, ?, ?, ?)", [f"{id}{number}", id, number, json.dumps(about)]
            )
            for index, part in enumerate(parts):
                data = part if isinstance(part, str) else json.dumps(part)
                database.execute("INSERT INTO part VALUES (?, ?, ?)", [index, f"{id}{number}", data])

    return write


def words(text, **more):
    return {"type": "text", "text": text, **more}


def user(*parts):
    return {"role": "user"}, *parts


def agent(*parts, **more):
    return {"role": "assistant", **more}, *parts


def said(env, id):
    return [(message.role, message.text) for message in history.conversation(env, id)[1]]


def titles(env, limit=50):
    return [each.title for each in history.conversations(env, limit)]


def test_the_newest_come_first_and_only_real_conversations_count(env, write):
    write("older", user(words("first prompt")), at=1)
    write("newer", user(words("hello")), title="Its own title", at=500)
    write("empty")
    write("child", user(words("task")), parent="newer")
    write("archived", user(words("old")), archived=5)
    assert titles(env) == ["Its own title", "first prompt"]
    [first] = history.conversations(env, 1)
    assert (first.host, first.id, first.cwd, first.updated_at) == ("opencode", "newer", "/work", 0.5)
    for id in ("empty", "child", "archived", "", "../x", "' OR 1 --", "\ud83d"):
        assert history.conversation(env, id) is None


def test_only_what_was_typed_and_said_and_not_undone_is_kept(env, write):
    write(
        "a",
        user(words("Called the Read tool", synthetic=True), words("one")),
        agent({"type": "reasoning", "text": "hmm"}, '{"type": "te', words("ONE"), {"type": "tool"}),
        user({"type": "compaction"}),
        agent(words("A summary"), summary=True),
        ("damaged", words("whose?")),
        user({"type": "file", "mime": "image/png"}),
        user({"type": "subtask"}),
        agent(words("undone")),
        revert='{"messageID": "a6"}',
    )
    assert said(env, "a") == [("user", "one"), ("assistant", "ONE"), ("user", "[Image]")]


def test_reading_leaves_nothing_behind(env, write, database, path):
    write("a", user(words("one")))
    database.close()
    before = path.read_bytes()
    assert titles(env) == ["one"]
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {path: before}


def test_a_locked_database_is_passed_over(env, write, database):
    write("a", user(words("one")))
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    assert (titles(env), history.conversation(env, "a")) == ([], None)
    database.close()
    assert titles(env) == ["one"]


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100], ids=["missing", "empty", "damaged"])
def test_a_database_that_cannot_be_read_is_passed_over(env, path, content):
    if content is not None:
        path.write_bytes(content)
    assert (titles(env), history.conversation(env, "a")) == ([], None)
    assert path.exists() == (content is not None)
