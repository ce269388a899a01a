import asyncio
import base64
import dataclasses
import shutil
import sqlite3
from pathlib import Path

import pytest

from bridge.hub.keys import known
from bridge.hub.keys.search import Candidates
from bridge.hub.settings.ledgers import add_to_ledger
from bridge.hub.upkeep import remains
from bridge.hub.upkeep.conversations import conversations_of
from bridge.model import events
from bridge.model.calls import Edit, FileChange
from bridge.model.errors import HostError, NotFound, Problem
from tests.chat.rig import Rig
from tests.release.record import RELEASES
from tests.support.api import SessionApi, hub_api
from tests.support.images import PNG
from tests.support.repository import git
from tests.support.waiting import until
from tests.upkeep.traces import files_with

IMAGE = {"media_type": "image/png", "data": base64.b64encode(PNG).decode()}


async def ids(api):
    return [each["id"] for each in (await api.ok("GET", "sessions"))["sessions"]]


async def deny(api, session, prefix):
    await api.ok("POST", "rules", {"decision": "deny", "kind": "prefix", "pattern": prefix, "session": session.id})


async def test_a_session_goes_with_all_that_it_left_and_its_neighbour_keeps_all(api, workspace, data, fake, talk):
    going, staying = [await api.session("fake", workspace, "full") for _ in range(2)]
    for session, word in ((going, "marmalade"), (staying, "porridge")):
        side = await talk(session, f"{word} " * 3000, images=[IMAGE])
        (data.scratch(session.id) / "notes").write_text(word)
        (data.scratch(session.id) / "way-out").symlink_to(workspace)
        (data.scratch(session.id) / "locked").mkdir(mode=0)
        add_to_ledger(data, session.id, "files", [word])
        data.lending.mkdir(exist_ok=True)
        (data.lending / f"{session.id}.json").write_text("{}")
        aside = data.control / "set-aside" / f"20260101-000000-{session.id[:4]}"
        aside.mkdir(parents=True)
        (aside / "1-pre-commit.txt").write_text(word)
        side.link.emit(events.Notice(text=f"A command wrote control files, which were set aside in {aside}: hook."))
        await deny(api, session, word)
        await api.request("PATCH", f"sessions/{session.id}", {"title": word}, headers={"Idempotency-Key": word})
    (data.scratch(staying.id) / "locked").rmdir()
    before = files_with(data.root, "porridge")

    assert await api.ok("DELETE", f"sessions/{going.id}") == {"sessions": [going.id], "notes": []}

    await going.first("session.deleted")
    assert files_with(data.root, "marmalade") == []
    assert [each for each in files_with(data.root, going.id) if "bridge.db" not in each] == []
    assert {each for each in before if "bridge.db" not in each} <= set(files_with(data.root, "porridge"))
    assert (fake.deleted, [each.closed for each in fake.sessions]) == ([f"of-{going.id}"], [True, False])
    assert (workspace / "a.txt").read_text() == "one\n"
    assert await ids(api) == [staying.id]
    for method, path in (("GET", ""), ("GET", "/events"), ("GET", "/export"), ("DELETE", ""), ("GET", "/deletion")):
        assert (await api.request(method, f"sessions/{going.id}{path}"))[0] == 404
    assert (await api.request("POST", f"sessions/{going.id}/messages", {"text": "hi"}))[0] == 404


async def test_its_checkpoints_go_and_those_of_others_stay(api, context, workspace, side_of):
    sessions = [await api.session("fake", workspace, "full") for _ in range(2)]
    for session in sessions:
        (workspace / "draft.txt").write_text(session.id)
        await session.send("write")
        side = await side_of(session)
        assert (await side.call(Edit((FileChange(str(workspace / f"{session.id}.txt")),)))).allowed
        side.end()
        await session.completed()
    first, second = [(await each.first("checkpoint"))["checkpoint"] for each in sessions]
    await api.ok("DELETE", f"sessions/{sessions[0].id}")
    assert (context.checkpoints.has(first), context.checkpoints.has(second)) == (False, True)


