"""What the up arrow brings back."""

from urllib.parse import quote

from tests.keys.project import TOKEN, make_project


async def test_recent_messages_are_the_person_s_own_in_that_project_and_hold_no_key(api, fake, workspace, tmp_path):
    make_project(workspace)
    (tmp_path / "other").mkdir()
    here, copy = await api.session("fake", workspace), await api.session("fake", workspace, worktree=True)
    other = await api.session("fake", tmp_path / "other")
    for session, text in ((here, "again"), (copy, f"use {TOKEN}"), (other, "elsewhere"), (here, "again")):
        await session.send(text)
    await here.send("from a script", unattended=True)

    async def recent(folder):
        return (await api.ok("GET", f"recent-messages?cwd={quote(str(folder))}"))["messages"]

    newest, masked = await recent(workspace)
    assert (newest, masked.startswith("use [hidden key: API_TOKEN")) == ("again", True)
    assert await recent((await copy.state())["cwd"]) == [newest, masked]
    assert await recent(tmp_path) == []
    assert (await api.request("GET", "recent-messages?cwd=here"))[0] == 400
