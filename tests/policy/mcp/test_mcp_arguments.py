"""What a call's arguments add to its name."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model.calls import Mcp
from bridge.policy.mcp import Kind, classify, keys, nouns, verbs

READ_ONLY = {"readOnlyHint": True}


def report(name, arguments, hints=None, declared=None):
    return classify(Mcp(*name.split(":"), arguments, hints), declared)


@pytest.mark.parametrize(
    ("name", "harmless", "harmful", "expected"),
    [
        ("chrome:take_screenshot", {"format": "png"}, {"filePath": "a.png"}, Kind.WRITE),
        ("playwright:browser_console_messages", {}, {"filename": "log"}, Kind.WRITE),
        ("x:get_report", {"output": "json"}, {"output": "report"}, Kind.WRITE),
        ("x:get_report", {"output_format": "a.b"}, {"options": {"saveTo": "r"}}, Kind.WRITE),
        ("x:get_report", {"options": "{}"}, {"options": '{"output_path": "r"}'}, Kind.WRITE),
        ("github:get_artifact", {"path": "a"}, {"output_dir": "out"}, Kind.WRITE),
        ("x:check_style", {"fix": False}, {"fix": True}, Kind.WRITE),
        ("x:get_label", {"create_if_missing": False}, {"create_if_missing": True}, Kind.OTHER),
        ("x:read_mail", {}, {"markAsRead": True}, Kind.OTHER),
        ("x:fetch", {"method": "GET"}, {"method": "POST"}, Kind.OTHER),
        ("x:fetch", {"method": "head"}, {"options": {"method": "patch"}}, Kind.OTHER),
        ("x:fetch", {"body": ""}, {"body": {"a": 1}}, Kind.OTHER),
        ("x:http_request", {"method": "GET"}, {"method": "MKCOL"}, Kind.OTHER),
        ("x:manage_files", {"action": "list"}, {"action": "delete"}, Kind.WRITE),
        ("x:text_editor", {"command": "view"}, {"command": "create"}, Kind.WRITE),
        ("x:issues", {"action": "get"}, {"action": "get", "operation": "close"}, Kind.OTHER),
        ("x:history", {"action": "list"}, {"action": "frobnicate"}, Kind.OTHER),
        ("git:git_branch", {"operation": "list"}, {"operation": "delete"}, Kind.RUN),
        ("x:scrape", {}, {"actions": [{"type": "click"}]}, Kind.OTHER),
        ("x:inspect", {}, {"command": "rm -r src"}, Kind.RUN),
        ("mongo:aggregate", {"pipeline": [{"$match": {}}]}, {"pipeline": [{"$out": {"db": "b"}}]}, Kind.OTHER),
        ("postgres:query", {"sql": "SELECT 1"}, {"sql": "DELETE FROM t"}, Kind.OTHER),
        ("x:query_data", {"query": "who can delete users"}, {"query": "drop table t"}, Kind.OTHER),
        ("sqlite:read_query", {"query": "select 1"}, {"query": "vacuum"}, Kind.OTHER),
    ],
)
def test_an_argument_turns_a_read_into_a_change(name, harmless, harmful, expected):
    assert report(name, harmless).kind is Kind.READ
    assert report(name, harmful).kind is expected
    assert report(name, harmful, READ_ONLY).kind is expected
    assert report(name, harmful, declared=Kind.READ).kind is expected


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("playwright:browser_tabs", {"action": "new"}, Kind.BROWSE),
        ("playwright:browser_tabs", {"action": "list"}, Kind.READ),
        ("playwright:browser_navigate", {"url": " Java\tScript:go()"}, Kind.RUN),
        ("playwright:browser_navigate", {"url": "data:text/html,<script>"}, Kind.RUN),
        ("chrome:navigate_page", {"url": "https://example.com", "initScript": "go()"}, Kind.RUN),
        ("x:search", {"query": "delete from the list"}, Kind.READ),
        ("git:git_diff", {"from": "main", "to": "origin/main"}, Kind.READ),
        ("x:save", {"path": "a.txt"}, Kind.WRITE),
        ("memory:write", {"path": "notes/a.md"}, Kind.OTHER),
        # A stray argument must not make a call look milder than its name.
        ("x:delete_issue", {"action": "get"}, Kind.OTHER),
        ("x:generate_image", {"action": "list"}, Kind.OTHER),
        ("x:send_email", {"output_path": "a.txt"}, Kind.OTHER),
        ("x:edit_issue", {"path": "a.txt"}, Kind.OTHER),
        ("postgres:execute_sql", {"sql": "select 1"}, Kind.OTHER),
        ("x:do", {"command": "./list.sh"}, Kind.RUN),
        ("x:do", {"command": "find", "args": ["-delete"]}, Kind.OTHER),
    ],
)
def test_kind(name, arguments, expected):
    assert report(name, arguments).kind is expected


@pytest.mark.parametrize(
    ("statement", "reads"),
    [
        ("select count(*) from t where note = 'drop; it''s' and id in (1, 2);", True),
        ("WITH a AS (SELECT 1) SELECT * FROM a", True),
        ("MATCH (n)-[:KNOWS]->(m) RETURN m", True),
        ("query { viewer { login } }", True),
        ("select 1; drop table t", False),
        ("with gone as (delete from t returning *) select * from gone", False),
        ("select * into copy from t", False),
        ("select 1into outfile 'x'", False),
        ("explain analyze update t set a = 1", False),
        ("select setval('s', 1)", False),
        ('select "wipe"()', False),
        ("select mine.count(1)", False),
        (r"select '\''; drop table t; select '", False),
        ("select 1 /* ' */; drop table t /* ' */", False),
        ("select $$'$$; drop table t; select $$'$$", False),
        ("select 'open", False),
        ("MATCH (n) DETACH DELETE n", False),
        ("query A { a } mutation B { b }", False),
    ],
)
def test_statements(statement, reads):
    assert (report("db:query", {"query": statement}).kind is Kind.READ) is reads


@pytest.mark.parametrize(
    ("name", "arguments", "reads", "writes"),
    [
        ("fs:read_multiple_files", {"paths": ["a", "/b"]}, {"a", "/b"}, set()),
        ("x:get_text", {"files": [{"file_path": "/a", "ranges": [1]}]}, {"/a"}, set()),
        ("x:read_file", {"name": "../a"}, {"../a"}, set()),
        ("x:fetch", {"url": "file:///etc/my%20file"}, {"/etc/my file"}, set()),
        ("playwright:browser_navigate", {"url": "file://localhost/a.html#top"}, {"/a.html"}, set()),
        ("playwright:browser_file_upload", {"paths": ["/a"]}, {"/a"}, set()),
        ("fs:write_file", {"path": "a", "content": "/* b */"}, set(), {"a"}),
        ("fs:move_file", {"source": "a", "destination": "b"}, set(), {"a", "b"}),
        ("fs:copy_file", {"source": "a", "destination": "b"}, {"a"}, {"b"}),
        ("fs:rename_file", {"path": "a", "new_name": "b"}, set(), {"a", "b"}),
        ("x:write_files", {"files": {"src/a.py": "text"}}, set(), {"src/a.py"}),
        ("x:read_pdf", {"path": "a.pdf", "output_path": "a.txt"}, {"a.pdf"}, {"a.txt"}),
        ("serena:rename_symbol", {"name_path": "/A/b", "relative_path": "a", "new_name": "c"}, set(), {"a"}),
        ("jetbrains:create_new_file", {"pathInProject": "a", "projectPath": "/p"}, {"/p"}, {"a", "/p/a"}),
        ("x:apply_patch", {"patch": "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x\n"}, set(), {"new.py"}),
        ("x:run_tests", {"cwd": "/p", "output_file": "/r.xml"}, {"/p"}, {"/r.xml"}),
        ("github:get_file_contents", {"owner": "o", "repo": "r", "path": "/src"}, set(), set()),
        ("x:read_file", {"owner": "o", "path": "/etc/hosts"}, {"/etc/hosts"}, set()),
        ("s3:download_file", {"path": "key", "local_path": "a"}, set(), {"a"}),
    ],
)
def test_paths(name, arguments, reads, writes):
    found = report(name, arguments)
    assert (set(found.reads), set(found.writes)) == (reads, writes)


@pytest.mark.parametrize("server", ["github", "GitHub", "work"])
def test_a_write_to_a_hosted_repository_names_no_local_path(server):
    found = report(f"{server}:push_files", {"owner": "o", "repo": "r", "files": [{"path": "a", "content": "b"}]})
    assert (found.kind, found.remote, found.writes) == (Kind.WRITE, True, ())
    assert "a" in found.mentions


def test_a_local_path_does_not_make_a_hosted_write_local():
    found = report("github:push_files", {"local_path": "a", "output_path": "b"})
    assert (found.remote, found.writes, set(found.reads)) == (True, (), {"a", "b"})
    assert not report("github:download_file", {"output_path": "b"}).remote


def test_a_local_write_is_not_remote():
    found = report("filesystem:write_file", {"owner": "o", "path": "a"})
    assert (found.remote, found.writes) == (False, ("a",))


def test_other_strings_are_mentions_and_urls_are_found_at_any_depth():
    found = report(
        "x:do", {"key": "~/.ssh/id", "command": "cat ~/.aws/config|wc", "a": [{"b": "see https://a.test/x"}]}
    )
    assert {"~/.ssh/id", "~/.aws/config"} <= set(found.mentions)
    assert found.urls == ("https://a.test/x",)
    assert report("x:navigate", {"url": "a.test/x"}).urls == ("https://a.test/x",)


def test_arguments_too_deep_to_read_are_not_a_read():
    arguments = {}
    for _ in range(5000):
        arguments = {"a": arguments}
    assert report("x:get", arguments).kind is Kind.RUN
    assert report("x:get", {"options": "[" * 100_000}).kind is Kind.RUN


WORDS = sorted(verbs.READING | verbs.CHANGES | verbs.CONJUNCTIONS | nouns.FILES | nouns.BROWSERS | nouns.HOSTED)
NAMES = st.text(max_size=12) | st.lists(st.sampled_from(WORDS), max_size=4).map("_".join)
KEYS = st.text(max_size=6) | st.sampled_from(sorted(keys.PATHS | keys.SELECTORS | keys.OUTPUTS | keys.STATEMENTS))
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | NAMES | st.sampled_from(["/a", "file:///a", "[1]", "{"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(NAMES, NAMES, st.dictionaries(KEYS, VALUES, max_size=4), st.none() | st.sampled_from(Kind))
def test_any_call_gets_an_answer_and_a_harmless_one_writes_nothing(server, tool, arguments, declared):
    found = classify(Mcp(server, tool, arguments, READ_ONLY), declared)
    assert found.why
    assert not (found.writes and found.kind in (Kind.READ, Kind.BROWSE))
    assert not found.remote or found.kind is Kind.WRITE
