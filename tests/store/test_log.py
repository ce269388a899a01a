import contextlib
import sqlite3

import pytest

from bridge.model.calls import Edit, FileChange
from bridge.model.errors import StorageError
from bridge.model.events import Usage
from bridge.store import schema
from bridge.store.log import EventLog


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


async def test_the_state_is_the_fold_of_the_events(session, agent, context, tmp_path):
    agent.link.remember("conversation")
    agent.link.emit(Usage(input_tokens=5, cost=0.5))
    verdict = agent.call(Edit((FileChange(str(tmp_path / "out" / "f"), content=""),)))
    await session.answer(await session.card(), add_folders=True)
    await verdict
    await session.send("/plan more")
    waiting = agent.tool("plan_exit", plan="1. One")
    await session.card()
    served = await session.state()

    execute(context.data.database, "UPDATE sessions SET state = 'damaged'")
    with contextlib.closing(EventLog(context.data.database)) as log:
        assert log.session(session.id).model_dump(mode="json") == served
    assert (served["status"], served["mode"], len(served["queue"]), waiting.done()) == ("waiting", "plan", 1, False)


def test_a_new_log_is_private_and_has_a_version(tmp_path):
    EventLog(tmp_path / "db").close()
    assert (tmp_path / "db").stat().st_mode & 0o777 == 0o600
    assert execute(tmp_path / "db", "PRAGMA user_version") == [(schema.VERSION,)]


def newer(path):
    EventLog(path).close()
    execute(path, "PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("make", "wanted"),
    [
        (newer, "written by a newer bridge"),
        (lambda path: execute(path, "CREATE TABLE mine (x)"), "not a bridge database"),
        (lambda path: path.write_text("not a database" * 100), "Move it away"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained_and_left_alone(tmp_path, make, wanted):
    make(tmp_path / "db")
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(StorageError, match=wanted):
        EventLog(tmp_path / "db")
    assert (tmp_path / "db").read_bytes() == before
