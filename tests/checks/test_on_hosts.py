import pytest

from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in
from tests.support.repository import make_repository

pytestmark = [pytest.mark.hosts, pytest.mark.release]


@pytest.mark.parametrize("host", HOST_NAMES)
async def test_set_up_checked_and_reviewed_with_no_card(tmp_path, workspace, write, host):
    settings = 'setup = "mkdir -p out; echo built > out/a"\ncheck = "sh test.sh"\nretries = 0'
    test = "cat out/a a.txt | tee litter | tr '\\n' +; grep -q two a.txt"
    write(workspace, {".bridge/project.toml": settings, ".gitignore": "out/\n", "test.sh": test})
    make_repository(workspace)
    (tmp_path / "machine").mkdir()
    async with machine_in(tmp_path / "machine", host=host) as machine, served(machine.env) as api:
        await api.trust(workspace)
        parent = await api.session(host, workspace, "workspace")
        change = script.prompt([{"shell": "cat a.txt"}, {"shell": "echo two > a.txt"}])
        done = await bridge(machine.env, "dispatch", "--session", parent.id, "--wait", change)
        assert (done.code, "Check (sh test.sh): checked." in done.out) == (0, True), done
        author = await parent.worker()
        options = {"class": "review", "host": host, "about": author.id, "wake": False}
        reviewer = await parent.dispatch([{"shell": "sh test.sh"}], **options)
        await reviewer.result()
        assert "built+two+" in reviewer.of("tool.finished")[0]["output"]
        assert (await api.ok("GET", f"sessions/{author.id}/unmerged"))["files"] == 1
        assert (await bridge(machine.env, "setup", author.id)).out.strip() == "Setup passed."
        write((await author.state())["cwd"], {"test.sh": "echo faked"})
        again = await bridge(machine.env, "verify", author.id)
        assert (again.code, "faked" in again.err, "test.sh: changed, and the check runs it" in again.out) == (
            1,
            True,
            True,
        )
        assert "passed a check that it changed" in (await bridge(machine.env, "ls")).out
        assert not [event for event in api.events if event["type"] == "card.opened"]
