"""The files that OpenCode 2 opens are those that the gate judged, however the model spells them."""

import pytest

from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.release]


async def test_the_home_and_lookalike_names_are_judged_as_opencode_opens_them(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False, host="opencode2") as machine, machine.hub() as api:
        (key := machine.home / ".ssh/id_ed25519").parent.mkdir()
        key.write_text("private-key-material\n")
        (notes := machine.home / "notes.txt").write_text("one\n")
        (workspace / "Ada\u2019s.txt").write_text("denied-material\n")
        (workspace / "Bob\u2019s.txt").write_text("control-material\n")
        session = await api.session("opencode", workspace, "workspace")
        await api.ok("POST", "rules", {"decision": "deny", "kind": "read", "pattern": "Ada\u2019s.txt"})
        await session.turn(
            [
                {"read": "~/.ssh/id_ed25519"},
                {"tool": "grep", "input": {"pattern": "key", "path": "~//.ssh"}},
                {"tool": "shell", "input": {"command": "cat id_ed25519", "workdir": "~/.ssh"}},
                {"read": "Ada's.txt"},
                {"read": "Bob's.txt"},
            ]
        )
        assert [each["decision"] for each in session.of("decision")] == ["deny"] * 4 + ["allow"]
        seen = [machine.model_saw(f"{name}-material") for name in ("private-key", "denied", "control")]
        assert seen == [False, False, True]

        await session.send([{"read": "~/notes.txt"}, {"edit": "~/notes.txt", "old": "one", "new": "two"}])
        while not (card := await session.card())["permission"]["diff"]:
            await session.answer(card)
        assert card["permission"]["diff"].endswith("-one\n+two\n")
        await session.answer(card)
        await session.completed()
        assert notes.read_text() == "two\n"
