"""The Rules and Audit pages."""

import pytest
from playwright.async_api import expect

from tests.support.browser import accessibility_faults, button, field

RULES = """\
[[deny]]
prefix = "git push"
note = "Releases go through CI"
[[deny]]
prefix = "npm publish"
[[deny]]
session = "{session}"
read = "*.{{pem,key}}"
[[allow]]
project = "{project}"
command = "rm -r dist"
cwd = "web"
"""


@pytest.mark.release
async def test_a_rule_is_previewed_kept_as_a_draft_removed_once_and_brought_back(
    visit, api, context, session, workspace
):
    (workspace / "web").mkdir()
    (workspace / "web/.env").touch()
    await api.ok("PATCH", f"sessions/{session.id}", {"title": "A very long title " * 10})
    context.data.rules.write_text(RULES.format(session=session.id, project=workspace))
    page = await visit(api, "/rules", width=390, height=1400)

    async def patterns():
        return [rule["pattern"] for rule in (await api.ok("GET", "rules"))["rules"]]

    await field(page, "Kind").select_option("read")
    await field(page, "Pattern").fill("Read(.env)")
    await page.reload()
    for text in ("Read .env, at any depth", "web/.env"):
        await expect(page.locator(".rule-preview")).to_contain_text(text)
    for text in ("Releases go through CI", "from web/", str(workspace), "Read *.key, at any depth"):
        await expect(page.locator(".list")).to_contain_text(text)
    assert (await page.locator(".rule > .grow").nth(2).bounding_box())["width"] > 250
    assert await accessibility_faults(page) == []

    await field(page, "Command").fill("git push")
    await field(page, "Mode to try").select_option("full")
    await button(page, "Check").click()
    await expect(page.locator("form").last).to_contain_text("Refused")
    before = await patterns()
    await button(page, "Remove: deny git push").dblclick(delay=150)
    await expect(page.locator("form").last).to_contain_text("Allowed")
    assert await patterns() == before[1:]
    await button(page, "Undo removing: deny git push").dblclick(delay=150)
    await expect(page.locator("form").last).to_contain_text("Refused")
    assert sorted(await patterns()) == sorted(before)

    await page.context.set_offline(True)
    context.data.rules.write_text('[[ask]]\nprefix = "make"\n')
    await page.context.set_offline(False)
    # The person comes back from the editor. A headless page never loses the focus by itself.
    await page.evaluate("dispatchEvent(new Event('focus'))")
    await expect(page.locator(".rule")).to_have_count(2)
    await button(page, "Remove: ask make").wait_for()


@pytest.mark.release
async def test_a_failed_trust_is_shown_by_its_button_and_the_audit_follows_an_answer(
    visit, api, context, session, agent, workspace
):
    (workspace / ".bridge").mkdir()
    (workspace / ".bridge/rules.toml").write_text("".join(f'[[allow]]\nprefix = "job{n}"\n' for n in range(20)))
    context.data.rules.write_text("oops")
    page = await visit(api, "/rules")
    await button(page, "Trust these rules").click()
    await expect(page.get_by_text("The rules were not changed")).to_be_in_viewport()

    agent.call(f"make {'target ' * 100}finale")
    card = await session.card()
    await page.goto("/audit")
    await page.locator(".decisions").get_by_text("Waiting").click()
    await expect(page.locator(".decisions pre")).to_contain_text("finale")
    await session.answer(card, "deny")
    await expect(page.locator(".decisions .tag").first).to_have_text("Refused")
