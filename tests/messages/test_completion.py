import subprocess
from urllib.parse import urlencode

import pytest

from bridge.hub.prompts import completion


@pytest.fixture
def complete(api, workspace):
    async def complete(typed, field="path"):
        answer = await api.ok("GET", f"paths?{urlencode({'cwd': workspace, 'q': typed})}")
        return [each[field] for each in answer["paths"]]

    return complete


def make(top, *names):
    for name in names:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()


@pytest.mark.parametrize("in_git", [True, False])
async def test_the_best_match_comes_first(complete, workspace, tmp_path, in_git):
    make(workspace, "src/deep/Main.py", "src/domain.py", "main/x.txt", "my app/index.js", "node_modules/main.js")
    make(workspace, "nested/mainland", "bad\udcffmain", "line\nmain")
    make(tmp_path, "home/notes.md")
    (workspace / ".gitignore").write_text("node_modules\n")
    (workspace / "src" / "loop").symlink_to("..")
    for folder in (workspace / "nested", *[workspace] * in_git):
        subprocess.run(["git", "init", "-q", folder], check=True)
    assert await complete("main") == [
        *("main/", "nested/mainland", "src/deep/Main.py", "src/domain.py", "main/x.txt", "my app/index.js")
    ]
    assert await complete("src/") == ["src/deep/", "src/domain.py", "src/loop/"]
    assert await complete("node_modules/m") == ["node_modules/main.js"]
    assert await complete("my a", "mention") == ['@"my app/"', '@"my app/index.js"']
    assert await complete("~/no") == ["~/notes.md"]
    assert await complete("../home/") == ["../home/notes.md"]
    assert await complete("[^\\") == await complete("\0/") == []


async def test_it_follows_the_disk_and_says_when_there_are_more(api, session, complete, workspace, monkeypatch):
    monkeypatch.setattr(completion, "_FRESH_SECONDS", 0)
    monkeypatch.setattr(completion, "_WAIT_SECONDS", 10)
    make(workspace, "a/old.txt", *(f"many/{number}" for number in range(60)))
    assert await complete(".txt") == ["a/old.txt"]
    (workspace / "a" / "old.txt").rename(workspace / "a" / "new.txt")
    assert await complete(".txt") == ["a/new.txt"]
    answer = await api.ok("GET", f"sessions/{session.id}/paths?q=many/")
    assert (len(answer["paths"]), answer["more"]) == (50, True)
    assert (await api.request("GET", "paths?cwd=relative"))[0] == 400
