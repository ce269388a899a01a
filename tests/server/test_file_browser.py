"""Browsing and searching a session's files."""

import base64
import os
from urllib.parse import urlencode

import pytest

from bridge.hub.checkouts import browsing, browsing_text
from bridge.hub.prompts import completion
from tests.support.repository import git, make_repository
from tests.support.waiting import until

KEY = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"
PRIVATE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


def write(top, files):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content.encode() if isinstance(content, str) else content)


async def ask(session, route="", status=200, **query):
    got, answer = await session.api.request("GET", f"sessions/{session.id}/tree{route}?{urlencode(query)}")
    assert got == status, answer
    return answer if status == 200 else answer["error"]["message"]


async def hits(session, q, **more):
    found = await ask(session, "/search", q=q, **more)
    return [f"{file['path']}:{hit['line']}" for file in found["files"] for hit in file["hits"]]


async def located(session, *paths):
    found = await session.api.ok("POST", f"sessions/{session.id}/tree/locate", {"paths": paths})
    return {name: file["path"] for name, file in found["files"].items()}


async def test_a_folder_lists_folders_first_and_marks_what_git_ignores(session, workspace, monkeypatch):
    make_repository(workspace)
    write(workspace, {".gitignore": "dist/\n", "dist/x.js": "built", "b10": "", "B9": "", ":odd #?.txt": "odd"})
    (workspace / os.fsdecode(b"z\xff")).touch()
    entries = (await ask(session))["entries"]
    assert [each["name"] for each in entries] == ["dist", ".gitignore", ":odd #?.txt", "a.txt", "B9", "b10", "z\\xff"]
    assert [each["name"] for each in entries if each["ignored"]] == ["dist"]
    assert (await ask(session, "/file", path=":odd #?.txt"))["text"] == "odd"
    assert (await hits(session, "built"), await hits(session, "built", path="dist")) == ([], ["dist/x.js:1"])
    assert [each["path"] for each in (await ask(session, "/names", q="odd"))["paths"]] == [":odd #?.txt"]
    monkeypatch.setattr(browsing, "MAX_ENTRIES", 2)
    assert (await ask(session))["more"] == 5


async def test_a_file_reads_and_matches_the_same_however_it_was_saved(session, workspace):
    text = "one\nCafé olé\nthree"
    ways = {"lf": text, "crlf": text.replace("\n", "\r\n"), "cr": text.replace("\n", "\r"), "bom": f"\ufeff{text}"}
    write(workspace, ways := ways | {"utf16": text.encode("utf-16"), "latin": text.encode("cp1252")})
    for name in ways:
        assert (await ask(session, "/file", path=name))["text"] == text, name
    for q in ("CAFÉ", "caf"):
        assert sorted(await hits(session, q)) == sorted(f"{name}:2" for name in ways)
    assert await hits(session, "caf", case=True) == await hits(session, "Caf", word=True) == []
    assert await hits(session, "Café", case=True, word=True, path="lf") == ["lf:2"]
    assert await hits(session, "o.e") == []


async def test_keys_are_masked_and_cannot_be_searched_for(session, workspace):
    block = f"-----BEGIN PRIVATE KEY-----\n{PRIVATE}\n-----END PRIVATE KEY-----\n"
    env = f'STRIPE_KEY={KEY}\nLONG_SECRET="Zq81mmPw77\nXk29ddLr55"\nPORT=3000\n'
    write(workspace, {".env": env, "copy.js": f"use('{KEY}')".encode("utf-16"), "big.py": "#\n" * 20_000 + block})
    views = [await ask(session, "/file", path=name) for name in (".env", "copy.js", "big.py")]
    assert all(view["masked"] for view in views)
    assert not any(value in str(views) for value in (KEY, PRIVATE, "Zq81mmPw77", "Xk29ddLr55"))
    assert await hits(session, "PORT=") == [".env:4"]
    assert await hits(session, KEY[:11]) == await hits(session, PRIVATE[:9]) == []
    assert KEY not in str(found := await ask(session, "/search", q="use("))
    assert "[hidden key: STRIPE_KEY" in found["files"][0]["hits"][0]["after"]


