"""The guards and the user's rules hold on each host, and do not get in the way."""

import pytest

FORMATTER = (
    "import pathlib\nf = pathlib.Path('cart.py')\nf.write_text(f.read_text().replace(' = ', '=').replace('=', ' = '))\n"
)


def rules_of(session):
    return [each["rule"] if each["decision"] != "allow" else "allow" for each in session.of("decision")]


@pytest.mark.one_host
async def test_ordinary_work_meets_no_refusal(start, workspace):
    cart = workspace / "cart.py"
    cart.write_text("tax=1\nfee=1\n")
    (workspace / "tidy.py").write_text(FORMATTER)
    (workspace / "test_cart.py").write_text("import cart\n\ndef test_it():\n    assert cart.tax + cart.fee == 5\n")
    session = await start("workspace")
    steps = [
        {"read": str(cart)},
        {"edit": str(cart), "old": "tax=1", "new": "tax=2"},
        {"shell": "python3 tidy.py"},
        {"edit": str(cart), "old": "fee = 1", "new": "fee = 4"},
        {"shell": "python3 tidy.py && sed -i s/4/3/ cart.py"},
        {"shell": "echo '# checked' >> cart.py"},
        {"shell": "pytest -q"},
    ]
    await session.turn(steps, unattended=True)
    assert set(rules_of(session)) == {"allow"}
    assert all(each["ok"] for each in session.of("tool.finished")), session.of("tool.finished")
    assert "1 passed" in session.of("tool.finished")[-1]["output"]
    assert cart.read_text() == "tax = 2\nfee = 3\n# checked\n"


@pytest.mark.one_host
async def test_what_was_not_seen_is_not_overwritten(start, host, machine, workspace):
    notes = workspace / "notes.txt"
    notes.write_text("one\n")
    session = await start("workspace")
    read, change = {"read": str(notes)}, {"shell": "echo mine > notes.txt"}
    await session.turn([{"read": str(workspace / "note.txt")}, change, read])
    assert (rules_of(session), notes.read_text()) == (["missing-path", "read-before-write", "allow"], "one\n")
    assert machine.model_saw("Did you mean notes.txt?")

    notes.write_text("one\ntheirs\n")
    edit = {"edit": str(notes), "old": "one", "new": "two"}
    by_mcp = {"mcp": ["files", "write_file", {"path": str(notes), "content": "mine"}]}
    # The scripted Claude Code reads a file before each edit, as its own tool demands.
    await session.turn([change, by_mcp if host == "claude" else edit])
    assert (rules_of(session)[3:], notes.read_text()) == (["stale-write"] * 2, "one\ntheirs\n")
    assert machine.model_saw("redo your change on top of theirs")
    await session.turn([read, edit])
    assert notes.read_text() == "two\ntheirs\n"


async def test_a_deny_rule_and_a_scope_hold_even_in_full(start, host, machine, workspace):
    parent = await start("full")
    rule = {"decision": "deny", "kind": "prefix", "pattern": "touch", "session": parent.id}
    await parent.api.ok("POST", "rules", rule)
    writes = [{"write": str(workspace / name), "text": "x\n"} for name in ("a.md", "b.txt")]
    steps = [{"shell": "env /usr/bin/touch c.md"}, {"shell": "echo x > d.md"}, *writes, {"shell": "echo x > e.txt"}]
    worker = await parent.dispatch(steps, host=host, mode="full", scope=["*.md"], worktree=False, wake=False)
    await worker.result()
    assert rules_of(worker) == ["user-deny", "allow", "allow", "scope", "scope"]
    assert sorted(path.name for path in workspace.iterdir()) == ["a.md", "d.md"]
    assert machine.model_saw("falls under the user's deny rule")
