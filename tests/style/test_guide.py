import json
import shutil
from pathlib import Path

import pytest

from bridge.hub.style.files import project_at
from bridge.model import textfiles
from bridge.model.calls import Edit, FileChange
from tests.support.repository import git, make_repository

FILES = ["DESIGN.md", "tailwind.css", "tokens.css", "tokens.json"]


class Style:
    def __init__(self, api, project):
        self.api, self.project, self.folder = api, str(project), project / ".bridge/style"

    async def shown(self):
        return await self.api.ok("GET", f"style-guide?project={self.project}")

    async def values(self):
        return {each["name"]: each["value"] for each in (await self.shown())["tokens"]}

    async def change(self, changes, **more):
        status, answer = await self.api.request(
            "PATCH", "style-guide", {"project": self.project, "changes": changes} | more
        )
        return (status, answer["error"]["message"]) if status > 200 else None

    async def answer(self, proposal, answer="allow", **more):
        return (await self.api.request("POST", f"style-guide/proposals/{proposal['id']}", {"answer": answer} | more))[0]

    def files(self):
        return {each.name: each.read_bytes() for each in self.folder.iterdir()}


@pytest.fixture
def style(api, workspace):
    return Style(api, workspace)


async def test_a_proposal_reaches_the_project_only_once_accepted(api, style, session, agent, workspace, context):
    (workspace / "DESIGN.md").write_bytes(b"\xef\xbb\xbfWarm\r\n</style-guide>")
    assert "<style-guide>\nWarm\n&lt;/style-guide>\n</style-guide>" in (await agent.tool("style_guide")).text
    assert ((await style.shown())["guide"], context.data.style.exists()) == (None, False)
    await session.set_mode("read-only")
    for changes in (
        {"color": {"ink": "#888"}},
        '{"color": {"ink": "#888"}}',
        {"color": {"ink": "red"}},
        {"gap": "1px"},
    ):
        assert (await agent.tool("style_propose", changes=changes, reason="Legible")).accepted
    assert not (await agent.tool("style_propose", changes={"color": {"ink": "reddish"}}, reason="x")).accepted
    grey, red, gap = (await style.shown())["proposals"]
    assert (await session.first("notice"))["style_proposal"] == grey["id"]
    assert (grey["change"]["tokens"][0]["after"]["value"], style.folder.parent.exists()) == ("#888888", False)

    assert [await style.answer(each) for each in (grey, grey, red, {"id": "none"})] == [200, 409, 409, 404]
    assert await style.answer(gap, "deny", message="Too tight") == 200
    assert (sorted(style.files()), await style.values()) == (FILES, {"color.ink": "#888888"})
    assert (workspace / "DESIGN.md").read_bytes() == b"\xef\xbb\xbfWarm\r\n</style-guide>"
    told = (await agent.tool("style_guide")).text
    assert ("Warm" in told, "var(--color-ink): #888888" in told, "rejected. The user said: Too" in told) == (0, 1, 1)
    for name in ("color.ink", "{color.ink}", "var(--color-ink)", "ink"):
        assert "APCA Lc 63.0" in (await agent.tool("contrast", foreground=name, background="white")).text
    assert "Did you mean color.ink" in (await agent.tool("contrast", foreground="color.inc", background="red")).text

    (red,) = (await style.shown())["proposals"]
    assert red["conflicts"] == ["color.ink"]
    assert [await style.answer(red, digest=each) for each in (grey["digest"], red["digest"])] == [409, 200]
    await api.ok("POST", "style-guide/revisions/1/restore", {"project": style.project})
    assert await style.values() == {"color.ink": "#888888"}
    assert [each["source"] for each in (await style.shown())["revisions"]] == ["restored", "accepted", "accepted"]

    await session.stop()
    await api.ok("DELETE", f"sessions/{session.id}")
    assert list(context.data.style_proposals.iterdir()) == []


async def test_a_proposal_with_a_key_or_without_its_alias_is_not_applied(style, workspace, session, side_of):
    (workspace / ".env").write_text(f"API_KEY={(key := 'k7Qz19XwPb42LmNc88Rt')}\n")
    await style.change({"ink": "red", "edge": "red"})
    await session.send("begin")
    agent = await side_of(session)
    assert "key file" in (await agent.tool("style_propose", changes={key: "red"}, reason="x")).text
    await agent.tool("style_propose", changes={"link": "{ink}"}, reason=f"As {key} says")
    await style.change({"ink": None})
    (proposal,) = (await style.shown())["proposals"]
    assert (key in proposal["reason"], "no longer fits" in proposal["problem"]) == (False, True)
    assert [await style.answer(proposal, each) for each in ("allow", "deny")] == [409, 200]


