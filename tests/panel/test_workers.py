"""Workers, playbooks, rules and chat."""

import pytest
from playwright.async_api import expect

from bridge.scripted import script
from tests.support.browser import accessibility_faults, button, field, from_menu, say
from tests.support.cli import served
from tests.support.telegram_server import TelegramServer


async def accessible(page):
    for width in (375, 1440):
        await page.set_viewport_size({"width": width, "height": 900})
        assert await accessibility_faults(page) == []


@pytest.mark.release
async def test_one_task_on_two_hosts_is_compared_and_merged(visit, hub, repository):
    parent = await hub.session("claude", repository, "workspace")
    page = await visit(parent)
    await from_menu(page, "Dispatch a worker")
    await field(page, "Task").fill(
        script.prompt([{"shell": "cat a.txt"}, {"shell": "echo two > a.txt"}, {"say": "Changed **it**."}])
    )
    for host in ("Claude Code", "Codex"):
        await field(page, host).check()
    await field(page, "Effort").select_option("low")
    await accessible(page)
    await button(page, "Dispatch").click()
    await expect(page.locator(".worker", has_text="Review 1 file")).to_have_count(2)
    await expect(page.locator(".settled strong")).to_have_text(["it", "it"])
    assert [(await (await parent.worker(index)).state())["effort"] for index in (0, 1)] == ["low", "low"]
    await accessible(page)
    await page.get_by_role("link", name="Workers").click()
    await expect(page.locator(".worker .status")).to_have_text(["Done", "Done"])
    await accessible(page)
    await page.get_by_role("link", name="Compare").first.click()
    await expect(page.locator(".compare .added")).to_have_count(2)
    await accessible(page)
    await button(field(page, "Codex"), "Merge…").click()
    await button(page, "Merge").click()
    await expect(field(page, "Codex")).to_contain_text("The worktree was merged")
    assert (repository / "a.txt").read_text() == "two\n"


@pytest.mark.release
async def test_a_route_is_changed_on_its_card_and_a_cap_is_explained(visit, hub, repository):
    (repository / "page.html").write_text("<h1>Hello</h1>")
    parent = await hub.session("claude", repository, "ask")
    page = await visit(parent)
    task = script.prompt([{"mcp": ["bridge", "screenshot", {"target": "page.html", "width": 375}]}])
    await say(page, [{"mcp": ["bridge", "dispatch", {"task": task, "class": "design"}]}])
    await field(page, "Host").select_option("codex")
    await field(page, "Effort").select_option("high")
    await accessible(page)
    await button(page, "Allow").click()
    worker = await parent.worker()
    await page.get_by_alt_text("Screenshot 1").wait_for()
    assert [(await worker.state())[name] for name in ("host", "effort")] == ["codex", "high"]
    await parent.set_mode("plan")
    await page.locator(".settled .facts a").click()
    await expect(page.locator(".mode-line")).to_contain_text("Capped below Ask. Its parent is now in plan mode.")
    await expect(page.locator("img.picture")).to_be_visible()


@pytest.mark.release
async def test_a_playbook_is_edited_against_the_shipped_copy(visit, api, context):
    page = await visit(api, "/playbooks?name=code")
    editor = field(page, "The code playbook")
    await editor.fill(await editor.input_value() + "Always use tabs.\n")
    await page.reload()
    await button(page, "Diff").click()
    await expect(page.locator(".line.added .text")).to_have_text(["Always use tabs."])
    await accessible(page)
    await button(page, "Save").click()
    await expect(button(page, "Reset to shipped")).to_be_visible()
    assert (context.data.playbooks / "code.md").read_text().endswith("Always use tabs.\n")
    await button(page, "Reset to shipped").click()
    await expect(page.get_by_text("It is the same as the shipped copy.")).to_be_visible()


async def test_rules_are_added_trusted_and_removed(visit, api, session, workspace):
    (workspace / ".bridge").mkdir()
    (workspace / ".bridge" / "rules.toml").write_text('[[allow]]\nprefix = "make"\n')
    page = await visit(api, "/rules")

    async def ruling(line):
        return (await api.ok("POST", "check", {"shell": line, "session": session.id}))["decision"]

    await field(page, "Pattern").fill("git push | cat")
    await button(page, "Add").click()
    await expect(page.get_by_role("alert")).to_contain_text("one command")
    await field(page, "Pattern").fill("git push")
    await button(page, "Add").click()
    await button(page, "Remove: deny git push").wait_for()
    await accessible(page)
    assert [await ruling("git push"), await ruling("make")] == ["deny", "ask"]
    await button(page, "Trust these rules").click()
    await button(page, "Stop trusting").wait_for()
    await button(page, "Remove: deny git push").click()
    await page.get_by_text("None yet").wait_for()
    assert [await ruling("git push"), await ruling("make")] == ["ask", "allow"]


@pytest.mark.release
async def test_a_channel_is_set_up_paired_and_tested(visit, tmp_path):
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": str(tmp_path / "bin")}
    async with TelegramServer(seconds_between_messages=0) as telegram, served(env) as api:
        page = await visit(api, "/chat", token=api.token)
        channel, owner = field(page, "Telegram"), telegram.phone(42)
        await button(channel, "Set up…").click()
        await field(page, "Bot token").fill(telegram.settings["token"])
        await field(page, "The service's address (optional)").fill(telegram.settings["api_url"])
        await button(page, "Connect").click()
        await expect(channel).to_contain_text("Connected")
        telegram.phone(7).say("let me in")
        await expect(channel).to_contain_text("Dropped: 1 message")
        await button(channel, "Pair a phone").click()
        owner.say(await channel.locator("strong.mono").inner_text())
        await owner.next()
        await button(channel, "Send a test message").click()
        assert "test" in (await owner.next()).text.lower()
        await button(channel, "Workspace").click()
        await expect(channel).to_contain_text("It falls to Read-only at")
        await accessible(page)
        assert telegram.settings["token"] not in await page.content()
