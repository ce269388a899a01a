"""Saving rules from a card, and the life of their file."""

import subprocess
from dataclasses import replace

import pytest

from bridge.hub.rules.book import RuleBook
from bridge.model.calls import Edit, FileChange, Read
from bridge.model.errors import Conflict, StorageError
from bridge.model.rules import StandingRule

NPM_TEST = '[[allow]]\nprefix = "npm test"\n'


@pytest.fixture
def file(context):
    context.data.create()
    return context.data.rules


@pytest.fixture
def book(file):
    return RuleBook(file, "/home/ada")


async def checked(api, command, **where):
    return (await api.ok("POST", "check", {"shell": command, **where}))["decision"]


async def test_always_saves_a_rule_for_the_project_until_it_is_removed(api, session, agent, workspace, tmp_path):
    first = agent.call("npm test")
    card = await session.card()
    covered, other = agent.call("npm test -- -u", id="c2"), agent.call("npm install", id="c3")
    await session.card(), await session.card()
    assert card["permission"]["always"] == [f"Run `npm test …` in {workspace}"]
    await session.answer(card, always=True)
    assert [(await each).allowed for each in (first, covered)] == [True, True]
    assert not other.done()

    later = await agent.call("npm test a", id="c4")
    # Each command has marks of its own.
    alike = [replace(each.launch, filter=(), ticket=None, env=set(each.launch.env)) for each in (later, await first)]
    assert alike[0] == alike[1]
    [rule] = (await api.ok("GET", "rules"))["rules"]
    assert (rule["summary"], rule["project"]) == (card["permission"]["always"][0], str(workspace))
    decided = [event for event in await session.stored() if event["type"] == "decision"][-1]
    assert (decided["decision"], decided["rule"], rule["id"] in decided["reason"]) == ("allow", "user-rule", True)
    assert await checked(api, "npm test", session=session.id) == "allow"
    assert await checked(api, "npm test", cwd=str(tmp_path)) == "ask"

    assert (await api.ok("DELETE", f"rules/{rule['id']}"))["rules"] == []
    assert (await api.request("DELETE", f"rules/{rule['id']}"))[0] == 404
    assert await checked(api, "npm test", session=session.id) == "ask"


async def test_a_worktree_has_the_rules_of_its_project(api, fake, context, workspace):
    (workspace / "a").touch()
    for line in ("init -q", "add .", "-c user.name=Ada -c user.email=ada@example.invalid commit -qm First"):
        subprocess.run(["git", *line.split()], cwd=workspace, env=context.env, check=True)
    session = await api.session("fake", workspace, worktree=True)
    await session.send("begin")
    agent = await fake.prompted()
    assert agent.spec.cwd != str(workspace)
    agent.call("rm -r build")
    await session.answer(await session.card(), always=True)
    assert await checked(api, "rm -r build", session=session.id) == "allow"
    assert await checked(api, "rm -r build", cwd=str(workspace)) == "allow"


@pytest.mark.parametrize(("command", "answer"), [("npm test > ~/.bashrc", "allow"), ("npm test", "deny")])
async def test_always_is_refused_where_it_would_save_nothing(api, session, agent, file, command, answer):
    agent.call(command)
    card = await session.card()
    assert (await api.request("POST", f"cards/{card['id']}", {"answer": answer, "always": True}))[0] == 400
    assert (await api.ok("GET", "cards"))["cards"] == [card]
    assert not file.exists()


async def test_a_rule_does_not_excuse_a_link_swapped_under_an_open_card(session, agent, file, workspace, tmp_path):
    verdict = agent.call(Edit((FileChange("notes", content=""),)))
    card = await session.card()
    (workspace / "notes").symlink_to(tmp_path / "elsewhere")
    file.write_text(f'[[allow]]\nedit = "{tmp_path}"')
    await session.answer(card)
    assert "changed while its card was open" in (await verdict).reason


async def test_no_agent_reads_or_edits_the_rules(session, agent, file):
    await session.set_mode("full")
    for action in (Read((str(file),)), Edit((FileChange(str(file), content=""),)), f"echo >> {file}"):
        assert not (await agent.call(action)).allowed


