"""Which of OpenCode's two tested versions a person gets. A stand-in for npm lays out a package as npm does."""

import contextlib
import sqlite3
import sys

import pytest

from bridge.cli.hosts import install_named
from bridge.hub.hosts.choice import CannotDrive, Chooser
from bridge.hub.hosts.pool import find_program
from bridge.hub.hosts.versions import packaged_version
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import InvalidInput
from bridge_adapters.opencode import HOST

ONE, TWO = HOST.tested_version, HOST.later_releases[0].version
NPM = """#!/bin/sh
PATH=/usr/bin:/bin
for spec; do :; done
package=$3/node_modules/${spec%@*}
mkdir -p "$package" "$3/node_modules/.bin"
echo "{\\"version\\": \\"${spec##*@}\\"}" > "$package/package.json"
install -m 755 /dev/null "$package/program"
ln -sf "$package/program" "$3/node_modules/.bin/opencode"
"""


@pytest.fixture
def env(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/npm").write_text(NPM)
    (tmp_path / "bin/npm").chmod(0o755)
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": str(tmp_path / "bin")}
    monkeypatch.setattr("os.environ", env)
    monkeypatch.setattr(sys, "argv", ["bridge"])
    return env


async def used_after(env, name):
    await install_named([name])
    return packaged_version(HOST, find_program(HOST, env, DataFolder.locate(env)))


@pytest.mark.parametrize(
    ("tables", "login", "version"),
    [((), False, TWO), ((), True, ONE), (("session",), False, ONE), (("session", "session_v2"), True, TWO)],
)
async def test_a_person_gets_the_version_whose_data_they_have(env, tmp_path, tables, login, version):
    (folder := tmp_path / ".local/share/opencode").mkdir(parents=True)
    for table in tables:
        with contextlib.closing(sqlite3.connect(folder / "opencode.db")) as database:
            database.execute(f"CREATE TABLE {table} (id TEXT)")
    if login:
        (folder / "auth.json").write_text("{}")
    assert await used_after(env, "opencode") == version


async def test_a_copy_is_kept_until_another_version_is_named(env, capfd):
    assert await used_after(env, "opencode@1") == ONE
    assert f"hosts install opencode@2` changes to {TWO}" in capfd.readouterr().out
    names = ("opencode", "opencode@2", "opencode", f"opencode@{ONE}", "opencode")
    assert [await used_after(env, name) for name in names] == [ONE, TWO, TWO, ONE, ONE]
    for wrong in ("opencode@3", "opencode@"):
        with pytest.raises(InvalidInput, match=rf"tested with {ONE} \(`opencode@1`\) and {TWO}"):
            await install_named([wrong])


@pytest.mark.parametrize(("own", "last", "version"), [("1.0.0", "2", ONE), ("2.0.0", "1", TWO), ("3.0.0", "1", TWO)])
async def test_a_program_that_cannot_be_driven_gives_way_to_the_copy_of_its_version(env, tmp_path, own, last, version):
    await install_named(["opencode@1", "opencode@2", f"opencode@{last}"])
    (program := tmp_path / "bin/opencode").touch(0o755)

    class Failing(Chooser):
        async def _check(self, host, path, thorough, is_last):
            if path == str(program):
                raise CannotDrive(path, own, "Its gate leaks.")
            return packaged_version(host, path)

    chosen = await Failing(env, DataFolder.locate(env), tmp_path, None).choose(HOST)
    assert (chosen.version, chosen.passed_over) == (version, "Its gate leaks.")
