import pytest


@pytest.mark.parametrize(("mode", "lands"), [("plan", False), ("ask", True), ("workspace", True)])
async def test_a_command_that_a_rule_allows_runs_as_an_approved_one(shell_in, around, workspace, tmp_path, mode, lands):
    shell = await shell_in(mode)
    rules = f'[[allow]]\nprefix = "sh job"\n[[allow]]\nread = "{tmp_path}/notes"\n'
    around.data.rules.write_text(rules)
    (tmp_path / "notes").write_text("outside\n")
    (workspace / "job").write_text(f"touch made {tmp_path}/beyond; cat {around.data.rules}; echo >{around.data.rules}")
    ran = await shell(f"sh job; cat {tmp_path}/notes")
    assert (ran.carded, "outside" in ran.output, "[[allow]]" in ran.output) == (False, True, False)
    assert [(workspace / "made").exists(), (tmp_path / "beyond").exists()] == [lands, lands]
    assert around.data.rules.read_text() == rules
