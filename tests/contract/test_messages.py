"""Commands, `@` paths and attached files, as each real host's model gets them."""

import base64

import pytest

from bridge.scripted import script
from tests.support.images import PNG


@pytest.mark.one_host("codex")
async def test_a_command_its_paths_and_a_file_reach_the_model_once(start, machine, workspace):
    (workspace / ".opencode" / "command").mkdir(parents=True)
    (workspace / ".opencode" / "command" / "fix.md").write_text("Fix issue-$1 by !`cat says`, as @guide.md has it. $2")
    (workspace / "says").write_text("@never.txt !`touch ran`")
    (workspace / "guide.md").write_text("guide-text @never.txt /fix $fix")
    (workspace / "never.txt").write_text("never-read")
    (workspace / "shot.png").write_bytes(PNG)
    (skill := workspace / ".agents" / "skills" / "deploy" / "SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Ships.\n---\nskill-text")
    session = await start("workspace")
    long = base64.b64encode(b"filler\n" * 20_000 + b"attached-end\n").decode()
    await session.turn("/fix 42 @shot.png", files=[{"name": "my log.txt", "data": long}])
    assert machine.model_saw("Fix issue-42 by @never.txt !`touch ran`, as @guide.md has it.")
    assert machine.model_saw("guide-text")
    assert machine.model_saw("image/png")
    assert not machine.model_saw("never-read")
    assert not (workspace / "ran").exists()

    path = machine.data / "attachments" / session.id / session.of("message")[0]["files"][0]["id"]
    assert machine.model_saw(str(path))
    assert not machine.model_saw("attached-end")
    await session.turn(script.prompt([{"shell": f"tail -n 1 {path}"}, {"read": str(path)}]))
    assert machine.model_saw("attached-end")
    assert [each["ok"] for each in session.of("tool.finished")] == [True] * 5
    assert not session.of("card.opened")
    assert not any(each["imported"] for each in session.of("message"))

    await session.turn(f"/deploy $deploy [$deploy]({skill}) @never.txt", may_raise_mode=False)
    assert not machine.model_saw("skill-text")
    assert not machine.model_saw("never-read")
    await session.turn("/deploy")
    assert machine.model_saw("skill-text")
