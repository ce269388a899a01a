import random

from bridge.cli.acp.content import diff_content
from bridge.hub.gate.diffs import render_diff
from bridge.model.calls import Edit, FileChange
from tests.support.editor import wire


def shown(workspace, *changes):
    paths = [path for each in changes for path in (each.path, each.move_to) if path]
    return [wire(each) for each in diff_content(render_diff(Edit(changes), str(workspace)), str(workspace), paths)[0]]


def test_a_short_file_is_shown_exactly_whatever_its_lines_look_like(workspace):
    lines = ["-- a/x\n", "++ b/x\n", "@@ -1,1 +1,1 @@\n", "\n", "crlf\r\n", "\\ No newline at end of file\n", "é\f\n"]
    chance, file = random.Random(1), workspace / "a b.txt"
    for _ in range(200):
        old, new = ("".join(chance.choices(lines, k=chance.randint(0, 2))) + chance.choice(["", "end"]) for _ in "on")
        file.write_bytes(old.encode())
        if old != new:
            diff = {"type": "diff", "path": str(file), "oldText": old, "newText": new}
            assert shown(workspace, FileChange(str(file), content=new)) == [diff]


def test_files_outside_moves_deletions_and_a_hosts_own_patch(workspace):
    outside, old, new, gone = (str(workspace.parent / "x"), *(str(workspace / name) for name in ("old", "new", "gone")))
    for name in ("old", "gone"):
        (workspace / name).write_text("a\n")
    changes = (
        FileChange(outside, "x"),
        FileChange(old, hunks="@@ def f\n-a\n+b\n", move_to=new),
        FileChange(gone, delete=True),
    )
    content = shown(workspace, *changes)
    diffs = [(each["path"], each.get("oldText"), each["newText"]) for each in content if each["type"] == "diff"]
    assert diffs == [(outside, None, "x"), (new, "a\n", "b\n"), (gone, "a\n", "")]
    assert [each["content"]["text"].split()[0] for each in content if each["type"] == "content"] == ["Moves", "Deletes"]


def test_what_cannot_be_read_as_hunks_is_shown_whole(workspace):
    (file := workspace / "a").write_bytes(b"\xff")
    (binary,) = shown(workspace, FileChange(str(file), content="x\n"))
    assert "present contents cannot be shown" in binary["content"]["text"]
    (forged,) = shown(workspace, FileChange(str(file), hunks="@@\n--- a/other\n+++ b/other\n+x\n"))
    assert "+++ b/other" in forged["content"]["text"]
