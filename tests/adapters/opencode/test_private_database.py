"""What travels between a conversation's own database and the user's, in the tables that OpenCode 2 itself makes."""

import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from bridge.model.adapter import HostContext, SessionSpec
from bridge.model.errors import Conflict, HostError, Problem
from bridge.model.forks import ForkPoint
from bridge.store.space import snapshot
from bridge_adapters.opencode import HOST, both_histories
from bridge_adapters.opencode.v2 import storage
from bridge_adapters.opencode.v2.logins import LentLogins, users_logins
from bridge_adapters.opencode.v2.saved import saved_by
from tests.support.adapter_rig import RecordingLink
from tests.support.hosts import SHORT_LIVED, program

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    home = tmp_path_factory.mktemp("blank")
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "OPENCODE_DISABLE_MODELS_FETCH": "1"} | SHORT_LIVED
    subprocess.run([program("opencode2"), "session", "list", "--standalone"], env=env, cwd=home, check=True)
    return sqlite3.connect(home / ".local/share/opencode/opencode.db")


class Database:
    """Also stands in for the server, of which the storage asks only that it creates a session."""

    def __init__(self, file):
        self.file = Path(file)

    def sql(self, statement, *values):
        with (db := sqlite3.connect(self.file)):
            rows = db.execute(statement, values).fetchall()
        db.close()
        return rows

    def add(self, table, **row):
        row = {"time_created": 1, "time_updated": 1} | row
        self.sql(f"INSERT OR REPLACE INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})", *row.values())

    def session(self, id="ses_1", **more):
        self.add("project", id="p", worktree="/w", sandboxes="[]")
        self.add("session_v2", id=id, project_id="p", slug="s", directory="/w", version="2", **more)

    async def request(self, method, path, body=None):
        if method == "DELETE":
            return self.sql("DELETE FROM session_v2 WHERE id = ?", path.removeprefix("/session/"))
        self.session(body["id"], permission="the gate's")
        return body

    def say(self, text, at, type="user", session="ses_1", **data):
        ((seq,),) = self.sql("SELECT coalesce(max(seq), 0) + 1 FROM session_message WHERE session_id = ?", session)
        data = json.dumps({"text": text} | data)
        self.add("session_message", id=text, session_id=session, type=type, seq=seq, time_created=at * 1000, data=data)
        self.sql("INSERT OR REPLACE INTO event_sequence VALUES (?, ?, NULL)", session, seq)

    def said(self, session="ses_1"):
        query = "SELECT json_extract(data, '$.text') FROM session_message WHERE session_id = ? ORDER BY seq"
        return [text for (text,) in self.sql(query, session)]

    def login(self, value, id="cred_1"):
        self.add("credential", id=id, integration_id="mock", label="Mine", value=json.dumps(value))

    def logins(self):
        return [json.loads(value) for (value,) in self.sql("SELECT value FROM credential")]


@pytest.fixture
def context(tmp_path):
    return HostContext("opencode", {"HOME": str(tmp_path)}, tmp_path, store=tmp_path / "store")


