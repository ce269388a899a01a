"""The package managers whose folders in home take more than a variable."""

import os
import subprocess

import pytest

from bridge.sandbox.bare import home, pnpm
from tests.packages import test_installs as installs
from tests.packages.conftest import internet, registry, user  # noqa: F401


def test_pnpm_finds_its_store_named_while_it_installs_and_the_user_theirs_afterwards(tmp_path):
    (record := tmp_path / "node_modules/.modules.yaml").parent.mkdir()
    record.write_text("storeDir: /their [store]/v10\n")
    (tmp_path / "rc").write_text('store-dir="/their [store]"\n')
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/pnpm").write_text("#!/bin/sh\ncat ../node_modules/.modules.yaml; exit 3\n")
    (tmp_path / "bin/pnpm").chmod(0o755)
    [front] = pnpm.put_in_front(str(tmp_path), {"/home/.config/pnpm/rc": str(tmp_path / "rc")}, "/ours")
    options = {"cwd": tmp_path / "bin", "env": {"PATH": f"{front}:{front}:{tmp_path}/bin:{os.defpath}"}, "text": True}
    for word, store in (("add", "/ours"), ("test", "/their [store]")):
        done = subprocess.run(["pnpm", word], capture_output=True, check=False, **options)
        assert (done.returncode, done.stdout) == (3, f"storeDir: {store}/v10\n")
        assert record.read_text() == "storeDir: /their [store]/v10\n"


@pytest.mark.parametrize(
    ("folder", "entry"),
    [(".cache/node", "corepack/v1/yarn/1.0.0"), (".local/state/mise", "trusted/a"), (".local/share/direnv", "allow/a")],
)
def test_a_tool_can_add_to_its_records_beside_the_users(tmp_path, folder, entry):
    (theirs := tmp_path / "home" / folder / entry).mkdir(parents=True)
    home.lay_out(str(tmp_path / "own"), str(tmp_path / "home"), {}, [f"{tmp_path}/home/{folder}"], {}, "")
    assert (tmp_path / "own" / folder / entry).readlink() == theirs


async def test_an_authority_in_settings_with_no_secret_does_not_displace_the_proxys(user):  # noqa: F811
    user.save({"~/.npmrc": "fund=false\ncafile=~/company.pem\n", "~/company.pem": ""})
    output = await installs.succeeds(await user.session(), 'cat ~/.npmrc "$npm_config_userconfig"')
    assert (output.count("fund=false"), "company.pem" in output) == (2, False)


@pytest.mark.release
async def test_pnpm_goes_between_the_terminal_and_a_session(user, registry):  # noqa: F811
    user.save(
        {"~/.npmrc": f"registry=http://{registry.local}/npm/\n//{registry.local}/npm/:_authToken={installs.TOKEN}\n"}
    )
    user.save({"package.json": installs.MANIFEST})
    await user.terminal("pnpm install")
    await installs.succeeds(await user.session(), "pnpm add other; node_modules/.bin/other")
    assert "hello from @acme/greet" in await user.terminal("pnpm remove other; node_modules/.bin/greet")
