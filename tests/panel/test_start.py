"""Signing in, the first run, starting a session, and carrying one on."""

import dataclasses
import gzip
import re

import pytest
from playwright.async_api import expect

from bridge.scripted import script
from tests.support.api import TOKEN, hub_api
from tests.support.browser import (
    accessibility_faults,
    accessible_everywhere,
    button,
    field,
    own_profile,
    say,
    shown_session,
)
from tests.support.fake_host import fake_context
from tests.support.hosts import HOST_NAMES
from tests.support.own_terminal import hold_conversation


async def test_signing_in_and_out(visit, hub):
    page = await visit(hub, "/usage", token=None)
    await field(page, "Link or token").fill("wrong ✓")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("does not accept")
    assert await accessibility_faults(page) == []
    await field(page, "Link or token").fill(f"{hub.url}/#token={TOKEN}")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading", name="Usage")).to_be_visible()
    await page.goto("/settings")
    await button(page, "Sign out").click()
    await expect(button(page, "Sign in")).to_be_visible()
    await page.goto(f"/settings#token={TOKEN}")
    await expect(button(page, "Sign out")).to_be_visible()
    assert TOKEN not in page.url


async def test_first_run_with_a_missing_host(visit, context, tmp_path, workspace):
    (tmp_path / "bin" / "fake").unlink()
    async with hub_api(context) as api:
        page = await visit(api)
        await expect(page.get_by_role("listitem").filter(has_text="Not ready")).to_contain_text("install")
        await field(page, "What should the agent do?").fill("Keep these words")
        await button(page, "Start").click()
        await field(page, "Path").fill(str(workspace))
        await button(page, "Use this folder").click()
        await expect(page.locator(".notice")).to_contain_text("bridge hosts install fake")
        await expect(page.locator(".asked")).to_contain_text("Keep these words")


async def test_a_dialog_closes_on_its_backdrop_but_not_on_its_own_edge(visit, api):
    page = await visit(api)
    await page.get_by_role("button", name="Folder:").click()
    dialog = page.get_by_role("dialog")
    box = await dialog.bounding_box()
    # Scrollbars are hidden in this browser. A press on the border has the same target as one on them.
    await page.mouse.click(box["x"], box["y"] + 100)
    await field(dialog, "Path").fill("/still open")
    await page.mouse.click(box["x"] - 5, box["y"] + 100)
    await expect(dialog).to_be_hidden()


async def test_the_demo_says_what_to_type_and_that_it_has_no_chat(visit, context, workspace):
    async with hub_api(dataclasses.replace(context, demo=True)) as api:
        page = await visit(await api.session("fake", workspace))
        await expect(page.locator(".empty")).to_contain_text("type fix the bug")
        pages = page.locator(".sidebar .pages a")
        daily = ["Home", "Workers", "Schedules", "Continue", "Settings"]
        await expect(pages).to_have_text(daily)
        await button(page, "More").click()
        await page.get_by_role("group", name="This hub").get_by_role("link", name="Chat").click()
        await button(page, "More").click()
        await expect(pages).to_have_text([*daily, "Chat"])
        await expect(page.locator(".empty")).to_contain_text("The demo has no chat.")


async def test_first_load_is_small_and_installable(browser, hub, tmp_path):
    async with own_profile(browser, tmp_path) as page:
        loaded = []
        page.on("response", lambda response: response.url.endswith((".js", ".css")) and loaded.append(response))
        await page.goto(f"{hub.url}/#token={TOKEN}")
        await expect(button(page, "Start")).to_be_visible()
        assert 0 < sum([len(gzip.compress(await each.body())) for each in loaded]) <= 80_000
        devtools = await page.context.new_cdp_session(page)
        assert await devtools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}


@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_a_new_session_in_a_worktree(visit, hub, host, repository):
    page = await visit(hub)
    await page.get_by_role("button", name="Folder:").click()
    await field(page, "Path").fill(str(repository / "nowhere"))
    await button(page, "Use this folder").click()
    await expect(page.get_by_role("alert")).to_contain_text("There is no folder")
    await field(page, "Path").fill(str(repository.parent))
    await button(field(page, "Folders"), "project").click()
    await button(page, "Use this folder").click()
    await field(page, "Host").select_option(host)
    await field(page, "Mode").select_option("workspace")
    await field(page, "Worktree").check()
    steps = [
        {"read": "a.txt"},
        {"edit": "a.txt", "old": "one", "new": "two", "think": "Count on."},
        {"say": "```py\nreturn 2\n```"},
    ]
    await field(page, "What should the agent do?").fill(script.prompt(steps))
    await page.keyboard.press("Enter")
    session = await shown_session(page, hub)
    await expect(page.locator(".said .hljs-keyword")).to_have_text("return")
    await expect(page.locator(".step .line.added")).to_contain_text("two")
    await expect(field(page, "Message")).to_be_focused()
    await button(page, "Reasoning").click()
    await expect(page.get_by_text("Count on.")).to_be_visible()
    await expect(page.locator(".facts")).to_contain_text(re.compile("Idle.*worktree.*tokens"))
    assert (await session.state())["host"] == host
    assert (repository / "a.txt").read_text() == "one\n"


@pytest.mark.release
async def test_continuing_from_a_terminal_and_moving_at_a_usage_limit(visit, hub, machine, workspace):
    await hold_conversation(machine, "codex", workspace, "Name a bird. " + script.prompt([{"say": "A heron."}]))
    page = await visit(hub, "/continue")
    await page.get_by_role("button", name="Continue Name a bird").click()
    old = await shown_session(page, hub)
    await expect(page.locator(".said")).to_have_text("A heron.")
    await say(page, [{"http": 429}])
    await button(page, "Move to another host…").click()
    await field(page, "Host").select_option("claude")
    await page.get_by_label("First message").fill(script.prompt([{"say": "An egret."}]))
    await button(page, "Move").click()
    await shown_session(page, hub, besides=old)
    await expect(page.locator(".said").last).to_have_text("An egret.")
    assert "Assistant: A heron." in machine.last_request()
    await page.locator(".remark").get_by_role("link", name="Codex").click()
    await expect(page.get_by_text("This conversation goes on in Claude Code")).to_be_visible()


@pytest.mark.release
async def test_a_back_end_that_enforces_less_is_named_with_its_gaps(visit, tmp_path, fake):
    async with hub_api(fake_context(tmp_path, fake, sandbox="landlock")) as api:
        gaps = (await api.ok("GET", "hub"))["sandbox"]["gaps"]
        assert gaps
        page = await visit(api)
        await page.get_by_role("link", name="Sandboxed by Landlock").click()
        await expect(page.locator(".gaps li")).to_have_text([gap.replace("`", "") for gap in gaps[:5]])
        await accessible_everywhere(page, "sandbox-gaps")