async def test_unmerged_work_is_refused_and_with_force_set_aside(api, workspace, data):
    session = await api.session("fake", workspace, "full", worktree=True)
    copy = Path((await session.state())["cwd"])
    (copy / "done.txt").write_text("committed\n")
    git(copy, "add", ".")
    git(copy, "commit", "-qm", "Half of it")
    (copy / "open.txt").write_text("not yet\n")

    status, refusal = await api.request("DELETE", f"sessions/{session.id}")
    assert (status, refusal["error"]["code"]) == (409, "would_lose_work")
    assert "open.txt" in refusal["error"]["message"]
    assert "Half of it" in (await api.ok("GET", f"sessions/{session.id}/deletion"))["unmerged"][0]
    assert (await api.request("DELETE", f"sessions/{session.id}?force=false"))[0] == 409
    assert (await api.request("DELETE", f"sessions/{session.id}", {"force": "no"}))[0] == 400
    assert (copy / "open.txt").exists()

    notes = " ".join((await api.ok("DELETE", f"sessions/{session.id}?force=true"))["notes"])
    (kept,) = data.kept.glob("*/files/open.txt")
    ref = git(workspace, "for-each-ref", "--format=%(refname)", "refs/bridge").strip()
    assert (kept.read_text(), git(workspace, "show", f"{ref}:done.txt")) == ("not yet\n", "committed\n")
    assert (ref in notes, str(kept.parent) in notes) == (True, True)
    assert not copy.parent.exists()
    assert "bridge/" not in git(workspace, "branch") + git(workspace, "worktree", "list")


async def test_workers_go_along_and_their_work_counts(api, workspace, data, side_of):
    parent = await api.session("fake", workspace, "full", worktree=True)
    worker = await parent.dispatch("build it", host="fake")
    side = await side_of(worker)
    (side.spec.cwd / "part.txt").write_text("a part\n")
    _, refusal = await api.request("DELETE", f"sessions/{parent.id}")
    assert f"Its worker {worker.id} is at work." in refusal["error"]["message"]
    assert f"Its worker {worker.id} has unmerged work." in refusal["error"]["message"]
    assert (await worker.state())["status"] == "running"

    deleted = await api.ok("DELETE", f"sessions/{parent.id}", {"force": True})
    assert (deleted["sessions"], await ids(api)) == ([parent.id, worker.id], [])
    assert [each.read_text() for each in data.kept.rglob("part.txt")] == ["a part\n"]
    assert list((data.root / "worktrees").iterdir()) == []
    assert git(workspace, "for-each-ref", "--format=%(refname)").count("\n") == 1


async def test_a_parent_hears_of_a_worker_that_is_deleted_and_goes_on(api, workspace, side_of):
    parent = await api.session("fake", workspace, "full")
    worker = await parent.dispatch("build it", host="fake")
    await side_of(worker)
    await api.ok("DELETE", f"sessions/{worker.id}", {"force": True})
    side = await side_of(parent)
    assert "The session was deleted." in side.prompts[0].text
    side.end()
    await parent.completed()
    assert ((await parent.state())["awaited"], await ids(api)) == ([], [parent.id])


async def test_a_parent_still_rewinds_what_a_deleted_worker_changed_and_hears_of_a_push(api, workspace, talk, side_of):
    await talk(parent := await api.session("fake", workspace, "full"))
    worker = await parent.dispatch("build it", host="fake", worktree=False, wake=False)
    side = await side_of(worker)
    assert (await side.call(Edit((FileChange(str(side.spec.cwd / "part.txt")),)))).allowed
    (side.spec.cwd / "part.txt").write_text("a part\n")
    push = side.call("git push origin main", id="push")
    await worker.answer(await worker.card())
    assert (await push).allowed
    side.end()
    await worker.result()
    lasting = (await api.ok("POST", f"sessions/{parent.id}/rewind/preview", {}))["irreversible"]
    assert "What `git push origin main` pushed" in lasting
    await api.ok("DELETE", f"sessions/{worker.id}")
    assert (await api.ok("POST", f"sessions/{parent.id}/rewind/preview", {}))["irreversible"] == lasting
    assert (workspace / "part.txt").exists()
    await api.ok("POST", f"sessions/{parent.id}/rewind", {})
    assert not (workspace / "part.txt").exists()


