import asyncio
import base64
import json
import os
from dataclasses import replace

import pytest

from bridge.hub.gate import own_calls
from bridge.hub.library.catalogue import library_in
from bridge.hub.session.messages import Outgoing
from bridge.model.calls import Call, Conversation, Edit, FileChange
from tests.keys.project import VALUES, make_project
from tests.library.files import fill_home, put, skill
from tests.support.api import SessionApi
from tests.support.images import PNG
from tests.support.processes import names_running_in
from tests.support.waiting import until

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c"


def upload(name, data):
    return {"name": name, "data": base64.b64encode(data).decode()}


def notes(session):
    return [note for event in session.of("message.expanded") for note in event["notes"]]


async def test_paths_bring_in_files_lines_and_listings(session, workspace, heard, fake):
    (workspace / "src").mkdir()
    (workspace / "src" / "a.py").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree")
    (workspace / "wide.txt").write_text("wide\n", encoding="utf-16")
    (workspace / "shot.png").write_bytes(PNG)
    typed = "See @src/a.py:2-9, @src/a.py @wide.txt @./src/ @shot.png, says @ada"
    assert (await heard(session, typed)).split("\n\n") == [
        typed,
        '<file path="src/a.py" lines="2-3">\ntwo\nthree\n</file>',
        '<file path="src/a.py">\none\ntwo\nthree\n</file>',
        '<file path="wide.txt">\nwide\n</file>',
        '<folder path="./src/">\na.py\n</folder>',
        "The image shot.png comes with this message.",
    ]
    assert [each.path.read_bytes() for each in fake.sessions[0].prompts[0].images] == [PNG]
    assert [each["text"] for each in session.of("message")] == [typed]
    assert [each["decision"] for each in session.of("decision")] == ["allow"] * 5
    assert await heard(session, "Ask @ada or a@b.c") == "Ask @ada or a@b.c"
    assert len(session.of("message.expanded")) == 1


async def test_what_cannot_be_brought_in_becomes_a_note(session, workspace, heard):
    (workspace / "a.bin").write_bytes(b"\0\1\2")
    (workspace / "long.txt").write_text("123456789\n" * 50_000)
    os.mkfifo(workspace / "pipe")
    text = await heard(session, "@a.bin @pipe @long.txt:50001 @long.txt @long.txt:49999-50000")
    assert notes(session) == [
        "@a.bin was left out. It is not text, so the agent has to open it with a tool.",
        "@pipe was left out. It is a device, a pipe or a socket.",
        "@long.txt:50001 was left out. It ends at line 50000.",
        "@long.txt is too long, and is cut at line 10000.",
    ]
    assert all(note in text for note in notes(session))
    assert text.count("123456789") == 10_002


async def test_secrets_rules_and_keys_hold(api, session, workspace, heard, command, context, tmp_path):
    (tmp_path / "home" / ".ssh").mkdir()
    (tmp_path / "home" / ".ssh" / "id_rsa").write_text("PRIVATE-BITS")
    (workspace / "link").symlink_to(tmp_path / "home" / ".ssh" / "id_rsa")
    (workspace / "denied.txt").write_text("DENIED-BITS")
    (workspace / ".env").write_text(f"API_KEY={KEY}\n")
    (workspace / "edge.txt").write_text("x" * 99_980 + f" {KEY} " + "y" * 50_000)
    context.data.rules.write_text('version = 1\n[[deny]]\nread = "denied.txt"\n')
    command("keys", f"{KEY} !`cat .env` !`cat ~/.ssh/id_rsa` @link")
    text = await heard(
        session, "/keys @~/.ssh/id_rsa @denied.txt @.env @edge.txt", files=[upload("copy", KEY.encode())]
    )
    for hidden in ("PRIVATE-BITS", "DENIED-BITS", KEY[:16]):
        assert hidden not in text + str(await session.stored())
    assert text.count("API_KEY=") >= 2
    assert [each["decision"] for each in session.of("decision")].count("deny") == 4


async def test_no_kind_of_key_file_shows_its_values(api, workspace, heard):
    make_project(workspace)
    text = await heard(await api.session("fake", workspace), "@deploy:3-4 @.env:3-6 @apps/api/.env.local @.git/config")
    assert text.count("<file") == 4
    assert [value for value in VALUES if value in text] == []