async def test_nothing_outside_and_no_secret_is_shown(api, context, tmp_path):
    home = tmp_path / os.path.relpath(context.env["HOME"], tmp_path)
    write(home, {".ssh/config": "needle", "notes/a.txt": "needle"})
    write(tmp_path, {"outside/b.txt": "needle"})
    for name, target in {"out": tmp_path / "outside", "b": tmp_path / "outside/b.txt", "s": ".ssh/config"}.items():
        (home / name).symlink_to(target)
    (home / "inside").symlink_to("notes/a.txt")
    (home / "loop").symlink_to("loop")
    os.mkfifo(home / "pipe")
    session = await api.session("fake", home)
    refused = ("out/b.txt", "b", "s", ".ssh/config", "~/.ssh/config", "../outside/b.txt", "loop", "pipe", "a\0")
    for path in (*refused, str(tmp_path / "outside/b.txt")):
        await ask(session, "/file", 400, path=path)
    assert "leads outside" in await ask(session, "", 400, path="out")
    assert "secret" in await ask(session, "/search", 400, q="needle", path=".ssh")
    assert {each["name"] for each in (await ask(session))["entries"] if each["refusal"]} >= {".ssh", "out", "b", "s"}
    assert await located(session, *refused, "inside") == {"inside": "inside"}
    assert await hits(session, "needle") == ["notes/a.txt:1"]
    assert (await ask(session, "/names", q=f"{tmp_path}/outside/"))["paths"] == []
    await api.ok("PATCH", f"sessions/{session.id}", {"folders": [str(tmp_path / "outside")]})
    assert (await ask(session, "/file", path="b"))["text"] == "needle"


async def test_a_link_that_is_put_in_after_the_path_was_judged_is_not_followed(session, workspace, monkeypatch):
    write(workspace.parent, {"project/src/a": "inside", "outside/a": "outside"})
    judge = browsing.Browsed.real

    def swapping(self, path):
        real = judge(self, path)
        (workspace / "src").rename(workspace / "old")
        (workspace / "src").symlink_to("../outside")
        return real

    monkeypatch.setattr(browsing.Browsed, "real", swapping)
    await ask(session, "/file", 404, path="src/a")


async def test_images_binaries_and_huge_files(session, workspace):
    png, line = b"\x89PNG\r\n\x1a\n\0\0needle", "x" * 999 + "\n"
    write(workspace, {"a.png": png, "a.bin": b"\0needle", "a.svg": "<svg/>", "a.log": "needle\n" + line * 3000})
    write(workspace, {f"many/{number}": "common\n" * 60 for number in range(11)})
    image, binary, drawing, log = [await ask(session, "/file", path=f"a.{end}") for end in ("png", "bin", "svg", "log")]
    assert image["image"] == f"data:image/png;base64,{base64.b64encode(png).decode()}"
    assert (binary["kind"], binary["text"], binary["size"]) == ("binary", None, 7)
    assert (drawing["text"], drawing["image"][:18]) == ("<svg/>", "data:image/svg+xml")
    assert log["cut"]
    assert len(log["text"]) >= browsing_text.MAX_TEXT_BYTES
    assert log["text"].endswith("\n" + line[:-1])
    found = await ask(session, "/search", q="needle")
    assert ([file["path"] for file in found["files"]], found["too_large"]) == (["a.log"], 1)
    found = await ask(session, "/search", q="common")
    assert (found["complete"], [file["more"] for file in found["files"]]) == (False, [10] * 10)


@pytest.mark.parametrize("query", [{}, {"q": "a\nb"}, {"q": "a" * 501}, {"q": "a", "path": "nowhere"}])
async def test_a_bad_search_is_refused(session, query):
    await ask(session, "/search", 400, **query)


async def test_paths_name_the_worktrees_files_and_after_a_merge_the_projects(api, workspace):
    write(workspace, {"src/app.ts": "old", "src/index.ts": "", "lib/index.ts": ""})
    make_repository(workspace)
    session = await api.session("fake", workspace, worktree=True)
    copy = workspace / (await session.state())["cwd"]
    write(copy, {"src/app.ts": "new"})
    names = ("src/app.ts", "./src/app.ts", "app.ts", f"{copy}/src/app.ts")
    expected = dict.fromkeys(names, "src/app.ts")
    assert await located(session, *names, "index.ts", "pp.ts", "src", "e.g", "") == expected
    assert (await ask(session, "/file", path="src/app.ts"))["text"] == "new"
    git(copy, "commit", "-qam", "New")
    await api.ok("POST", f"sessions/{session.id}/merge", {})
    assert await located(session, *names) == expected
    assert (await ask(session, "/file", path=names[-1]))["absolute"] == str(workspace / "src/app.ts")
    other = await api.session("fake", workspace, worktree=True)
    await api.ok("POST", f"sessions/{other.id}/discard", {})
    assert "worktree is gone" in await ask(other, "", 404)


async def test_a_worker_that_changed_nothing_leads_to_the_project(api, workspace, side_of):
    make_repository(workspace)
    worker = await (await api.session("fake", workspace, "workspace")).dispatch("Look", wake=False)
    (await side_of(worker)).end()
    await worker.result()
    copy = (await worker.state())["cwd"]
    await until(lambda: not os.path.exists(copy))
    assert await located(worker, f"{copy}/a.txt") == {f"{copy}/a.txt": "a.txt"}


async def test_a_search_of_a_listing_that_was_cut_says_so(session, workspace, monkeypatch):
    write(workspace, dict.fromkeys(("a", "b", "few/c"), "text"))
    monkeypatch.setattr(completion, "_MAX_PATHS", 2)
    assert [(await ask(session, "/search", q="text", path=path))["complete"] for path in ("", "few")] == [False, True]
