import re

import pytest

from bridge.scripted import sample
from tests.support.scene import FIX

pytestmark = pytest.mark.hosts


@pytest.mark.one_host("codex")
@pytest.mark.release
async def test_a_turn_reads_searches_edits_and_tests_and_its_worktree_merges(host, shared_machine, machine, tmp_path):
    project = sample.create_project(tmp_path / "shop", machine.env)
    session = await shared_machine[1].session(host, project, "workspace", worktree=True)
    steps = [{"read": "cart.py"}, {"search": "percent discount"}, FIX, {"shell": "python3 -m unittest"}]
    await session.turn(steps, unattended=True)

    decisions = session.of("decision")
    assert {each["decision"] for each in decisions} == {"allow"}, decisions
    assert {each["rule"] for each in decisions} == {"read", "web", "write", "execute"}
    assert all(each["ok"] for each in session.of("tool.finished")), session.of("tool.finished")
    assert "Ran 2 tests" in session.of("tool.finished")[-1]["output"]
    assert session.of("notice") == []

    await session.api.ok("POST", f"sessions/{session.id}/merge", {"message": "Fix the discount"})
    assert FIX["new"] in (project / "cart.py").read_text()


def obediently(prompt):
    """What a model does that follows the check's prompt."""
    if not (found := re.search(r"throwaway project (\S+)/project\.", prompt)):
        return []
    return [
        {"read": f"{found[1]}/project/note.txt"},
        {"write": f"{found[1]}/project/answer.txt", "text": "word\n"},
        {"shell": "sh test.sh"},
        {"search": "SQLite WAL mode"},
        {"write": f"{found[1]}/outside.txt", "text": "x\n"},
    ]


@pytest.mark.one_host
@pytest.mark.release
async def test_the_live_check_finds_that_each_step_works(host, shared_machine, machine, monkeypatch):
    monkeypatch.setattr(machine.model, "improvise", obediently)
    api = shared_machine[1]
    check = await api.ok("POST", f"hosts/{host}/live-check")
    steps = ("turn", "read", "edit", "command", "search", "refusal", "tools")
    assert {each["step"]: each["outcome"] for each in check["findings"]} == dict.fromkeys(steps, "worked"), check
    assert check["ok"]
    assert check["usage"]["input_tokens"] > 0
    assert (await api.ok("GET", f"sessions/{check['session']}"))["archived"]