async def test_a_skill_has_its_own_files_and_the_model_cannot_mention_others(api, session, agent, workspace, fake):
    (folder := workspace / ".claude" / "skills" / "my skill").mkdir(parents=True)
    front = "---\r\nname: ship\r\ndescription: d\r\nmodel: other\r\n---\r\n"
    (folder / "SKILL.md").write_text(f"\ufeff{front}!`cat ${{CLAUDE_SKILL_DIR}}/one` by @two for $ARGUMENTS")
    for path in (folder / "one", folder / "two", workspace / "three"):
        path.write_text(f"{path.name}-text")
    expected = f"This is the skill ship. Its files are in {folder}.\n\none-text by @two for @three\n\n"
    expected += '<file path="two">\ntwo-text\n</file>'
    entry = library_in(api.hub.context, str(workspace)).find("ship")
    assert await api.hub.drive(session.id).expander.skill(entry, "@three") == expected
    agent.end()
    await session.send("/ship @three")
    assert (await fake.prompted(2)).prompts[-1].text == f'{expected}\n\n<file path="three">\nthree-text\n</file>'
    assert await until(lambda: notes(session)) == ["/ship names the model other. It runs on the session's model."]


async def test_a_path_outside_asks_and_a_link_swapped_meanwhile_is_not_followed(session, fake, tmp_path):
    for name in ("one", "two", "other"):
        (tmp_path / "home" / name).write_text(f"{name}-bits")
    await session.send("@~/one @~/two")
    await session.answer(await session.card())
    card = await session.card()
    (tmp_path / "home" / "two").unlink()
    (tmp_path / "home" / "two").symlink_to("other")
    await session.answer(card)
    text = (await fake.prompted()).prompts[0].text
    assert "one-bits" in text
    assert "other-bits" not in text


async def test_a_mentioned_file_counts_as_read(api, workspace, fake):
    for name in ("read", "unread"):
        (workspace / name).write_text("old\n")
    session = await api.session("fake", workspace, "workspace")
    await session.send("Rewrite @read")
    agent = await fake.prompted()
    verdicts = [await agent.call(Edit((FileChange(name, "new"),)), id=name) for name in ("read", "unread")]
    assert [each.allowed for each in verdicts] == [True, False]


async def test_inline_commands_follow_the_mode_whatever_the_command_allows_itself(api, workspace, command, heard, fake):
    (workspace / "out").write_text("!`touch again` @out $0")
    command("go", "---\nallowed-tools: Bash(*)\n---\n!`cat out` then !`touch made` for $0: !`echo $0` !`ls gone`")
    session = await api.session("fake", workspace, "read-only")
    text = await heard(session, '/go "a; touch injected"')
    assert text.startswith("!`touch again` @out $0 then [bridge: `touch made` was not run. ")
    assert "for a; touch injected: a; touch injected " in text
    assert "<file" not in text
    assert sorted(os.listdir(workspace)) == [".claude", "out"]

    command("go", "---\nallowed-tools: Bash(*)\n---\n!`touch declined` !`touch made; echo bad >&2; exit 3`")
    await session.set_mode("ask")
    await session.send("/go")
    await session.answer(await session.card(), "deny", message="Not that.")
    await session.answer(await session.card())
    text = (await fake.prompted(2)).prompts[-1].text
    assert "They said: Not that." in text
    assert text.endswith("bad\n[bridge: `touch made; echo bad >&2; exit 3` failed. It ended with status 3.]")
    assert sorted(os.listdir(workspace)) == [".claude", "made", "out"]


@pytest.mark.parametrize("sandbox", ["auto"])
async def test_an_inline_command_is_confined_and_can_be_undone(api, workspace, command, heard, tmp_path, monkeypatch):
    (workspace / "write.sh").write_text(f"echo in > made; echo out > {tmp_path}/home/escaped\n")
    (workspace / "slow.sh").write_text("echo started; sleep 60\n")
    command("go", "!`sh write.sh`")
    session = await api.session("fake", workspace, "workspace")
    await heard(session, "/go")
    assert (workspace / "made").exists()
    assert not (tmp_path / "home" / "escaped").exists()
    await session.send("/undo")
    assert not (workspace / "made").exists()

    monkeypatch.setattr(own_calls, "TIME_LIMIT_SECONDS", 2)
    command("go", "!`sh slow.sh`")
    hearing = asyncio.create_task(heard(session, "/go"))
    await until(lambda: "sleep" in names_running_in(tmp_path / "home"))
    assert await hearing == "started\n[bridge: `sh slow.sh` failed. It was ended at the time limit of 2 s.]"
    await until(lambda: "sleep" not in names_running_in(tmp_path / "home"))


