import json
import re

from bridge.hub.gate.commands import COMMAND_MARK
from tests.support.cli import bridge


async def test_a_person_keeps_a_guide_from_the_terminal(agent, context, workspace, tmp_path):
    env = {"HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(context.data.root), "PATH": "/usr/bin:/bin"}

    def style(*arguments, stdin="", **more):
        return bridge(env | more, "style", *arguments, cwd=workspace, stdin=stdin)

    assert "Revision 1" in (await style("set", "color.ink", "#888")).out
    id = (await agent.tool("style_propose", changes={"color": {"ink": "red"}}, reason="\x1b[2JLoud")).text.split()[1]
    shown = (await style("proposals", id)).out
    assert ("color.ink: #888888 → #ff0000" in shown, "\x1b" in shown) == (True, False)
    assert (await style("accept", id, **{COMMAND_MARK: "1"})).code == 1

    refused = await style("edit", EDITOR="sed -i s/srgb/mine/")
    kept = re.search(r"style save (\S+)`", refused.err)[1]
    with open(kept) as draft:
        assert (refused.code, "mine" in draft.read()) == (2, True)
    await style("save", "--patch", "-", stdin="\ufeff" + json.dumps({"color": {"ink": "blue"}}))
    assert "--anyway" in (await style("accept", id)).err
    assert "color.ink: #0000ff → #ff0000" in (await style("accept", "--anyway", id)).out
    assert "--color-ink: #ff0000" in (workspace / ".bridge/style/tokens.css").read_text()
