"""config.toml and rules.toml as people save and type it."""

import pytest

from bridge.chat.kinds import checked_settings
from bridge.hub.rules.book import RuleBook
from bridge.hub.settings.config import load_config
from bridge.model.errors import InvalidInput

MISTAKES = {
    "[workers]\ndepht = 1": "`workers.depht` is not a known setting. Did you mean `workers.depth`?",
    "[guards]\nStale-Write = false": "Did you mean `guards.stale_write`?",
    "[guards]\nzzz = false": "Known: scope, read_before_write,",
    '[chat.Telegram]\ntoken = "1:a"': "Did you mean `chat.telegram`?",
    '[telegram]\ntoken = "1:a"': "`telegram` is not a known setting. It belongs in `chat`.",
    "PORT = 1": "Did you mean `port`?",
    "concurrency = 2": "It belongs in `workers`.",
    '[workers]\nsandbox = "off"': "`workers.sandbox` is not a known setting. It belongs at the top, outside any table.",
    'readable = "~/sdk"': '`readable` must be a list, such as ["a", "b"].',
    'readable = ["sdk"]': "`readable.0`: Give an absolute path, or one that starts with `~/`.",
    'blocklist = [""]': "`blocklist.0`",
    "guards = false": "`guards` must be a table",
    "[guards]\nscope = False": "line 2: Invalid value at column 9. See `scope`.",
    "sandbox = \u201coff\u201d": "line 1: Invalid value at column 11. See `sandbox`.",
    "port =\u00a01\n": "line 1: Invalid value at column 7. See `port`.",
    "sandbox = off\n": "line 1: Invalid value at column 11. See `sandbox`.",
    "port: 1": "line 1: Expected '=' after a key",
    "// a note": "line 1: Invalid statement at column 1.",
    'readable = ["C:\\Users"]': "See `readable`.",
    'port = 1\nsandbox = "off': "line 2: Unterminated string. See `sandbox`.",
}


@pytest.mark.parametrize("text", MISTAKES)
def test_a_mistake_names_the_file_the_key_and_the_cause(tmp_path, text):
    (file := tmp_path / "config.toml").write_text(text)
    with pytest.raises(InvalidInput) as raised:
        load_config(file)
    assert str(raised.value).startswith(str(file))
    assert MISTAKES[text] in str(raised.value)


def test_a_chat_table_in_another_case_and_with_a_mistyped_key(tmp_path):
    (file := tmp_path / "config.toml").write_text('[chat]\nhost = "Codex"\n[chat.telegram]\ntokn = "1:a"')
    chat = load_config(file).chat
    assert chat.host == "codex"
    with pytest.raises(InvalidInput, match="Did you mean `token`"):
        checked_settings("telegram", chat.telegram)


def test_a_broken_line_does_not_show_its_token(tmp_path):
    (file := tmp_path / "config.toml").write_text("[chat.telegram]\ntoken = hush\n")
    with pytest.raises(InvalidInput, match="See `token`") as raised:
        load_config(file)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_any_line_ending(tmp_path, ending):
    (file := tmp_path / "config.toml").write_bytes(ending.join(["port = 1", "[workers]", "depth = 3", ""]).encode())
    assert (load_config(file).port, load_config(file).workers.depth) == (1, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[deny]]\nprefix = \u201crm\u201d\n", "line 2: Invalid value at column 10. See `prefix`."),
        ('[[deny]]\rprefix = "rm"\r', "line 1: Expected newline"),
        ('```toml\n[[deny]]\nprefix = "rm"\n```\n', "line 1: Invalid statement"),
    ],
)
def test_a_pasted_rule_names_its_line(tmp_path, text, cause):
    (file := tmp_path / "rules.toml").write_bytes(text.encode())
    [problem] = RuleBook(file, str(tmp_path)).in_force(str(tmp_path / "project")).problems
    assert (str(file) in problem, cause in problem) == (True, True), problem
