import pytest

from tests.sandbox.conftest import context, git, home, shell_in  # noqa: F401

pytestmark = pytest.mark.slow


async def test_a_script_cannot_change_the_files_but_git_can_carry_them(api, workspace, git, shell_in):  # noqa: F811
    async def save(colour):
        await api.ok("PATCH", "style-guide", {"project": str(workspace), "changes": {"ink": colour}})

    await save("red")
    git("add", ".bridge")
    git("commit", "-m", "Red")
    await save("blue")
    sheet, shell = workspace / ".bridge/style/tokens.css", await shell_in("workspace")
    await shell.script("echo x > tokens.css; echo x > .bridge/style/tokens.css; mv .bridge/style old")
    assert ((workspace / "tokens.css").read_text(), "#0000ff" in sheet.read_text()) == ("x\n", True)
    assert ((await shell("git stash -q")).code, "#ff0000" in sheet.read_text()) == (0, True)
    assert (await shell("git stash pop -q && git add .bridge/style && git commit -qm Blue")).code == 0
    assert "#0000ff" in git("show", "HEAD:.bridge/style/tokens.css")