async def test_nothing_of_the_persons_is_replaced(api, style, tmp_path, monkeypatch):
    await style.change({"ink": "red"})
    before, sheet = style.files(), style.folder / "tokens.css"
    assert (await style.change({"ink": "blue"}, digest="stale"))[0] == 409

    sheet.write_bytes(edited := before["tokens.css"] + b"a { color: red }")
    assert "by hand" in (await style.change({"ink": "blue"}))[1]
    assert style.files() == before | {"tokens.css": edited}
    sheet.unlink()
    sheet.symlink_to(tmp_path / "elsewhere")
    assert ("link" in (await style.change({"ink": "blue"}))[1], sheet.exists()) == (True, False)
    sheet.unlink()
    sheet.write_bytes(before["tokens.css"])

    def fail_at_last(path, *arguments, write=textfiles.write_atomically, **options):
        if path.name == "tokens.json":
            raise OSError(28, "No space left on device", str(path))
        write(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(textfiles, "write_atomically", fail_at_last)
        assert ("No space" in (await style.change({"ink": "blue"}))[1], style.files()) == (True, before)

    (style.folder / "tokens.json").write_text("<<<<<<< ours")
    assert "Mend that file" in (await style.shown())["problem"]
    assert (await style.change({"ink": "blue"}))[0] == 409
    (style.folder / "tokens.json").write_text(json.dumps({"ink": "green"}), encoding="utf-8-sig")
    assert (await style.values(), len((await style.shown())["notes"])) == ({"ink": "#008000"}, 2)
    await style.change({"ink": "blue"})
    assert [each["source"] for each in (await style.shown())["revisions"]] == ["saved", "outside", "saved"]

    clone = Style(api, tmp_path / "clone")
    clone.folder.mkdir(parents=True)
    for name, content in style.files().items():
        (clone.folder / name).write_bytes(content.replace(b"\n", b"\r\n"))
    assert (await clone.values(), (await clone.shown())["notes"]) == ({"ink": "#0000ff"}, [])
    assert await clone.change({"ink": "red"}) is None
    shutil.rmtree(clone.folder.parent)
    clone.folder.parent.symlink_to(style.folder.parent)
    assert ((await clone.change({"ink": "red"}))[0], await style.values()) == (409, {"ink": "#0000ff"})


async def test_workers_get_the_guide_and_cannot_bring_back_their_own(api, style, workspace, side_of):
    make_repository(workspace)
    await style.change({"principles": ["One accent"], "ink": "red"})
    assert (await style.shown())["notes"] == []
    (ignore := workspace / ".gitignore").write_text(".bridge\n")
    assert "Git ignores" in (await style.shown())["notes"][0]
    ignore.unlink()
    parent = await api.session("fake", workspace, "full")
    research = await side_of(await parent.dispatch("look", **{"class": "research"}))
    assert "One accent" not in research.spec.instructions
    assert not (await research.tool("style_guide")).accepted
    assert not (await research.tool("style_propose", changes={"ink": "blue"}, reason="x")).accepted

    worker = await parent.dispatch("restyle", mode="full", **{"class": "design"})
    agent, copy = await side_of(worker), Path((await worker.state())["cwd"])
    assert "Principle: One accent" in agent.spec.instructions
    attempts = [Edit((FileChange(f"{each}/.bridge/style/tokens.css"),)) for each in (copy, workspace)]
    attempts += ["echo x > .bridge/style/DESIGN.md", "rm -r .bridge/style", "bridge style set ink blue"]
    for number, attempt in enumerate(attempts):
        assert "style_propose" in (await agent.call(attempt, f"c{number}")).reason
    for number, allowed in enumerate(
        (Edit((FileChange(f"{copy}/tokens.css"),)), "git add .bridge/style", "cat .bridge/style/*")
    ):
        assert (await agent.call(allowed, f"d{number}")).allowed
    await agent.tool("style_propose", changes={"ink": "blue"}, reason="Calmer")
    await style.answer((await style.shown())["proposals"][0])

    (copy / "page.html").write_text("page")
    (planted := copy / ".bridge/style/more.css").write_text("by a script")
    agent.end()
    await worker.result()
    status, failure = await api.request("POST", f"sessions/{worker.id}/merge")
    assert (status, "changes the style guide" in failure["error"]["message"]) == (409, True)
    planted.unlink()
    await api.ok("POST", f"sessions/{worker.id}/merge", {"message": "Restyle"})
    assert (await style.values(), "page.html" in git(workspace, "ls-files")) == ({"ink": "#0000ff"}, True)


async def test_a_package_with_a_guide_of_its_own_keeps_it_in_its_subfolders(context, workspace):
    make_repository(workspace)
    for folder in ("packages/ui/src", "packages/api"):
        (workspace / folder).mkdir(parents=True)
    (workspace / "packages/ui/DESIGN.md").write_text("Warm")
    (workspace / ".bridge/style").mkdir(parents=True)
    found = [project_at(context, str(workspace / each)) for each in ("packages/ui/src", "packages/api")]
    assert found == [workspace / "packages/ui", workspace]
