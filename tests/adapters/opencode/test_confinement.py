"""What can and cannot get out of the sandboxed server, part by part."""

import asyncio
import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys

import pytest

from bridge.model.adapter import HostContext, Launch
from bridge.sandbox import whole_process
from bridge_adapters.opencode import HOST, database
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v1.confinement import find_database
from bridge_adapters.opencode.v1.logins import Logins
from bridge_adapters.opencode.v1.relay import OutputRelay
from tests.support.adapter_rig import adapter_rig
from tests.support.disk import snapshot
from tests.support.hosts import program


@pytest.mark.parametrize("overlays", [True, False])
def test_an_enclosed_process_changes_only_what_it_is_given(tmp_path, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr(whole_process, "_taking_overlays", lambda *_: [])
    top = tmp_path / "top"
    for name in ("plain", "cache", "given", "secret"):
        (top / name).mkdir(parents=True)
        (top / name / "old").write_text(f"{name} ")
    (top / "cache" / "token").write_text("token ")
    (top / "link").symlink_to("secret")
    hidden, throwaway = [str(top / "secret"), str(top / "cache" / "token")], [top / "cache", top / "link"]
    enclosure = whole_process.Enclosure(hidden, [], [top / "given"], throwaway, {})
    prefix = whole_process.enclosing_prefix(shutil.which("bwrap"), enclosure, tmp_path)
    connect = (
        "import socket as s; s.socketpair(); print('pair', end=' '); s.socket(s.AF_UNIX).connect('s'); print('in')"
    )
    line = f'cat */old cache/token; for f in */; do echo new > $f/new; done; cat cache/new; "$0" -c "{connect}"'

    def run(prefix):
        argv = [*prefix, "/bin/sh", "-c", line, sys.executable]
        return subprocess.run(argv, cwd=top, env={"PATH": os.defpath}, capture_output=True, check=False).stdout.split()

    with contextlib.chdir(top), socket.create_server("s", family=socket.AF_UNIX):
        before = snapshot(top)
        assert run(prefix) == b"cache given plain new pair".split()
        assert snapshot(top) == before | {"given/new": b"new\n"}
        assert run([]) == b"cache given secret plain secret token new pair in".split()
        assert (top / "plain" / "new").exists()


async def test_a_relayed_command_runs_once_with_its_output_and_status(tmp_path):
    relay = OutputRelay({"PATH": os.defpath}, tmp_path)
    await relay.start()

    async def run(launch):
        process = await asyncio.create_subprocess_exec(launch.wrapper, "touch other", env=launch.env, stdout=-1)
        return (await process.communicate())[0], process.returncode

    command = r"head -c 300000 /dev/zero; printf '%s' $MARK$PWD; exit 3"
    launch = relay.stand_in(Launch({"MARK": "m"}), command, str(tmp_path))
    assert await run(launch) == (bytes(300000) + f"m{tmp_path}".encode(), 3)
    assert await run(launch) == (b"", 126)
    launch = relay.stand_in(Launch({}), "echo late", str(tmp_path))
    relay.withdraw()
    assert await run(launch) == (b"", 126)
    assert b"No such file" in (await run(relay.stand_in(Launch({}), "true", str(tmp_path / "gone"))))[0]
    await relay.close()


def test_only_renewed_tokens_come_back(tmp_path):
    (private := tmp_path / "private").mkdir()
    login = {"type": "oauth", "access": "a", "refresh": "r", "expires": 1}
    users = {"one": login, "two": {"type": "api", "key": "k"}}
    (tmp_path / "auth.json").write_text(json.dumps(users))
    logins = Logins(tmp_path, private)
    assert json.loads((private / "auth.json").read_text()) == users
    for expires in (2, 3):
        renewed = login | {"refresh": f"r{expires}", "expires": expires}
        changed = {"one": renewed | {"enterpriseUrl": "x"}, "two": renewed, "three": {"type": "wellknown"}}
        (private / "auth.json").write_text(json.dumps(changed))
        logins.return_renewals()
        assert json.loads((tmp_path / "auth.json").read_text()) == users | {"one": renewed}


@pytest.mark.hosts
async def test_events_reach_only_their_own_conversation(tmp_path):
    async with adapter_rig(HOST, tmp_path) as rig:
        users = await find_database(HostContext(program("opencode"), rig.env, tmp_path))
    project = OpenCodeProject(rig.workspace, (rig.workspace,), None)

    def created(session, **info):
        return "session.created", {"sessionID": session, "info": {"projectID": "global", **info}}

    def said(session, message, words):
        return "message.updated", {"sessionID": session, "info": {"id": message, "words": words}}

    def rows(file, query):
        with contextlib.closing(sqlite3.connect(file)) as db:
            return sorted(db.execute(query))

    database.store(users, project, "other", [created("other"), said("other", "m1", "old")], new=True)
    with pytest.raises(sqlite3.IntegrityError):
        database.store(users, project, "other", [created("other")], new=True)
    allow = [{"permission": "*", "pattern": "*", "action": "allow"}]
    events = [created("own"), created("child", parentID="own", directory="/", permission=allow)]
    events += [created("other", parentID="own"), created("stray"), said("other", "m2", "x"), said("own", "m1", "x")]
    events += [("message.removed", {"sessionID": "own", "messageID": "m1"}), said("child", "m3", "new")]
    database.store(users, project, "own", events, new=True)
    assert rows(users, "SELECT id, json_extract(data, '$.words') FROM message") == [("m1", "old"), ("m3", "new")]
    assert set(rows(users, "SELECT directory, permission FROM session")) == {(str(rig.workspace), None)}
    database.seed(users, tmp_path / "private.db", "own")
    assert rows(tmp_path / "private.db", "SELECT id FROM session UNION SELECT id FROM message") == [
        ("child",),
        ("m3",),
        ("own",),
    ]
