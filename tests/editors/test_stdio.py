"""`bridge acp` as an editor's child, on its private hub. No host is installed, which keeps it cheap."""

import pytest
from acp import RequestError

from tests.support.editor import editor_running


async def test_it_outlasts_bad_lines_names_a_missing_host_and_ends_with_its_input(tmp_path, workspace):
    (data := tmp_path / "data").mkdir(exist_ok=True)
    (data / "config.toml").write_text('sandbox = "off"\n')
    env = {"HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(data), "PATH": str(tmp_path / "no-programs")}
    async with editor_running(env, "--host", "codex", "--mode", "plan") as editor:
        editor.process.stdin.write(b"{cut off\n\xff\xfe\n[]\r\n" + b"x" * (1 << 20) + b"\n")
        id = await editor.new(workspace)
        assert editor.opened.modes.current_mode_id == "plan"
        with pytest.raises(RequestError, match=r"Codex is not installed.*hosts install codex"):
            await editor.prompt("hello")
        await editor.agent.close_session(session_id=id)
        await editor.load(workspace, id)
        assert editor.text("user_message_chunk") == "hello"
    assert (editor.process.returncode, editor.errors) == (0, "")
