"""The built-in skills that Claude Code lets only a person start."""

import pytest

from bridge_adapters.claude.typed_commands import SKILLS
from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.release]


async def test_they_run_when_typed_and_their_arguments_bring_in_no_file(tmp_path, workspace):
    (outside := tmp_path / "outside.txt").write_text("words from outside")
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub(only="claude") as api:
        session = await api.session("claude", workspace, "read-only")
        await session.turn("/verify it", expand=False)
        assert "<command-name>/verify" not in machine.last_request()
        for name in SKILLS:
            machine.model.requests.clear()
            await session.turn(f"/{name} the cart, see @{outside} too", unattended=True)
            assert machine.model_saw(f"<command-name>/{name}</command-name>")
            assert not machine.model_saw("words from outside")
        assert machine.model_saw("read-only")