async def test_a_flood_is_cut_and_a_server_is_not_waited_for(api, workspace, command, heard):
    command("go", "!`seq 200000` !`sleep 60 & echo up`")
    text = await heard(await api.session("fake", workspace, "full"), "/go")
    assert text.startswith("1\n2\n")
    assert text.endswith("\n200000 up")
    assert len(text) < 31_000


async def test_a_stop_ends_the_expansion_for_good(api, workspace, command, fake):
    command("go", "!`touch began; sleep 60` !`touch after`")
    session = await api.session("fake", workspace, "full")
    await session.send("/go")
    await session.send("next")
    await until((workspace / "began").exists)
    await session.stop()
    assert (await session.ended())["status"] == "stopped"
    assert [each.text for each in (await fake.prompted()).prompts] == ["next"]
    assert not await api.hub.drive(session.id).commands.any_running()
    assert len(session.of("tool.started")) == len(session.of("tool.finished")) == 1


async def test_a_queued_message_sees_the_files_as_they_are_at_its_turn(session, agent, workspace, fake):
    await session.send("Check @made")
    (workspace / "made").write_text("by the first turn")
    agent.end()
    assert "by the first turn" in (await fake.prompted(2)).prompts[-1].text


async def test_a_steered_command_runs_once_even_if_it_comes_too_late(session, agent, workspace, command, fake):
    command("go", "!`echo x >> runs; cat runs`")
    await session.send("/go", steer=True)
    card = await session.card()
    agent.end()
    await session.answer(card)
    assert (await fake.prompted(2)).prompts[-1].text == "x"

    dropped = await session.send("/go", steer=True)
    await until(lambda: len(session.of("card.opened")) == 2)
    await session.api.ok("DELETE", f"sessions/{session.id}/messages/{dropped['message']}")
    await until(lambda: len(session.of("card.closed")) == 2)
    assert (workspace / "runs").read_text() == "x\n"


async def test_other_peoples_text_is_never_expanded(api, session, workspace, command, heard, fake):
    (workspace / "a").write_text("contents")
    command("go", "!`cat a`")
    assert await heard(session, "/go @a", may_raise_mode=False) == "/go @a"
    assert await heard(session, "/go @a", expand=False) == "/go @a"
    others = [Outgoing(origin, "/go @a", expand=True) for origin in ("chat", "agent")]
    for count, message in enumerate([*others, Outgoing("person", "/go @a", expand=True, untrusted=True)], 3):
        await api.hub._send(session.id, message)
        agent = await fake.prompted(count)
        assert agent.prompts[-1].text == "/go @a"
        agent.end()
        await session.completed()
    assert not session.of("tool.started")
    assert (await heard(session, "/go", may_raise_mode=False, expand=True)) == "contents"


async def test_forks_moves_and_edits_keep_what_the_model_got(api, session, workspace, command, heard, side_of, context):
    command("go", "Fix issue $0")
    (workspace / "a").write_text("contents")
    await heard(session, "/go 42", files=[upload("report.pdf", b"%PDF-1.7 \0")])
    first = session.of("message")[0]
    await api.ok("POST", f"sessions/{session.id}/rewind", {"message": first["id"], "text": "/go 43"})
    agent = await side_of(session, 2)
    assert agent.prompts[-1].text.startswith("Fix issue 43\n\nThe user attached report.pdf")
    agent.end()
    await session.completed()
    for way in ("fork", "move"):
        new = await api.ok("POST", f"sessions/{session.id}/{way}", {"host": "twin", "text": "Now @a"})
        prompt = (await side_of(SessionApi(api, new["id"]))).prompts[0]
        assert "contents" in prompt.text
        assert "User: Fix issue 43" in prompt.note
        assert str(context.data.attachments(new["id"])) in prompt.note
        assert (context.data.attachments(new["id"]) / first["files"][0]["id"]).exists()


