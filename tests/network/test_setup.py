from pathlib import Path

import pytest

from tests.support.repository import make_repository
from tests.support.waiting import until


@pytest.mark.release
async def test_setup_downloads_and_asks_where_a_check_is_refused(api, workspace, internet, side_of):
    (workspace / ".bridge").mkdir()
    (workspace / "get.sh").write_text("curl -sS https://pypi.org/listed; curl -fsS https://cdn.example.test/other")
    (workspace / ".bridge/project.toml").write_text('setup = "sh get.sh > got"\ncheck = "sh get.sh"')
    make_repository(workspace)
    await api.trust(workspace)
    session = await api.session("fake", workspace, "workspace", worktree=True)
    (card,) = await until(api.hub.cards)
    await session.send("go")
    await api.ok("POST", f"cards/{card.id}", {"answer": "allow"})
    (await side_of(session)).end()
    await session.completed()
    state = await session.state()
    assert Path(state["cwd"], "got").read_text() == "GET pypi.org/listed\nGET cdn.example.test/other\n"
    other = await api.session("fake", workspace, "workspace")
    await api.ok("POST", f"sessions/{other.id}/check")
    await until(lambda: any(each["check"]["state"] == "failed" for each in other.of("check.changed")))
    assert ("GET pypi.org/listed" in (await other.state())["check"]["output"], other.of("card.opened")) == (True, [])