@pytest.fixture
def users(blank, tmp_path):
    (file := tmp_path / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    blank.backup(copy := sqlite3.connect(file))
    copy.close()
    return Database(file)


@pytest.fixture
async def open(context, users):
    opened = []

    async def open(conversation=None, fork=None):
        while opened:
            await opened.pop().close()
        kept = storage.Storage(context, SessionSpec("s", Path("/w"), None, "", conversation, fork=fork))
        opened.append(kept)
        own = Database((await kept.prepare())["OPENCODE_DB"])
        own.id, own.turn_ended = await kept.open_conversation(own, RecordingLink(), {}), lambda: kept.turn_ended(own)
        return own

    yield open
    await opened.pop().close()


@pytest.mark.release
async def test_turns_of_both_sides_are_merged_and_an_undo_in_the_terminal_holds(open, users):
    users.session()
    users.say("first", 1)
    own = await open("ses_1")
    own.say("ours", 2)
    users.say("theirs", 3)
    users.sql("UPDATE session_v2 SET time_suspended = 3")
    await own.turn_ended()
    assert users.said() == ["first", "theirs"]

    users.sql("UPDATE session_v2 SET time_suspended = NULL")
    own = await open("ses_1")
    assert (own.said(), users.said()) == (["first", "ours", "theirs"], ["first", "theirs", "ours"])

    users.sql("UPDATE session_v2 SET revert = ?", json.dumps({"messageID": "ours"}))
    own = await open("ses_1")
    assert own.said() == ["first", "theirs"]
    own.say("later", 4)
    await own.turn_ended()
    assert (users.said(), users.sql("SELECT revert FROM session_v2")) == (["first", "theirs", "later"], [(None,)])
    assert users.sql("SELECT seq FROM event_sequence WHERE aggregate_id = 'ses_1'") == users.sql(
        "SELECT max(seq) FROM session_message"
    )

    users.sql("DELETE FROM session_message")
    users.sql("DELETE FROM session_v2")
    assert (await open("ses_1")).said() == ["first", "theirs", "later"]
    assert users.sql("SELECT * FROM session_v2") == []


async def test_nothing_that_the_background_service_would_resume_is_handed_back(open, users, context):
    own = await open()
    own.session("ses_child", parent_id=own.id, time_suspended=1)
    own.say("asked", 1, session=own.id)
    own.say("cut off", 2, "assistant", own.id, time={"created": 2})
    own.say("delegated", 2, session="ses_child")
    own.sql("UPDATE session_v2 SET time_suspended = 1")
    own.sql("INSERT INTO session_inbox VALUES ('m', ?, 'user', '{}', 'queue', 9, 1)", own.id)
    await own.turn_ended()
    assert users.sql("SELECT * FROM session_v2") == []

    assert (await storage.hand_back(context, own.id)).arguments == ("--session", own.id)
    assert (users.said(own.id), users.said("ses_child")) == (["asked"], ["delegated"])
    assert users.sql("SELECT time_suspended, permission FROM session_v2") == [(None, None)] * 2
    assert users.sql("SELECT * FROM session_inbox") == (await open(own.id)).sql("SELECT * FROM session_inbox") == []

    users.session("ses_other")
    await storage.delete(context, own.id)
    assert (users.sql("SELECT id FROM session_v2"), own.file.exists()) == ([("ses_other",)], False)


async def test_a_database_of_an_earlier_format_is_left_alone(open, users, context):
    own = await open()
    users.sql("DELETE FROM migration WHERE id = (SELECT max(id) FROM migration)")
    with pytest.raises(Conflict, match="does not convert it"):
        await storage.hand_back(context, own.id)
    assert users.sql("SELECT * FROM session_v2") == []


async def test_a_fork_ends_before_a_prompt_and_has_ids_and_images_of_its_own(open, users):
    users.session(model='{"id":"m"}')
    users.say("first", 1)
    users.say("answer", 2, "assistant", time={"completed": 2}, content=[])
    users.add("session_part", message_id="answer", session_id="ses_1", ordinal=0, type="text", data='{"text":"part"}')
    users.sql("INSERT INTO blob VALUES ('h', 'image/png', 1, 1, 1, x'00', 1)")
    users.sql("INSERT INTO blob_ref VALUES ('ses_1', 'first', 'h', 1)")
    users.say("summary", 3, "compaction", status="completed", metadata={"keepID": "answer"})
    users.say("second", 4)
    fork = await open(fork=ForkPoint(conversation="ses_1", time=4))
    ids, data = zip(*fork.sql("SELECT id, data FROM session_message ORDER BY seq"), strict=True)
    assert (fork.said(fork.id), list(ids)) == (["first", "answer", "summary"], sorted(ids))
    assert (json.loads(data[1])["content"], json.loads(data[2])["metadata"]) == ([{"text": "part"}], {"keepID": ids[1]})
    assert fork.sql("SELECT message_id, data FROM blob_ref JOIN blob USING (hash)") == [(ids[0], b"\0")]
    assert fork.sql("SELECT model FROM session_v2") == [('{"id":"m"}',)]


@pytest.mark.parametrize("id", ["ses_gone", "../escape"])
async def test_an_unknown_conversation_cannot_be_resumed_and_leaves_nothing(context, users, id):
    with pytest.raises(HostError) as refusal:
        await storage.Storage(context, SessionSpec("s", Path("/w"), None, "", id)).prepare()
    assert (refusal.value.problem, context.store.exists()) == (Problem.CANNOT_RESUME, False)


async def test_no_session_opens_on_a_server_that_a_launcher_gave_another_database(context, users):
    kept = storage.Storage(context, SessionSpec("s", Path("/w"), None, ""))
    await kept.prepare()
    with pytest.raises(HostError, match="pass `OPENCODE_DB` on"):
        await kept.open_conversation(users, RecordingLink(), {})
    await kept.close()
    assert users.sql("SELECT id FROM session_v2") == []


async def test_the_catalogue_is_lent_to_each_database_and_kept_once(open):
    first = await open()
    first.add("kv", key="models-dev:v2:catalog", value="x" * 2_000_000)
    second = await open()
    assert second.sql("SELECT length(value) FROM kv WHERE key LIKE 'models%'") == [(2_000_000,)]
    assert first.file.stat().st_size < 500_000


def test_the_history_has_what_was_said_and_not_undone(users, context):
    users.session(revert=json.dumps({"messageID": "undone"}))
    users.session("ses_child", parent_id="ses_1")
    users.say("Fix it.", 1)
    users.say("a", 2, "assistant", time={"completed": 2}, content=[{"type": "text", "text": "Done."}, {"type": "tool"}])
    users.say("a note of OpenCode's", 3, "synthetic")
    users.add("session_message", id="broken", session_id="ses_1", type="user", seq=7, data="{")
    users.say("undone", 4)
    users.say("delegated", 2, session="ses_child")
    past, messages = both_histories.conversation(context.env, "ses_1")
    assert (both_histories.conversations(context.env, 9), past.title) == ([past], "Fix it.")
    assert [(each.role, each.text) for each in messages] == [("user", "Fix it."), ("assistant", "Done.")]


def tokens(name):
    return {"type": "oauth", "access": f"access-{name}", "refresh": f"refresh-{name}", "expires": 1}


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [(None, [tokens("renewed")]), ([tokens("another account")],) * 2, ([], [])],
    ids=["unchanged", "logged in anew", "logged out"],
)
async def test_a_renewal_that_a_crash_cut_off_replaces_only_what_was_lent(open, users, context, meanwhile, expected):
    users.login(tokens("lent"))
    own = await open()
    own.login(tokens("renewed"))
    if meanwhile is not None:
        users.sql("DELETE FROM credential")
        for each in meanwhile:
            users.login(each)
    LentLogins(context.env, own.file).exchange()
    assert users.logins() == own.logins() == expected


