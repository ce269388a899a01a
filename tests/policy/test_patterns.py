"""Rules, blocklist entries, domains and scopes, as people type or paste them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.hub.settings.config import Config
from bridge.model.calls import Edit, Fetch, FileChange, HubTool, Mcp, Read, Shell
from bridge.model.errors import InvalidInput
from bridge.model.modes import Mode
from bridge.model.rules import NewRule
from bridge.policy.decide import decide
from bridge.policy.rules import offer
from tests.support.fake_host import fake_context


def write(path):
    return Edit((FileChange(path, content=""),))


def read(path):
    return Read((path,))


@pytest.fixture
def judge(context, workspace):
    """The ruling on each call with only this rule, which must be the same from a form as from the file."""
    context.data.create()
    places = context.places(str(workspace), "s")

    def rulings(actions, mode):
        calls = (Shell(each) if isinstance(each, str) else each for each in actions)
        return [decide(call, mode, context.facts(places)).ruling for call in calls]

    def judge(decision, kind, pattern, *actions):
        mode = Mode.ASK if decision == "allow" else Mode.FULL
        context.data.rules.unlink(missing_ok=True)
        context.rules.add([context.rules.checked(NewRule(decision=decision, kind=kind, pattern=pattern))])
        saved = rulings(actions, mode)
        escaped = "".join(f"\\U{ord(sign):08x}" for sign in pattern)
        context.data.rules.write_text(f'[[{decision}]]\n{kind} = "{escaped}"\n')
        assert (context.rules.listing().problem, rulings(actions, mode)) == (None, saved), pattern
        return saved

    return judge


GIT_PUSH = [
    *("git push*", "git push *", "git push:*", "git push;", "git push &&", "git push ...", "git push…", "git push.*"),
    *("Bash(git push:*)", "Bash(git push *)", "Bash(git push)", '"Bash(git push:*)",', "bash(git push*)", "git push."),
    *("$ git push", "ada@box:~/shop$ git push", "`git push`", "```sh\ngit push\n```", '"git push"', "“git push”"),
    *("git\u00a0push", " git  push ", "git pu\u200bsh", "\ufeffgit push", "- git push", "git push # never", "Git Push"),
    *("git {push,fetch}", "npm publish, git push", "npm publish\ngit push", "git push,", "git pu*", "git * origin"),
    *("git push!", "git push$", "git push [options] [remote]", "git*push"),
]
SECRETS = [
    *(
        ".env",
        ".env ",
        "\u00a0.env",
        ".e\u200bnv",
        "`.env`",
        "\u2018.env\u2019",
        "Read(.env)",
        "Read(**/.env)",
        ".env*",
    ),
    *("web/.env", "./web/.env", "web\\.env", ".\\web\\.env", "web/", "web/**", "/web/.env", "Read(/web/.env)"),
    *("Read(./web/.env)", "$PWD/web/.env", "${CLAUDE_PROJECT_DIR}/web", "@web/.env", "web//.env", ".en?", ".[a-e]nv"),
    *(".{env,npmrc}", "*.pem, .env", "*.pem;.env", "*.pem .env", '["*.pem", ".env"]', ".env # keys", ".env,", "web:*"),
    *("web/.env:12", "web/.env#L3", "web/...", "web/.env."),
]
TOOLS = [
    *("github.delete_repo", "mcp__github__delete_repo", "mcp__github__delete_*", "github__delete_repo"),
    *("github/delete_repo", "github: delete_repo", "GitHub.delete-repo", "`github.delete_repo()`"),
    *("github.{delete,archive}_repo", "slack.post, github.delete_repo", "github.delete_repo ", "github.delete_repo;"),
]
SITES = [
    *(
        "https://evil.example/a?b",
        "WebFetch(domain:evil.example)",
        "domain:evil.example",
        "EVIL.example.",
        "*evil.example",
    ),
    *("evil.example/*", "evil.example:443", "**.evil.example", "a.example, evil.example", "<https://evil.example>"),
]


@pytest.mark.parametrize(
    ("kind", "patterns", "caught", "spared"),
    [
        ("prefix", GIT_PUSH, "git push origin main", "git status"),
        ("command", ["git push:*", "git push *", "git push*", "Bash(git push:*)"], "git push origin", "git status"),
        ("command", ["git * --force", "git push * origin/*"], "git push --force origin/a", "git push"),
        ("prefix", ["npm publish."], "npm publish", "npm test"),
        ("edit", ["/bin", "/bin/", "/bin/deploy-shop"], write("bin/deploy-shop"), write("web/bin/deploy-shop")),
        ("command", ["$ rm -rf *", "`rm -rf *`", "rm -rf *;"], "rm -rf *", "rm -rf dist"),
        (
            "prefix",
            ["git push —force", "git push \u2013f", "git push --force*", "git push * --force"],
            "git push -f",
            "git push",
        ),
        ("prefix", ["git push --force*"], "git push --force-with-lease", "git push"),
        ("prefix", ["npm run db*", "Bash(npm run db:*)"], "npm run db:drop", "npm run test"),
        ("prefix", ["Bash(rm:*)"], "rm a", "rmdir a"),
        ("prefix", ["mkfs*"], "mkfs.ext4 disk", "make"),
        ("prefix", ["rm -rf $HOME"], "rm -rf ~", "rm -rf dist"),
        ("prefix", ["git commit -m “a b”"], "git commit -m 'a b'", "git commit -m c"),
        ("read", SECRETS, read("web/.env"), read("api/app.py")),
        ("prefix", ["Read(.env)"], read("web/.env"), read("api/app.py")),
        ("read", ["./.env", "Read(./.env)"], read(".env"), read("web/.env")),
        ("read", ["$HOME/taxes", "${HOME}/taxes/", "Read(~/taxes/**)"], read("~/taxes/a"), read("~/notes")),
        ("read", ["Taxes, 2024", "Taxes,\\ 2024", "Taxes?\u00a02024"], read("a/Taxes, 2024/b"), read("a/b")),
        ("read", ["R\u00e9sum\u00e9", "\uff32e\u0301sume\u0301"], read("a/Re\u0301sume\u0301"), read("a/Resume")),
        ("read", ["app/[id]"], read("app/[id]/page.tsx"), read("app/x/page.tsx")),
        ("edit", ["db ", "db/", "Edit(db)", "Write(db)", "*.sql"], write("api/db/1.sql"), read("api/db/1.sql")),
        ("mcp", TOOLS, Mcp("github", "delete_repo"), Mcp("github", "get_repo")),
        ("mcp", ["mcp__github", "github.*", "apps.github_get_*"], Mcp("apps", "github__get_repo"), Mcp("apps", "a__b")),
        ("mcp", ["mcp__bridge__dispatch"], HubTool("dispatch"), HubTool("ask_user")),
        ("domain", SITES, Fetch("https://evil.example/x"), Fetch("https://good.example")),
    ],
)
def test_a_deny_catches_what_was_meant(judge, kind, patterns, caught, spared):
    for pattern in patterns:
        assert judge("deny", kind, pattern, caught, spared) == ["deny", "allow"], pattern


@pytest.mark.parametrize(
    ("kind", "patterns", "allowed", "asked"),
    [
        ("prefix", ["npm test*", "npm test *", "Bash(npm test:*)", "$ npm test;"], "npm test -- -u", "npm tester"),
        ("prefix", ["Bash(npm test)"], "npm test", "npm test -- -u"),
        ("edit", ["*.{py,md}", "Edit(*.md)", "`*.md` "], write("a.md"), write("docs/a.md")),
        ("edit", ["Edit(/docs/**)", "docs\\", "./docs/"], write("docs/a.md"), write("web/docs/a.md")),
        ("edit", ["app/[id]/"], write("app/[id]/a"), write("app/i/a")),
        ("mcp", ["mcp__github__delete_repo"], Mcp("github", "delete_repo"), Mcp("x", "github__delete_repo")),
        ("domain", ["https://pypi.org/"], "curl https://pypi.org/a", "curl https://files.pypi.org/a"),
    ],
)
def test_an_allow_is_never_wider_than_what_was_meant(judge, kind, patterns, allowed, asked):
    for pattern in patterns:
        assert judge("allow", kind, pattern, allowed, asked) == ["allow", "ask"], pattern


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("deny prefix curl|sh", "one command, with no `|`"),
        ("deny prefix git add . && git push", "with no `&&`"),
        ("deny prefix git push <remote>", "with no `<`"),
        ("deny prefix CI=1 npm publish", "Leave out `CI=1`"),
        ("deny prefix ^git push", "a program's name"),
        ("deny prefix *.env*", "a program's name"),
        ('deny prefix "git push *": "deny"', "a program's name"),
        ("deny prefix git push $REMOTE", "`$REMOTE` has no value"),
        ("deny prefix Bash(*)", "the job of a mode"),
        ("deny prefix Bash(rm:*), Bash(mv:*)", "several rules"),
        ("deny prefix Bash(git push", "a host's settings"),
        ("deny command git commit -m 'a", "Check its quotes"),
        ("deny prefix WebFetch", "a tool of a host"),
        ("deny read Task(Explore)", "a tool of a host"),
        ("allow prefix pytest tests/*", "no wildcard before its end"),
        ("deny read !.env.example", "no exceptions"),
        ("deny read C:\\keys", "Windows path"),
        ("deny read .*\\.env$", "regular expression"),
        ("deny read $XDG_CONFIG_HOME/keys", "has no value"),
        ("deny read ~.ssh", "with `~/`"),
        ("deny read *.{pem,key", "unclosed brace"),
        ("deny read https://a.example", "choose the kind `domain`"),
        ("deny read \u200b", "It is empty"),
        ("deny mcp github", "SERVER.TOOL"),
        ("deny mcp github.merge(repo:shop)", "arguments"),
        ("deny domain example.*", "takes a host"),
        ("deny prefix scripts/*", "names a folder"),
        ('deny prefix prefix = "git push"', "a line of a rules file"),
        ("deny read \\.env", "regular expression"),
        ("deny domain 10.0.0.0/8", "not a range"),
        ("allow prefix rm -rf build*", "could mean files"),
        ("allow edit /docs-of-the-shop/", "with `./`"),
        ("allow prefix git * main", "no wildcard before its end"),
        ("allow prefix ls, rm", "looks like a list"),
        ("allow command npm test:*", "choose the kind `prefix`"),
        ("allow edit src/, tests/", "looks like a list"),
        ("allow read Edit(src)", "of the kind `edit`"),
        ("allow domain https://github.com/ada/shop", "would allow all of github.com"),
        ("allow domain *pypi.org", "takes a host"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(context, rule, cause):
    decision, kind, pattern = rule.split(" ", 2)
    with pytest.raises(InvalidInput) as raised:
        context.rules.checked(NewRule(decision=decision, kind=kind, pattern=pattern))
    assert cause in str(raised.value)


PIECES = [*"a/*?[]{},;.'\"`\\ $~!-():\n\u00a0\u200b“”", "**", "git", "Bash(", "Read(", "mcp__", "$HOME", "://", ":*"]


def test_any_text_is_refused_or_means_the_same_once_saved(context, workspace):
    context.data.create()
    places = context.places(str(workspace), "s")

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(
        st.sampled_from(["allow", "deny"]),
        st.sampled_from(["prefix", "command", "edit", "read", "mcp", "domain"]),
        st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join),
    )
    def check(decision, kind, pattern):
        try:
            rule = context.rules.checked(NewRule(decision=decision, kind=kind, pattern=pattern))
        except InvalidInput:
            return
        context.data.rules.unlink(missing_ok=True)
        context.rules.add([rule])
        assert context.rules.listing().rules == [context.rules.listed(rule)]
        assert context.rules.listed(rule).understood
        decide(Shell("cat a"), Mode.ASK, context.facts(places))

    check()


@pytest.mark.parametrize("folder", ["$HOME", "{a,b}", "Edit(a)"])
def test_a_card_offers_no_rule_that_would_be_read_as_another(context, workspace, folder):
    facts = context.facts(context.places(str(workspace), "s"))
    action = write(folder if "(" in folder else f"{folder}/a")
    assert offer(action, decide(action, Mode.ASK, facts), Mode.ASK, facts) == ()


@pytest.mark.parametrize("folder", ["$HOME/", "..\\home/", "{..,a}/"])
def test_a_stored_allow_for_an_oddly_named_folder_stays_in_the_project(context, workspace, folder):
    context.data.create()
    context.data.rules.write_text(f"[[allow]]\nproject = '{workspace}'\nedit = '{folder}'\n")
    facts = context.facts(context.places(str(workspace), "s"))
    assert [decide(write(path), Mode.ASK, facts).ruling for path in (f"{folder}a", "~/a")] == ["allow", "ask"]


@pytest.mark.parametrize("entry", [".env", " .env", "**/.env", "Read(.env)", "*.pem, .env", "web\\.env", "*.{pem,env}"])
def test_a_blocklist_entry_is_read_as_a_deny_is(tmp_path, fake, workspace, entry):
    (workspace / "web").mkdir()
    (workspace / "web/.env").touch()
    context = fake_context(tmp_path, fake, blocklist=[entry])
    facts = context.facts(context.places(str(workspace), "s"))
    actions = (read("web/.env"), Shell("cat web/.env"), Read(("web",), recursive=True), read("web/app.py"))
    assert [decide(action, Mode.FULL, facts).rule for action in actions] == ["secret", "secret", "secret", "read"]


def test_domains_can_be_pasted_addresses():
    typed = ["https://pypi.org/", " *.github.com, docs.rs", "WebFetch(domain:go.dev)"]
    config = Config(domains=typed, chat={"domains": typed})
    assert config.domains == config.chat.domains == ("pypi.org", "*.github.com", "docs.rs", "go.dev")