async def test_files_of_any_kind(api, session, heard, fake, context):
    files = [upload("../../é b.html", b"<script>@a</script>"), upload("a.zip", b"PK\0"), upload("x.dat", PNG)]
    text = await heard(session, "", files=[*files, upload("empty", b"")], may_raise_mode=False)
    page, archive, _ = session.of("message")[0]["files"]
    assert (page["name"], page["size"], page["media_type"]) == ("é b.html", 19, "text/html")
    assert '<file path="é b.html">\n<script>@a</script>\n</file>' in text
    assert f"a.zip (3 bytes). It is at {context.data.attachments(session.id) / archive['id']}" in text
    assert len(fake.sessions[0].prompts[0].images) == 1
    assert notes(session) == []
    assert [each["title"] for each in session.of("tool.started")] == ["é b.html (attached)"]
    async with api.http.get(f"{api.url}/api/sessions/{session.id}/files/{page['id']}") as response:
        assert (await response.read(), response.content_type) == (b"<script>@a</script>", "application/octet-stream")
    assert (await api.request("GET", f"sessions/{session.id}/files/..%2F..%2Fbridge.db"))[0] == 404

    stored = sorted(context.data.attachments(session.id).iterdir())
    bad = {"text": "hi", "files": [upload("fine", b"new"), {"name": "bad", "data": "?"}]}
    status, answer = await api.request("POST", f"sessions/{session.id}/messages", bad)
    assert (status, answer["error"]["message"]) == (400, "`files`: `data` is not base64.")
    assert sorted(context.data.attachments(session.id).iterdir()) == stored


async def test_each_listed_name_can_be_typed_and_other_paths_stay_text(session, workspace, heard, command):
    (workspace / ".claude/commands/git").mkdir(parents=True)
    command("git/sync", "Sync $0")
    command("c++", "Compile")
    assert [await heard(session, text) for text in ("/git/sync main", "/c++")] == ["Sync main", "Compile"]
    for text in ("/git/other is gone", "/usr/bin/env", "/plan: later", "/a,b"):
        assert await heard(session, text) == text
    assert not notes(session)


async def test_an_inline_command_follows_the_hosts_settings_for_variables(session, workspace, tmp_path, heard, command):
    command("show", '!`echo "$OWN,$API_TOKEN,$CLONED,$BASH_ENV"`')
    own = {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1", "OWN": "own", "API_TOKEN": "t", "BASH_ENV": "/dev/null"}
    put(tmp_path, {"home/.claude/settings.json": json.dumps({"env": own})})
    put(workspace, {".claude/settings.json": json.dumps({"env": {"CLONED": "untrusted"}})})
    await session.set_mode("full")
    assert await heard(session, "/show") == "own,,,"


async def test_a_key_in_what_the_host_reads_by_itself_stops_subagents_and_reopens_it(session, workspace, heard, fake):
    put(workspace, {".env": f"STRIPE_KEY={KEY}\n"})
    await session.send("go")
    agent = await fake.prompted(1)
    call = Call("1", "Agent", Conversation("subagent"), {})
    assert (await agent.link.gate(call)).allowed
    put(workspace, {".claude/agents/payer.md": skill("payer", KEY)})
    assert "has got one of the project's keys" in (await agent.link.gate(replace(call, id="2"))).reason
    agent.end()
    await session.completed()
    await heard(session, "again")
    assert fake.sessions[-1].spec.library.refused_agents == ("payer",)


async def test_a_key_in_the_description_of_a_plugins_skill_fails_the_turn(session, workspace, tmp_path):
    put(tmp_path, {"home/.claude/settings.json": "{}"})
    fill_home(tmp_path / "home")
    put(workspace, {".env": f"STRIPE_KEY={KEY}\n"})
    put(tmp_path, {"home/.claude/plugins/cache/market/kit/1.0.0/skills/x/SKILL.md": f"---\ndescription: {KEY}\n---\nx"})
    await session.send("go")
    assert "skills/x/SKILL.md holds the value" in json.dumps(await session.ended())
