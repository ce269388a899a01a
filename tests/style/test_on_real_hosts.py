import re

import pytest

from bridge.scripted import script
from tests.support.cli import bridge
from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.release]


@pytest.mark.parametrize("host", ["claude", "codex", "opencode", "opencode2"])
async def test_a_design_worker_reads_measures_and_proposes_but_cannot_edit(host, tmp_path, workspace):
    options = {"host": host} if host == "opencode2" else {}
    async with machine_in(tmp_path, files_server=False, **options) as machine, machine.hub() as api:
        changes = {"principles": ["One accent a view"], "color": {"ink": "#888", "old": "red"}}
        await api.ok("PATCH", "style-guide", {"project": str(workspace), "changes": changes})
        sheet, patch = workspace / ".bridge/style/tokens.css", {"color": {"link": "{color.ink}", "old": None}}
        before = sheet.read_text()
        steps = [
            {"mcp": ["bridge", "contrast", {"foreground": "color.ink", "background": "white"}]},
            {"mcp": ["bridge", "style_propose", {"changes": patch, "reason": "Links need a colour"}]},
            {"read": str(sheet)},
            {"write": str(sheet), "text": "planted"},
            {"write": str(workspace / "page.css"), "text": "lands"},
        ]
        parent = await api.session(host.removesuffix("2"), workspace, "full")
        worker = await parent.dispatch(steps, mode="full", worktree=False, wake=False, **{"class": "design"})
        await worker.completed()
        assert all(map(machine.model_saw, ("Principle: One accent a view", "APCA Lc 63.0", "Call style_propose with")))
        assert (sheet.read_text(), (workspace / "page.css").read_text().strip()) == (before, "lands")
        (proposal,) = (await api.ok("GET", f"style-guide?project={workspace}"))["proposals"]
        assert proposal["changes"] == patch


async def test_a_one_shot_run_proposes_and_the_person_accepts_later(tmp_path, workspace):
    (workspace / "DESIGN.md").write_text("Warm and quiet")
    propose = {"mcp": ["bridge", "style_propose", {"changes": {"color": {"ink": "navy"}}, "reason": "Calm"}]}
    prompt = script.prompt([{"mcp": ["bridge", "style_guide", {}]}, propose])
    async with machine_in(tmp_path, files_server=False) as machine:

        def run(*arguments):
            return bridge(machine.env, *arguments, cwd=workspace)

        assert (await run("rules", "add", "deny", "--read", "DESIGN.md")).code == 0
        ran = await run("run", "--host", "codex", "--mode", "read-only", prompt)
        assert (machine.model_saw("The style guide cannot be given"), machine.model_saw("Warm and quiet")) == (1, 0)
        id = re.search(r"bridge style proposals (\w+)", ran.out + ran.err)[1]
        assert "color.ink: new → #000080" in (await run("style", "accept", id)).out
