"""`bridge playbooks`, with no hub, and shell commands for editors."""

import pytest

from bridge.hub.playbooks.playbooks import load_playbook
from tests.support.cli import bridge


@pytest.fixture
def playbooks(data, tmp_path):
    env = {"HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(data.root), "PATH": "/usr/bin:/bin"}
    return lambda *arguments, **more: bridge(env | more, "playbooks", *arguments)


def backups(file):
    return [each.read_bytes() for each in file.parent.glob("*.bak")]


async def test_edit_show_list_and_reset(playbooks, data):
    shipped, file = load_playbook("code", data).text, data.playbooks / "code.md"
    assert "Nothing changed" in (await playbooks("edit", "code", EDITOR="true")).out
    assert not file.exists()
    edited = await playbooks("edit", "code", VISUAL="echo Café. >>", EDITOR="false")
    assert (edited.code, edited.out) == (0, f"Saved {file}\n")
    assert (await playbooks("show", "code")).out == f"{shipped}Café.\n"
    assert (await playbooks("show", "--shipped", "code")).out == shipped
    assert (await playbooks("show", "--diff", "code")).out.endswith("\n+Café.\n")
    assert (await playbooks("list")).out.splitlines()[1].split() == ["code", "override", "Code"]
    assert "Reset code" in (await playbooks("reset", "code")).out
    assert (file.exists(), backups(file)) == (False, [f"{shipped}Café.\n".encode()])


async def test_an_edit_that_would_not_load_is_kept_and_opened_again(playbooks, file):
    file.write_text("old\n")
    refused = await playbooks("edit", "code", EDITOR=r"printf 'caf\351\n' >>")
    assert (refused.code, "line 2 is not UTF-8" in refused.err, file.read_text()) == (1, True, "old\n")
    assert (await playbooks("edit", "code", EDITOR="true")).code == 1
    mend = 'f() { text=$(iconv -f latin1 -t utf-8 "$1"); echo "$text" > "$1"; }; f'
    assert (await playbooks("edit", "code", EDITOR=mend)).code == 0
    assert (file.read_text(), list(file.parent.glob(".drafts/*"))) == ("old\ncafé\n", [])


async def test_an_editor_that_fails_saves_nothing_and_loses_nothing(playbooks, file):
    missing = await playbooks("edit", "docs", EDITOR="no-such-editor")
    assert (missing.code, "`no-such-editor` ended with status 127" in missing.err) == (1, True)
    assert (await playbooks("edit", "docs", EDITOR='f() { echo mine > "$1"; exit 3; }; f')).code == 1
    assert not file.with_stem("docs").exists()
    await playbooks("edit", "docs", EDITOR="true")
    assert file.with_stem("docs").read_text() == "mine\n"


async def test_a_save_from_elsewhere_during_an_edit_is_kept(playbooks, file):
    await playbooks("edit", "code", EDITOR=f"echo theirs > {file}; echo mine >")
    assert (file.read_text(), backups(file)) == ("mine\n", [b"theirs\n"])


async def test_an_unusable_override_is_explained_and_opened_for_mending(playbooks, file):
    file.write_text("keep\n" + "x" * 30_000)
    for arguments in (["list"], ["show", "code"]):
        assert f"{file} is over 24 KiB" in (await playbooks(*arguments)).err
    await playbooks("edit", "code", EDITOR="sed -i.swap 2d")
    assert (file.read_text(), [len(each) for each in backups(file)]) == ("keep\n", [30_005])


async def test_a_bad_name_is_bad_usage_and_an_unknown_one_a_failure(playbooks):
    assert (await playbooks("edit", "../x", EDITOR="true")).code == 2
    assert (await playbooks("show", "nothing")).code == 1
