import pytest

from tests.support.cli import bridge

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("expand", [True, pytest.param(False, marks=pytest.mark.release)])
async def test_run_expands_only_when_told_to(machine, workspace, tmp_path, expand):
    (workspace / ".claude" / "commands").mkdir(parents=True)
    (workspace / ".claude" / "commands" / "fix.md").write_text("Fix issue-$0 !`touch made`")
    (workspace / "a.txt").write_text("mentioned-text")
    (tmp_path / "log.txt").write_text("attached-text")
    options = ("--cwd", workspace, "--attach", tmp_path / "log.txt", *["--expand"] * expand)
    result = await bridge(machine.env, "run", "--host", "claude", "--mode", "ask", *options, "/fix 42 @a.txt")
    assert result.code == 0, result
    assert machine.model_saw("attached-text")
    for text in ("Fix issue-42", "mentioned-text", "`touch made` was not run. Nobody is there"):
        assert machine.model_saw(text) == expand
    assert ("add --expand" in result.err) != expand
    assert not (workspace / "made").exists()
