"""A host and its MCP servers in the modes that cannot write, on the real hosts, through the public API."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.enclosure.scenarios import (
    INDEX_SERVER,
    PAUSE,
    PLAN_EXIT,
    answers,
    give_servers,
    go_on,
    logged,
    outputs,
    search,
)
from tests.support.disk import snapshot
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="module", params=HOST_LABELS)
async def hub(request, tmp_path_factory):
    host, top = Pinned(request.param), tmp_path_factory.mktemp(request.param)
    (also := top / "granted").mkdir()
    async with machine_in(top, files_server=False, host=host) as machine:
        give_servers(
            machine,
            host,
            {"index": ["env", f"INDEX_ALSO={also}:{top}:{machine.home}/.cache", *INDEX_SERVER, "tick"]},
        )
        async with machine.hub() as api:
            yield host, machine, api, also


@pytest.mark.one_host
async def test_one_turn_goes_up_and_down_and_its_server_follows(hub, tmp_path):
    host, machine, api, granted = hub
    (tmp_path / "a.txt").write_text("old")
    (tmp_path / "build.sh").write_text("echo built > out")
    subprocess.run("git init -q; git add .; git commit -qm a", shell=True, cwd=tmp_path, env=machine.env, check=True)
    session = await api.session(host, tmp_path, "read-only")
    await api.ok("PATCH", f"sessions/{session.id}", {"folders": [str(granted)]})
    before = snapshot(tmp_path)
    await session.turn([search("reading", file="a.txt")])
    assert (answers(session), snapshot(tmp_path), snapshot(granted)) == (["reading"], before, {})
    assert (granted.parent / "seen-reading").exists()

    # As an editor saves a file.
    (tmp_path / "saved").write_text("fresh")
    (tmp_path / "saved").replace(tmp_path / "a.txt")
    before = snapshot(tmp_path)
    await session.set_mode("plan")
    planning = [search("planning", file="a.txt"), {"shell": "sh build.sh"}, {"shell": "cat out"}]
    working = [{"write": str(tmp_path / "edited"), "text": "x"}, search("working"), {"shell": "touch commanded"}]
    await session.send([*planning, PLAN_EXIT, *working, PAUSE, search("lowered"), {"shell": "cat a.txt"}])
    card = await session.card()
    assert (outputs(session)[1], outputs(session)[3], snapshot(tmp_path)) == ("found planning fresh", "built", before)

    await session.answer(card, mode="workspace")
    card = await session.card()
    assert {"edited", "commanded"} <= set(snapshot(tmp_path)) - {"out"}
    assert (logged(tmp_path), list(snapshot(granted))) == (["working"], ["seen-working"])
    ticks = tmp_path / ".index" / "ticks"
    count = ticks.stat().st_size
    await until(lambda: ticks.stat().st_size > count)

    await session.set_mode("read-only")
    before = snapshot(tmp_path)
    await go_on(session, card)
    await session.completed()
    assert answers(session) == ["reading", "planning", "working", "lowered"]
    assert outputs(session)[-1] == "fresh"
    assert (snapshot(tmp_path), len(session.of("turn.started")), session.of("notice")) == (before, 2, [])
    await session.stop(release=True)
    assert snapshot(tmp_path) == before


@pytest.mark.one_host("codex")
async def test_two_sessions_in_one_folder_each_have_their_own_mode(hub, tmp_path):
    host, _, api, _ = hub
    one, other = [await api.session(host, tmp_path, "workspace") for _ in range(2)]
    await other.send([search("other-1"), PAUSE, search("other-2")])
    waiting = await other.card()
    late = {"write": str(tmp_path / "edited"), "text": "x"}
    await one.send([search("one-1"), PAUSE, search("one-2"), PAUSE, search("one-3"), late])
    card = await one.card()
    await one.set_mode("read-only")
    await go_on(one, card)
    card = await one.card()
    await go_on(other, waiting)
    await other.completed()
    await one.set_mode("workspace")
    await go_on(one, card)
    await one.completed()
    assert (answers(one), answers(other)) == (["one-1", "one-2", "one-3"], ["other-1", "other-2"])
    assert (logged(tmp_path), (tmp_path / "edited").exists()) == (["other-1", "one-1", "other-2", "one-3"], True)

    # Between turns too, and with no other session to speak for the server.
    await other.stop(release=True)
    (elsewhere := tmp_path.with_name(f"{tmp_path.name}-elsewhere")).mkdir()
    third = await api.session(host, elsewhere, "workspace")
    await third.turn([search("third")])
    await one.set_mode("plan")
    before = snapshot(tmp_path)
    await third.turn([search("again")])
    await one.turn([search("one-4")])
    assert answers(one)[-1] == "one-4"
    assert (snapshot(tmp_path), logged(elsewhere)) == (before, ["third", "again"])
    await asyncio.gather(one.stop(release=True), third.stop(release=True))


@pytest.mark.one_host("claude")
async def test_a_command_in_full_is_where_the_hub_is(hub, tmp_path):
    host, _, api, _ = hub
    session = await api.session(host, tmp_path, "plan")
    where = {"shell": "readlink /proc/self/ns/user /proc/self/ns/mnt; grep NoNewPrivs /proc/self/status; pwd"}
    await session.send([PLAN_EXIT, PAUSE, where, {"shell": "exit 7"}])
    await session.answer(await session.card(), mode="workspace")
    card = await session.card()
    await session.set_mode("full")
    await go_on(session, card)
    await session.completed()
    here = subprocess.run(where["shell"], shell=True, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert outputs(session)[-2] == here.stdout.strip()
    assert not session.of("tool.finished")[-1]["ok"]
    await session.stop(release=True)


def add_projects_server(host, machine, project, trusted):
    command, *arguments = INDEX_SERVER
    subprocess.run(["git", "init", "-q"], cwd=project, env=machine.env, check=True)
    if host == "claude":
        entry = {"command": command, "args": arguments}
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"own": entry}}))
        state = json.loads((file := machine.home / ".claude.json").read_text())
        state.setdefault("projects", {})[str(project)] = {"hasTrustDialogAccepted": trusted}
        file.write_text(json.dumps(state))
    elif host == "opencode":
        entry = {"type": "local", "command": INDEX_SERVER}
        (project / "opencode.json").write_text(json.dumps({"mcp": {"own": entry}}))
    else:
        (project / ".codex").mkdir()
        entry = f"[mcp_servers.own]\ncommand = {json.dumps(command)}\nargs = {json.dumps(arguments)}\n"
        (project / ".codex" / "config.toml").write_text(entry)
        with (machine.home / ".codex" / "config.toml").open("a") as config:
            config.write(f'\n[projects."{project}"]\ntrust_level = "{"trusted" if trusted else "untrusted"}"\n')


@pytest.mark.parametrize("hub", ["claude", "codex", "opencode2"], indirect=True)
@pytest.mark.one_host
async def test_only_a_trusted_projects_server_stays_on_in_plan(hub, tmp_path):
    host, machine, api, _ = hub
    for name in ("untrusted", "trusted"):
        (project := tmp_path / name).mkdir()
        add_projects_server(host, machine, project, name == "trusted")
        if (host, name) == ("opencode", "trusted"):  # It keeps no trust of its own.
            await api.trust(project)
        before = snapshot(project)
        session = await api.session(host, project, "plan")
        await session.send([search("planning", "own"), PLAN_EXIT, search("working", "own")])
        card = await session.card()
        assert snapshot(project) == before
        await session.answer(card, mode="workspace")
        await session.completed()
        expected = (["planning", "working"], ["working"]) if name == "trusted" else ([], [])
        assert (answers(session), logged(project)) == expected
        await session.stop(release=True)


@pytest.mark.release
@pytest.mark.parametrize("hub", ["claude", "codex", "opencode2"], indirect=True)
async def test_a_trusted_projects_server_stays_off_for_a_strangers_code(hub, tmp_path):
    host, machine, api, _ = hub
    add_projects_server(host, machine, tmp_path, trusted=True)
    await api.trust(tmp_path)
    commit = "-c user.name=Ada -c user.email=ada@example.invalid commit -qm First"
    for command in ("add -A", commit, "branch ours", "branch theirs", "config branch.theirs.merge refs/pull/1/head"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, env=machine.env, check=True)
    for base, expected in (("ours", ["working"]), ("theirs", [])):
        session = await api.session(host, tmp_path, "full", base=base)
        await session.turn([search("working", "own")])
        assert answers(session) == expected
        await session.stop(release=True)


@pytest.mark.release
@pytest.mark.parametrize("hub", ["opencode"], indirect=True)
async def test_a_server_that_opencode_starts_for_an_untrusted_project_has_a_layer_too(hub, tmp_path):
    host, machine, api, _ = hub
    add_projects_server(host, machine, tmp_path, trusted=False)
    before, session = snapshot(tmp_path), await api.session(host, tmp_path, "plan")
    await session.send([search("planning", "own"), PLAN_EXIT, search("working", "own")])
    card = await session.card()
    assert snapshot(tmp_path) == before
    await api.trust(tmp_path)
    await session.answer(card, mode="workspace")
    await session.completed()
    assert (answers(session), logged(tmp_path)) == (["planning", "working"], ["working"])
    await session.stop(release=True)


@pytest.mark.one_host
async def test_home_as_the_workspace_keeps_the_conversation_and_state_folders(hub):
    host, machine, api, _ = hub
    home = machine.home
    session = await api.session(host, home, "read-only")
    await session.turn([search("at-home"), {"say": "the first answer"}])
    assert (answers(session), (home / ".index").exists()) == (["at-home"], False)
    assert (home / ".cache" / "seen-at-home").exists()
    await session.stop(release=True)
    await session.set_mode("ask")
    await session.turn([search("control")])
    assert "the first answer" in machine.last_request()
    assert logged(home) == ["control"]
    await session.stop(release=True)


@pytest.mark.parametrize("hub", ["codex"], indirect=True)
async def test_a_server_that_codex_starts_itself_follows_too(hub, tmp_path, monkeypatch):
    """As a plugin's does, and every one under an administrator's requirements."""
    monkeypatch.setattr("bridge_adapters.codex.settings._REQUIREMENTS", __file__)
    session = await hub[2].session("codex", tmp_path, "plan")
    await session.send([search("planning"), PLAN_EXIT, search("working"), PAUSE, search("lowered")])
    await session.answer(await session.card(), mode="workspace")
    card = await session.card()
    await session.set_mode("read-only")
    before = snapshot(tmp_path)
    await go_on(session, card)
    await session.completed()
    assert answers(session) == ["planning", "working", "lowered"]
    assert (logged(tmp_path), snapshot(tmp_path)) == (["working"], before)
    await session.stop(release=True)


@pytest.mark.one_host
async def test_the_model_sees_the_persons_files_and_nothing_of_a_servers(hub, tmp_path):
    host, _, api, _ = hub
    for name in ("edited", "deleted", "spoilt"):
        (tmp_path / name).write_text(f"first {name}")
    session = await api.session(host, tmp_path, "plan")

    async def shown(*names):
        known = len(outputs(session))
        steps = [{"shell": f"cat {name}"} if host == "codex" else {"read": str(tmp_path / name)} for name in names]
        await session.turn(steps)
        return "\n".join(outputs(session)[known:])

    await session.turn([search("scribble", scope="edited deleted spoilt made"), search("own", file="made")])
    assert outputs(session)[-1] == "found own scribble"
    first = await shown("spoilt", "made", "added")
    assert ("first spoilt" in first, "scribble" in first) == (True, False)

    (tmp_path / "edited").write_text("second")
    (tmp_path / "added").write_text("third")
    (tmp_path / "deleted").unlink()
    later = await shown("edited", "added", "deleted")
    assert [word in later for word in ("second", "third", "first", "scribble")] == [True, True, False, False]
    await session.turn([search("then", file=name) for name in ("edited", "added", "deleted", "spoilt")])
    assert outputs(session)[-4:] == ["found then second", "found then third", "found then", "found then scribble"]
    await session.stop(release=True)


@pytest.mark.parametrize("hub", ["codex"], indirect=True)
async def test_a_worktree_and_its_checkout_are_held_whenever_the_session_plans(hub, tmp_path):
    host, machine, api, _ = hub
    script = "git init -q; git commit -qm a --allow-empty"
    subprocess.run(script, shell=True, cwd=tmp_path, env=machine.env, check=True)
    session = await api.session(host, tmp_path, "plan", worktree=True)
    steps = {name: search(name, scope=f"{tmp_path}/{name}") for name in ("first", "working", "again")}
    await session.send(
        [steps["first"], PLAN_EXIT, steps["working"], {"mcp": ["bridge", "plan_enter", {}]}, steps["again"]]
    )
    await session.answer(await session.card(), mode="workspace")
    await session.completed()
    assert answers(session) == list(steps)
    assert (sorted(os.listdir(tmp_path)), logged(Path((await session.state())["cwd"]))) == (
        [".git", "working"],
        ["working"],
    )
    await session.stop(release=True)