async def test_force_ends_a_turn_its_card_and_its_queue(api, session, agent):
    call = agent.call("make install")
    await session.card()
    await session.send("and then this")
    assert (await api.request("DELETE", f"sessions/{session.id}"))[0] == 409
    replies = await asyncio.gather(*(api.request("DELETE", f"sessions/{session.id}?force=1") for _ in range(2)))
    assert sorted(status for status, _ in replies) == [200, 404]
    assert not (await call).allowed
    assert ((await api.ok("GET", "cards"))["cards"], len(agent.prompts), agent.closed) == ([], 1, True)
    agent.link.emit(events.Notice(text="too late"))
    assert [each.type for each in api.hub.replay(session.id)] == ["session.deleted"]


async def test_a_chat_goes_on_in_a_new_session(tmp_path):
    async with Rig(tmp_path).running() as rig:
        await rig.agent()
        await rig.hub.upkeep.delete(old := rig.session.id, force=True)
        rig.finish(await rig.agent("again"), "Here again.")
        await until(lambda: any("Here again" in each.text for each in rig.transport.sent))
        assert rig.session.id != old


async def test_a_stale_journal_cannot_bring_a_session_back(api, session):
    journal = api.hub.drive(session.id).journal
    await api.ok("DELETE", f"sessions/{session.id}")
    with pytest.raises(NotFound):
        journal.record(events.Notice(text="too late"))


async def test_a_move_keeps_its_rules_and_worktree_when_its_past_is_deleted(context, workspace, data, talk):
    (program := Path(context.env["PATH"].split(":")[0], "other")).symlink_to(program.with_name("fake"))
    hosts = (*context.hosts, dataclasses.replace(context.hosts[0], name="other"))
    async with hub_api(dataclasses.replace(context, hosts=hosts)) as api:
        first = await api.session("fake", workspace, "full", worktree=True)
        copy = (await talk(first)).spec.cwd
        (copy / "work.txt").write_text("work\n")
        await deny(api, first, "curl")
        second = SessionApi(api, (await api.ok("POST", f"sessions/{first.id}/move", {"host": "other"}))["id"])
        third = SessionApi(api, (await api.ok("POST", f"sessions/{second.id}/move", {"host": "fake"}))["id"])

        await api.ok("DELETE", f"sessions/{second.id}")
        _, refusal = await api.request("POST", f"sessions/{first.id}/messages", {"text": "hi"})
        assert third.id in refusal["error"]["message"]
        notes = (await api.ok("DELETE", f"sessions/{first.id}"))["notes"]
        assert f"The rules of session {first.id} stay while they bind session {third.id}." in notes
        assert not (await (await talk(third)).call("curl example.invalid")).allowed
        assert (await api.request("DELETE", f"sessions/{third.id}"))[0] == 409

        await api.ok("POST", f"sessions/{third.id}/merge", {})
        await api.ok("DELETE", f"sessions/{third.id}")
        assert (workspace / "work.txt").read_text() == "work\n"
        assert ((await api.ok("GET", "rules"))["rules"], list(data.deleted.iterdir())) == ([], [])


async def test_a_conversation_stays_for_as_long_as_a_fork_needs_it(api, session, fake, talk):
    await talk(session)
    fork = await api.ok("POST", f"sessions/{session.id}/fork", {})
    await api.ok("DELETE", f"sessions/{session.id}")
    assert fake.deleted == []
    await api.ok("DELETE", f"sessions/{fork['id']}")
    assert fake.deleted == [f"of-{session.id}"]


async def test_a_folder_in_which_another_session_works_stays(api, workspace, data, talk):
    owner = await api.session("fake", workspace, "full", worktree=True)
    copy = (await talk(owner)).spec.cwd
    guests = [await api.session("fake", folder) for folder in (copy, data.scratch(owner.id))]
    status, refusal = await api.request("DELETE", f"sessions/{owner.id}?force=true")
    assert (status, refusal["error"]["code"]) == (409, "conflict")
    await api.ok("DELETE", f"sessions/{guests[0].id}")
    await api.ok("DELETE", f"sessions/{owner.id}")
    assert data.scratch(owner.id).is_dir()
    await api.ok("DELETE", f"sessions/{guests[1].id}")
    assert not data.scratch(owner.id).exists()


