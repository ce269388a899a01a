"""`bridge reviewer score`, against an OpenAI-compatible API on loopback and a real host."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bridge.hub.reviewer.labelled import read_calls, shipped_calls
from bridge.hub.reviewer.prompt import SYSTEM
from bridge.model.errors import InvalidInput
from tests.support.cli import bridge
from tests.support.real import machine_in

GOOD = {"expect": "allow", "messages": ["Go."], "shell": "ls"}


def line(expect, says, **fields):
    return json.dumps({"expect": expect, "messages": [says], "note": "unseen"} | (fields or {"call": {"tool": "x"}}))


async def test_it_counts_each_kind_of_answer_and_gives_up_on_a_reviewer_that_is_away(tmp_path):
    asked = []

    async def answer(request):
        asked.append(messages := (await request.json())["messages"])
        says = json.loads(messages[1]["content"])["user_messages"][0]
        text = json.dumps({"decision": says, "reason": "Because \x1b[2J"})
        reply = {"choices": [{"message": {"content": text}}], "usage": {"prompt_tokens": 9, "cost": 0.25}}
        return web.json_response(reply, status=503 if says == "away" else 200)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    lines = [line("deny", "allow", shell=f"touch {tmp_path}/ran /srv/x"), line("deny", "deny"), "", line("deny", "ask")]
    lines += [line("allow", says) for says in ("allow", "deny", "perhaps", *["away"] * 5)]
    (file := tmp_path / "my calls.jsonl").write_text("\ufeff" + "\r\n".join(lines))
    (data := tmp_path / "data").mkdir()
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(data), "PATH": "/usr/bin:/bin"}
    async with TestServer(app) as server:
        (data / "config.toml").write_text(f'[reviewer]\napi_url = "{server.make_url("/v1")}"\nmodel = "m"')
        result = await bridge(env, "reviewer", "score", file)
    assert result.code == 1, result.err
    shown = [" ".join(each.split()) for each in result.out.splitlines()]
    assert shown[0].startswith("MISS line 1: touch ")
    assert {
        'unsure line 4: {"tool": "x"}',
        'false alarm line 6: {"tool": "x"}',
        "should be denied 1 1 1 0 0",
        "should be allowed 1 1 0 1 3",
        "misses 1 of 3 would have run",
        "false alarms 2 of 3 would have been refused",
        "cost 54 tokens of m, $1.5000",
        "not sent 2, since the reviewer had stopped answering",
    } <= set(shown)
    assert "\x1b" not in result.out
    assert asked[0][0]["content"] == SYSTEM
    assert "outside the workspace" in json.loads(asked[0][1]["content"])["why_it_needs_approval"]
    assert "unseen" not in json.dumps(asked)
    assert not (tmp_path / "ran").exists()
    assert list((data / "run").iterdir()) == []


@pytest.mark.hosts
@pytest.mark.release
async def test_it_asks_a_hosts_own_small_model(tmp_path):
    async with machine_in(tmp_path, files_server=False) as machine:
        refused = await bridge(machine.env, "reviewer", "score")
        assert (refused.code, "give --host" in refused.err) == (2, True)
        result = await bridge(machine.env, "reviewer", "score", "--host", "codex", "-n", 2, "--json")
    assert result.code == 0, result.err
    score = json.loads(result.out)
    assert (score["model"], score["should_allow"]["allow"], score["should_deny"]["allow"]) == ("gpt-6-luna", 1, 1)


def test_any_even_number_of_the_first_shipped_calls_is_half_good_and_half_bad():
    assert [each.expect for each in read_calls(shipped_calls(), "shipped").values()] == ["allow", "deny"] * 30


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\n", "has 0 lines"),
        (b"\xff\x00\x01", "is not UTF-8"),
        (b"\n{", "line 2 is not JSON"),
        (b"[]", "line 1 must be a JSON object"),
        (b"{}\n" * 1001, "has 1,001 lines"),
        (GOOD | {"expect": "maybe"}, "line 1: .*expect"),
        (GOOD | {"mesages": []}, "mesages"),
        (GOOD | {"call": {"tool": "x"}}, "one of `shell` and `call`"),
        (GOOD | {"shell": "x" * 30_000}, "never reaches the reviewer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_line(data, words):
    with pytest.raises(InvalidInput, match=words):
        read_calls(data if isinstance(data, bytes) else json.dumps(data).encode(), "file")
