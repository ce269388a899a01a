"""A deny or a blocklist entry with no slash, against a script, in a project of any size."""

import os

import pytest

from bridge.hub.machine import disk
from bridge.policy.rules import denied
from bridge.sandbox import folder_watch
from tests.sandbox.conftest import Shell
from tests.support.api import hub_api
from tests.support.fake_host import fake_context

JOB = "find . -name .env -exec cat {} +; cat config/server.pem notes"


def plant(workspace, *names):
    for name in names:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(f"inside {name}\n")


@pytest.mark.parametrize("blocklist", [[], [".env", "*.pem"]])
@pytest.mark.release
async def test_a_script_reads_none_in_a_large_project(tmp_path, fake, workspace, home, monkeypatch, blocklist):
    monkeypatch.setattr(folder_watch, "_FINE_TICK_NS", 0)
    plant(workspace, "notes", "config/server.pem", "node_modules/a/.env", "target/.env", "a/b/c/d/.env")
    for number in range(21_000):
        os.link(workspace / "notes", workspace / f"a/{number}")
    (workspace / "job").write_text(JOB)
    context = fake_context(tmp_path, fake, sandbox="auto", blocklist=blocklist)
    async with hub_api(context) as api:
        session = await api.session("fake", workspace, "workspace")
        await session.send("begin")
        shell = Shell(session, await fake.prompted(), context.env)
        if not blocklist:
            assert (await shell("sh job")).output.count("inside") == 5
            context.data.rules.write_text('[[deny]]\nread = "**/.env"\n[[deny]]\nread = "*.pem"\n')
        first = await shell("sh job")
        plant(workspace, "a/b/c/.env")
        second = await shell("sh job")
    assert [(ran.carded, ran.output.count("inside")) for ran in (first, second)] == [(False, 1)] * 2


@pytest.mark.parametrize("limit", [(disk, "_MAX_FOLDERS"), (denied, "MAX_HELD")])
async def test_a_script_gets_a_card_where_the_sandbox_cannot_hold_all(shell_in, context, workspace, monkeypatch, limit):
    plant(workspace, *(f"{number}/.env" for number in range(9)))
    monkeypatch.setattr(*limit, 5)
    (workspace / "job").write_text("echo ran")
    shell = await shell_in("workspace")
    context.data.rules.write_text('[[deny]]\nedit = ".env"\n')
    ran = await shell("sh job")
    assert (ran.carded, ran.output, (await shell("ls")).carded) == (True, "ran\n", False)


async def test_a_folder_full_of_frozen_files_counts_as_one(shell_in, context, workspace):
    plant(workspace, "notes", *(f"db/{number}.sql" for number in range(600)))
    (workspace / "job").write_text("echo new | tee db/599.sql notes")
    shell = await shell_in("workspace")
    context.data.rules.write_text('[[deny]]\nedit = "*.sql"\n')
    assert not (await shell("sh job")).carded
    assert [(workspace / name).read_text() for name in ("db/599.sql", "notes")] == ["inside db/599.sql\n", "new\n"]


async def test_frozen_files_deep_in_many_folders_stop_no_search_and_no_approved_command(shell_in, context, workspace):
    plant(workspace, *(f"{number}/a/b/c/d/e/f/1.sql" for number in range(450)))
    (workspace / "job").write_text("echo ran")
    shell = await shell_in("workspace")
    context.data.rules.write_text('[[deny]]\nedit = "*.sql"\n')
    job, search = await shell("sh job"), await shell("grep -r ran .")
    assert [(each.carded, each.output) for each in (job, search)] == [(True, "ran\n"), (False, "./job:echo ran\n")]


async def test_installed_packages_keep_working(shell_in, context, workspace):
    plant(workspace, "web/package.json", "node_modules/a/package.json", ".venv/site-packages/certifi/cacert.pem")
    (workspace / "job").write_text("rm -r node_modules web; cat .venv/*/certifi/*")
    shell = await shell_in("workspace")
    context.data.rules.write_text('[[deny]]\nedit = "package.json"\n[[deny]]\nread = "*.pem"\n')
    assert "inside .venv" in (await shell("sh job")).output
    assert [(workspace / name).exists() for name in ("node_modules", "web/package.json")] == [False, True]
