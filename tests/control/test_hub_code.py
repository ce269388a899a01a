"""The hub's own code in a workspace. Stand-in folders play that code."""

import os
import subprocess
import sys

import aiohttp
import pytest

import bridge
import bridge_adapters
from bridge.hub.machine import own_code, places
from bridge.model.calls import Edit, FileChange
from bridge.policy.reviewable import steers_programs
from tests.support.hosts import ROOT
from tests.support.waiting import until

SITE = ".venv/lib/python3/site-packages"
CODE = ("hub/part.py", "hub/__pycache__/part.pyc", f"{SITE}/library/part.py")


@pytest.mark.parametrize("is_the_hubs", [True, False])
async def test_a_change_lands_unasked_only_if_the_hub_does_not_run_from_there(
    shell_in, workspace, monkeypatch, is_the_hubs
):
    for name in CODE:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text("old")
    if is_the_hubs:
        monkeypatch.setattr(places, "own_code", lambda: (f"{workspace}/hub", f"{workspace}/{SITE}"))
    shell = await shell_in("workspace")
    waiting = shell.agent.call(Edit((FileChange(f"{SITE}/new.py", "x"),)), id="edit")
    await until(lambda: waiting.done() or shell.session.api.hub.cards())
    if not waiting.done():
        await shell.session.answer(await shell.session.card(), "deny")
    assert (await waiting).allowed != is_the_hubs

    writes = "".join(f"printf new > {name}; " for name in (*CODE, f"{SITE}/new.pth", "notes"))
    ran = await shell.script(f"{writes} mv .venv moved && mv moved .venv && echo moved$PYTHONDONTWRITEBYTECODE.")
    assert {(workspace / name).read_text() for name in CODE} == {"old" if is_the_hubs else "new"}
    assert (workspace / SITE / "new.pth").exists() != is_the_hubs
    assert ("moved." in ran.output, "Set aside" in ran.output) == (not is_the_hubs, is_the_hubs)
    assert (workspace / "notes").read_text() == "new"


def test_the_hubs_code_is_its_packages_and_libraries_and_not_the_rest_of_its_checkout(context, workspace):
    found = context.places(str(workspace), "s")
    wanted = (*bridge.__path__, *bridge_adapters.__path__, os.path.dirname(aiohttp.__path__[0]), sys.executable)
    assert set(wanted) <= set(found.hub_code) <= set(found.control)
    facts = context.facts(found)
    assert steers_programs(f"{bridge.__path__[0]}/hub", facts)
    assert not any(f"{ROOT}/docs".startswith(each) for each in found.hub_code)
    with own_code.importing_only_own_code():
        assert set(sys.path) <= set(found.hub_code)


def test_the_editable_install_puts_no_folder_of_the_checkout_on_the_path():
    code = "import sys, bridge, bridge_adapters; print(bridge.__file__, *sys.path, sep='\\n')"
    loaded, *path = subprocess.check_output([sys.executable, "-P", "-c", code], env={}, text=True).splitlines()
    assert loaded == bridge.__file__
    assert [each for each in path if each.startswith(str(ROOT)) and not each.startswith(sys.prefix)] == []
