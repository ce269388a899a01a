import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.hub.gate.diffs import render_diff
from bridge.model.calls import Edit, FileChange, Replacement

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "d"]), max_size=30).map("".join)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(texts, texts)
def test_git_applies_the_diff_to_give_the_new_text(tmp_path_factory, before, after):
    folder = tmp_path_factory.mktemp("diff")
    (folder / "f").write_bytes(before.encode())
    diff = render_diff(Edit((FileChange(str(folder / "f"), content=after),)), str(folder))
    if before != after:
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=folder, env={}, check=True)
    assert (folder / "f").read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (FileChange("f", replacements=(Replacement("a", "b"),)), "+++ b/f\n@@ -1,2 +1,2 @@\n+b\n a\n-a\n"),
        (FileChange("f", replacements=(Replacement("a", "b", True),)), "+++ b/f\n@@ -1,2 +1,2 @@\n-a\n-a\n+b\n+b\n"),
        (FileChange("f", replacements=(Replacement("z", "b"),)), "+++ b/f\n@@ -1,1 +1,1 @@\n-z\n+b\n"),
        (FileChange("f", delete=True), "+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-a\n"),
        (FileChange("f", hunks="@@\n-a\n", move_to="g"), "+++ b/g\n@@\n-a\n"),
    ],
)
def test_each_form_of_edit(tmp_path, change, wanted):
    (tmp_path / "f").write_text("a\na\n")
    assert render_diff(Edit((change,)), str(tmp_path)) == "--- a/f\n" + wanted