async def test_a_broken_file_is_reported_once_and_the_last_good_rules_hold(api, session, agent, file):
    file.write_text(NPM_TEST)
    assert (await agent.call("npm test")).allowed
    file.write_text(broken := NPM_TEST + "oops\n")
    assert (await agent.call("npm test", id="c2")).allowed
    agent.call("pytest", id="c3")
    card = await session.card()
    status, refusal = await api.request("POST", f"cards/{card['id']}", {"answer": "allow", "always": True})
    listing = await api.ok("GET", "rules")
    assert listing["problem"].startswith(f"{file}, line 3: Expected '='")
    assert (status, listing["problem"] in refusal["error"]["message"]) == (409, True)
    assert [listing["problem"] in notice["text"] for notice in session.of("notice")] == [True]
    assert (await api.request("DELETE", f"rules/{listing['rules'][0]['id']}"))[0] == 409
    assert file.read_text() == broken

    file.write_text("")
    assert await api.ok("GET", "rules") == {"rules": [], "problem": None, "file": str(file), "projects": []}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[[allow]]\n\nprefx = "a"', "line 5: `prefx` is not a known key. Did you mean `prefix`?"),
        ('[[allow]]\nprefix = "a"\nedit = "b"', "line 3: A rule takes exactly one of"),
        ("[[allow]]\nprefix = 1", "line 4: `prefix` must be text"),
        ('[[allow]]\nprefix = " "', "line 3: `prefix` is empty"),
        ('[[allow]]\nedit = "a"\nproject = "shop"', "`project` takes an absolute path"),
        ('[[allow]]\nedit = "a"\ncwd = "web"', "`cwd` goes with `command`"),
        ('[[allow]]\nedit = "a', "line 4: Unterminated string"),
        pytest.param("[[deny]]\nread = " + "[" * 5000, "line 4: Its lists or tables are nested too deeply", id="deep"),
        ('[[trust]]\nproject = "/p"', "line 3: `digest` is required"),
        ("[[alow]]", "line 3: `alow` is not known"),
        ("# caf\udce9", "line 3: This is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(book, file, text, problem):
    file.write_text(NPM_TEST + text, errors="surrogateescape")
    assert problem in book.listing().problem
    assert book.in_force("/p").unknown


@pytest.mark.parametrize("text", ["version = 2", 'allow = [{prefix = "a"}]', "allow = []", '[allow]\nprefix = "a"'])
def test_a_file_of_another_shape_is_left_alone(book, file, text):
    file.write_text(text)
    with pytest.raises(Conflict, match="line "):
        book.add([StandingRule("prefix", "pytest")])
    assert file.read_text() == text


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_saving_and_removing_keep_what_the_user_wrote(book, file, tmp_path, mark, newline):
    def encoded(text):
        return (mark + text).replace("\n", newline).encode()

    tricky = '# Mine\n\n[[allow]] # old\nedit = "a"\nnote = """\n[[allow]]\n# not a comment"""\n'
    rest = f"\n# About tests\n{NPM_TEST}# The end\n"
    (tmp_path / "dotfile").write_bytes(encoded(tricky + rest))
    file.symlink_to(tmp_path / "dotfile")
    new = [
        StandingRule("command", "python -c \"print('é\\n')\"\n\t", "/home/ada/shop", cwd="web"),
        StandingRule("command", 'echo "a"'),
    ]
    book.add(new)
    book.add(new)
    assert RuleBook(file, "/home/ada").in_force("/home/ada/shop").rules[2:] == tuple(new)
    assert file.read_bytes().count(b'project = "~/shop"' + newline.encode()) == 1
    book.remove(*(rule.id for rule in new))
    assert file.read_bytes() == encoded(tricky + rest)
    book.remove(StandingRule("edit", "a").id)
    assert (file.is_symlink(), file.read_bytes()) == (True, encoded("# Mine\n" + rest))


def test_a_file_that_cannot_be_used_is_an_error(book, file):
    file.mkdir()
    assert book.listing().problem.startswith(f"Cannot read {file}: it must be a regular file")
    with pytest.raises(StorageError, match="not changed"):
        book.add([StandingRule("prefix", "pytest")])


@pytest.mark.parametrize(("fault", "status"), [("broken", 409), ("unwritable", 507)])
async def test_a_card_stays_open_while_its_rule_cannot_be_saved(api, session, agent, file, tmp_path, fault, status):
    verdict = agent.call("npm test")
    card = await session.card()
    if fault == "broken":
        file.write_text("oops")
    else:
        (tmp_path / "no-folder").touch()
        file.symlink_to(tmp_path / "no-folder" / "rules.toml")
    got, refusal = await api.request("POST", f"cards/{card['id']}", {"answer": "allow", "always": True})
    assert (got, str(file) in refusal["error"]["message"]) == (status, True)
    assert (await api.ok("GET", "cards"))["cards"] == [card]
    assert not verdict.done()

    file.unlink()
    await session.answer(card, always=True)
    assert (await verdict).allowed
    assert 'prefix = "npm test"' in file.read_text()


async def test_a_file_that_is_denied_in_the_project_is_denied_in_its_worktree(api, file, workspace):
    (workspace / "notes").touch()
    file.write_text(f'[[deny]]\nread = "{workspace}/notes"\n')
    session = await api.session("fake", workspace, worktree=True)
    assert [await checked(api, line, session=session.id) for line in ("cat notes", "cat other")] == ["deny", "allow"]
