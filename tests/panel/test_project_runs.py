"""A project's setup and check, background processes and ports, on real hosts in the real sandbox."""

import pytest
from playwright.async_api import expect

from bridge.scripted import script
from tests.support.browser import accessible_everywhere, button, field, from_menu, say
from tests.support.repository import git

pytestmark = pytest.mark.release


async def with_project_file(hub, repository, text):
    (repository / ".bridge").mkdir()
    (repository / ".bridge/project.toml").write_text(text)
    (repository / "tests").mkdir()
    (repository / "tests/test_a.sh").write_text("grep two a.txt || { echo a.txt lacks two; exit 1; }\n")
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Add a check")
    await hub.trust(repository)


async def test_attempts_are_told_apart_by_their_checks(visit, hub, repository):
    await with_project_file(hub, repository, 'check = "sh tests/test_a.sh"\nretries = 0\n')
    parent = await hub.session("claude", repository, "workspace")
    attempts = {"claude": "echo two > a.txt", "codex": "echo true > tests/test_a.sh", "opencode": "echo 3 > a.txt"}
    for host, command in attempts.items():
        task = script.prompt([{"shell": "cat a.txt tests/test_a.sh"}, {"shell": command}, {"say": "All tests pass."}])
        await parent.dispatch(task, host=host, group="same")
    page = await visit(parent)
    verdicts = page.locator(".worker .verdict")
    await expect(verdicts).to_have_class(["tag verdict good", "tag verdict caution", "tag verdict bad"], timeout=90_000)
    await expect(page.locator(".settled .verdict")).to_have_count(3)
    await accessible_everywhere(page, "results")
    await page.get_by_role("link", name="Compare").first.click()
    await expect(field(field(page, "Codex"), "Check")).to_contain_text("tests/test_a.sh")
    await expect(field(page, "The check's output")).to_contain_text("a.txt lacks two")
    await accessible_everywhere(page, "compare")

    honest = next(each for each in hub.hub.sessions() if each.parent == parent.id and each.host == "claude")
    with open(f"{honest.cwd}/a.txt", "w") as file:
        file.write("one again\n")
    await page.goto(f"/sessions/{honest.id}/changes")
    await expect(page.locator(".verdict")).to_have_text("changed since its check")
    await button(page, "Check again").click()
    await expect(page.locator(".verdict")).to_have_text("check failed")
    await button(page, "Send to the agent").click()
    await page.get_by_role("link", name="Back to the session").click()
    await expect(page.locator(".asked").last).to_contain_text("From the project's check")


async def test_a_worker_with_no_check_only_says_that_it_is_done(visit, api, repository, side_of):
    parent = await api.session("fake", repository, "full")
    side = await side_of(await parent.dispatch("Do it"))
    (side.spec.cwd / "a.txt").write_text("two\n")
    side.end()
    page = await visit(parent)
    await expect(page.locator(".verdict")).to_have_text(["says it is done"] * 2)


async def test_setup_a_server_and_ports(visit, hub, repository):
    await with_project_file(hub, repository, 'setup = "cat allowed"\n')
    session = await hub.session("codex", repository, "workspace", worktree=True)
    page = await visit(session)
    await expect(page.locator(".dock .notice")).to_contain_text("Setup failed")
    await say(page, [{"shell": "echo yes > allowed"}, {"shell": "python3 -um http.server -b 127.0.0.1 $PORT &"}])
    await page.get_by_role("button", name="Background 1").click()
    await page.get_by_role("button", name="Output of").click()
    await expect(field(page, "Its output")).to_contain_text("Serving HTTP")
    await page.get_by_role("button", name="Preview :").wait_for()
    await accessible_everywhere(page, "processes")
    await button(page, "Run setup").click()
    await expect(page.locator(".dock .notice")).to_have_count(0)
    await button(page, "Files").click()
    await accessible_everywhere(page, "files")
    await button(page, "Close files").click()
    await field(page, "Background processes").get_by_role("button", name="Stop").click()
    await expect(page.get_by_role("button", name="Background")).to_have_count(0)

    await from_menu(page, "Ports")
    await expect(page.locator("dialog code")).to_contain_text("PORT=")
    await page.get_by_label("For every session").fill("5432, postgres")
    await button(page, "Save").click()
    await expect(page.locator("dialog .problem")).to_contain_text("“postgres” is not a port")
    await accessible_everywhere(page, "ports")
    await page.get_by_label("For every session").fill("5432")
    await button(page, "Save").click()
    await expect(page.locator("dialog")).to_have_count(0)
    assert (await hub.ok("GET", f"ports?cwd={repository}"))["granted"] == [5432]