async def test_a_session_of_another_process_is_refused(api, context, workspace):
    async with hub_api(context) as other:
        session = await other.session("fake", workspace)
        status, refusal = await api.request("DELETE", f"sessions/{session.id}?force=true")
        assert (status, "another bridge process" in refusal["error"]["message"]) == (409, True)
    await api.ok("DELETE", f"sessions/{session.id}")


async def test_pruning_finishes_a_deletion_that_was_cut_or_that_the_host_failed(
    api, session, data, fake, talk, monkeypatch
):
    async def cut(*_, **__):
        return []

    async def fail(_):
        raise HostError(Problem.HOST_FAILED, "It is broken.")

    await talk(session, images=[IMAGE])
    with monkeypatch.context() as patch:
        patch.setattr(remains, "sweep", cut)
        await api.ok("DELETE", f"sessions/{session.id}")
    assert data.attachments(session.id).exists()
    with monkeypatch.context() as patch:
        patch.setattr(fake, "delete", fail)
        assert "It is broken." in (await api.ok("POST", "storage/prune"))["notes"][0]
    assert not data.attachments(session.id).exists()
    assert (await api.ok("POST", "storage/prune"))["notes"] == []
    assert (fake.deleted, list(data.deleted.iterdir())) == ([f"of-{session.id}"], [])


async def test_a_session_stays_whole_if_the_log_is_locked(api, session, data, fake, talk, side_of):
    await talk(session, images=[IMAGE])
    (holder := sqlite3.connect(data.database, isolation_level=None)).execute("BEGIN IMMEDIATE")
    with pytest.raises(Exception, match="Cannot use the event log"):
        await api.hub.upkeep.delete(session.id, force=False)
    holder.close()
    await api.ok("POST", "storage/prune")
    assert (fake.deleted, data.attachments(session.id).exists()) == ([], True)
    await session.send("still there?")
    assert (await side_of(session, 2)).spec.conversation == f"of-{session.id}"


async def test_the_log_shrinks_and_numbers_are_not_used_again(api, workspace, data, talk):
    session = await api.session("fake", workspace)
    side = await talk(session)
    for number in range(200):
        side.link.emit(events.Message(id=f"long{number}", role="assistant", text="word " * 2000))
    last = api.hub.last_seq()
    await api.ok("DELETE", f"sessions/{session.id}")
    assert sum(each.stat().st_size for each in data.root.glob("bridge.db*")) < 200_000
    await until(lambda: session.of("session.deleted"))
    assert session.of("session.deleted")[0]["seq"] > last


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
async def test_an_earlier_releases_sessions_are_exported_and_deleted(release, context, fake, monkeypatch):
    # The recorded sessions work in the system's folders, and this machine's files are none of the test's business.
    monkeypatch.setattr(known, "search", lambda roots: Candidates())
    shutil.copytree(release / "data", context.data.root)
    async with hub_api(context) as api:
        for session in api.hub.sessions():
            assert session.id in await api.hub.upkeep.export(session.id, "markdown")
        while left := await ids(api):
            await api.ok("DELETE", f"sessions/{left[0]}?force=true")
        assert {each.type for each in api.hub.replay(None)} == {"session.deleted"}
    assert "the-hosts-own-id" in fake.deleted


def test_only_conversations_that_no_terminal_has_had_are_the_sessions_own():
    def said(imported=False):
        return events.Message(id="m", role="user", text="hi", imported=imported)

    def on(conversation, time):
        return events.SessionUpdated(conversation=conversation, time=time)

    switched, ended = events.ConversationSwitched(), events.TurnEnded(status="completed", time=5)
    crashed = events.TurnEnded(status="failed", problem=Problem.HUB_FAILED, time=99)
    assert conversations_of([on("t", 1), said(True), said(), ended]) == ({}, {"t"})
    assert conversations_of([on("t", 1), said(), switched, said(), on("a", 3), ended]) == ({"a": 5}, {"t"})
    assert conversations_of([said(True), said(), on("a", 2), crashed]) == ({"a": 2}, set())
    assert conversations_of([said(), on("a", 2), ended, said(True), switched, on("b", 7)]) == ({"b": 7}, {"a"})
