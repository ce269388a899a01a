"""The demo, as a person with no account meets it in the panel."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.async_api import expect

from bridge.scripted import checkout
from tests.support.browser import button, field, launch_options, shown_session
from tests.support.cli import served
from tests.support.hosts import programs


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.parametrize("host", ["claude", "opencode"])
async def test_one_request_goes_to_a_design_worker_on_another_host_whose_token_is_accepted(visit, tmp_path, host):
    found = [*programs(), shutil.which("node"), shutil.which("bwrap"), launch_options()["executable_path"]]
    path = os.pathsep.join([*map(os.path.dirname, found), os.defpath])
    env = {"PATH": path, "HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(tmp_path / "data")}
    async with served(env, "--demo") as api:
        page = await visit(api, token=api.token)
        await field(page, "Host").select_option(host)
        await page.get_by_role("checkbox", name="Routed").check()
        await page.get_by_placeholder("Say what you want").fill("design the checkout page")
        await button(page, "Start").click()
        lead = await shown_session(page, api)
        await button(page, "Allow").click()
        worker = await lead.worker()
        assert (await worker.card())["kind"] == "permission"
        await page.get_by_role("link", name="Routed to").click()
        await button(page, "Allow").click()
        result = await worker.result()
        await page.go_back()

        state = await worker.state()
        assert (state["host"] != host, state["worker"]["task_class"], state["mode"]) == (True, "design", "ask")
        finished = worker.of("tool.finished")
        assert [each for each in finished if not each["ok"]] == []
        assert checkout.DECISION in finished[0]["output"]
        before, after = (each["output"] for each in finished if "rules violated" in each["output"])
        assert ("color-contrast" in before, "color-contrast" in after) == (True, False)
        assert (result["status"], result["files_changed"], len(result["media"])) == ("done", ["checkout.html"], 1)

        project = Path((await lead.state())["cwd"])
        assert "accent" not in (project / ".bridge/style/tokens.css").read_text()
        await page.get_by_role("link", name="Review", exact=True).click()
        await button(page, "Accept").click()
        await expect(button(page, "Accept")).to_be_hidden()
        assert "--color-accent: #0f6b62" in (project / ".bridge/style/tokens.css").read_text()
        await api.ok("POST", f"sessions/{worker.id}/merge", {})
        assert "var(--color-accent" in (project / "checkout.html").read_text()

        for _ in ("request", "result"):
            await lead.completed()
        await lead.set_mode("workspace")
        await lead.turn("fix the bug")
        assert any("\nOK" in each["output"] for each in lead.of("tool.finished"))
