import os

import pytest

from bridge.sandbox.cell import has_all_ids
from bridge.sandbox.launcher.environment import is_secret

SECRETS = (".ssh/id_ed25519", ".aws/credentials", ".npmrc", ".fake/login")


@pytest.fixture
def secrets(home, context, api):
    for name in SECRETS:
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("hunter2\n")
    context.data.token_file.write_text("hub-token\n")
    with (home / ".gitconfig").open("a") as config:
        config.write('[url "https://x:hunter2@git.example/"]\ninsteadOf = g:\n[http]\nextraHeader = hunter2\n')
    return " ".join(str(home / name) for name in SECRETS)


@pytest.mark.parametrize("mode", ["plan", "workspace"])
@pytest.mark.parametrize("place", ["project", ""], ids=["beside-home", "above-home"])
async def test_a_confined_script_finds_no_secret(shell_in, secrets, context, workspace, tmp_path, home, mode, place):
    (workspace / "link").symlink_to(home / SECRETS[0])
    shell = await shell_in(mode, tmp_path / place)
    shell.env |= {
        "VENDOR_API_KEY": "hunter2",
        "PROXY": "http://u:hunter2@p/",
        "WANTED_TOKEN": "passed",
        "PLAIN": "kept",
    }
    by_process = f"/proc/*/root{home}/.npmrc /proc/*/environ /proc/*/cwd/{home}/.npmrc /proc/self/fd/*/../.npmrc"
    script = f"cat {secrets} {workspace}/link {context.data.token_file} {by_process}; env; git config --list"
    output = (await shell.script(script)).output
    assert ("hunter2" in output, "hub-token" in output) == (False, False)
    assert all(line in output for line in ("WANTED_TOKEN=passed", "PLAIN=kept", "user.name=Ada"))

    await shell.session.set_mode("full")
    assert (await shell.script(script)).output.count("hunter2") > len(SECRETS)


async def test_a_command_that_leaves_has_the_users_keys_but_not_the_hubs(shell_in, secrets, context):
    shell, token = await shell_in("ask"), context.data.token_file
    script = (
        f"umount -l {context.data.root}; cat {secrets} {token} /proc/{os.getpid()}/root{token} /proc/self/fd/8/../*"
    )
    assert "hunter2" not in (await shell.script(script)).output
    ran = await shell('# bridge: unconfined\neval "$SCRIPT"')
    assert (ran.carded, ran.output.count("hunter2"), "hub-token" in ran.output) == (True, len(SECRETS), False)
    await shell.session.set_mode("full")
    assert (await shell.script(script)).output.count("hub-token") == 2


async def test_the_rest_of_home_is_out_of_sight_until_a_card_shows_a_part(shell_in, home):
    (home / "notes").mkdir()
    (home / "notes" / "diary").write_text("dear diary\n")
    shell = await shell_in("plan")
    assert f"`# bridge: read {home}/notes/diary`" in (await shell.script("cat ~/notes/diary")).output
    ran = await shell("cat ~/notes/diary")
    assert (ran.carded, ran.output) == (True, "dear diary\n")


async def test_a_confined_command_has_no_rights_and_no_stray_descriptor(shell_in):
    ran = await (await shell_in("workspace")).script("grep CapEff /proc/self/status; ls /proc/$$/fd; ls /run; true")
    over_files = "b" if has_all_ids() else "0"  # Root keeps those that let it change other users' files.
    assert ran.output.split()[:6] == ["CapEff:", "0" * 15 + over_files, "0", "1", "2", "bridge-command"]
    assert all(name.startswith("bridge-") for name in ran.output.split()[5:])


@pytest.mark.parametrize(
    "name", ["GH_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "MYSQL_PWD", "npm_config__authToken"]
)
def test_names_of_secrets(name):
    assert is_secret(name, "x")


@pytest.mark.parametrize("name", ["PWD", "PATH", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "KEYBOARD"])
def test_ordinary_names(name):
    assert not is_secret(name, "https://example.com/@scope/x")