async def test_logins_are_in_no_backup_and_are_taken_back_after_a_crash(open, users, context, tmp_path):
    users.login(tokens("lent" * 2000))
    own = await open()
    own.say("A heron.", 1, session=own.id)
    own.login(tokens("renewed"))
    own.add("kv", key="wellknown:config:https://corp.test", value="access-corp")
    HOST.recover_store(context.store, context.env)
    assert own.logins() == [tokens("renewed")], "Its session is still open"

    crashed = shutil.copytree(context.store, tmp_path / "crashed")
    snapshot(own.file, backup := tmp_path / "copy")
    HOST.wipe_copy(backup)
    HOST.recover_store(crashed, context.env)
    assert users.logins() == [tokens("renewed")]
    for files in ([backup], (crashed / own.id).iterdir()):
        kept = b"".join(each.read_bytes() for each in files)
        assert [each in kept for each in (b"A heron.", b"access-", b"lentlent")] == [True, False, False]


def test_version_1s_logins_count_until_the_database_is_converted(users, context):
    logins = {"mock": {"type": "api", "key": "old"}, "https://corp.test/": {"type": "wellknown", "token": "t"}, "x": 1}
    users.file.with_name("auth.json").write_text(json.dumps(logins), encoding="utf-8-sig")
    users.login({"type": "key", "key": "new"})
    rows, sources = users_logins(context.env)
    assert ([json.loads(row["value"])["key"] for row in rows], sources) == (["new", "t"], ["https://corp.test"])
    users.sql("CREATE TABLE session (id)")
    assert [row["integration_id"] for row in users_logins(context.env)[0]] == ["mock"]


def test_a_command_cannot_claim_another_sessions_saved_output():
    content = [{"type": "text", "text": "\n\n[showing lines 1-2 of 9; full output saved to /data/sh_1.out]"}]
    assert saved_by({"content": content, "metadata": {"truncated": True}}) == ["/data/sh_1.out"]
    assert saved_by({"content": content, "metadata": {"truncated": False}}) == []
