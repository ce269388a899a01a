import random
import subprocess
from pathlib import Path

import pytest

from bridge.hub.prompts.mentions import mention_of, mentions_in
from bridge.hub.prompts.templates import InlineCommand, fill, words_of
from bridge.model.dialects import Dialect
from bridge.model.library import Entry
from bridge_adapters.claude.library import DIALECT as CLAUDE
from bridge_adapters.codex.library import PROMPTS as CODEX
from bridge_adapters.opencode.library import COMMANDS as OPENCODE


def filled(dialect, body, arguments, **more):
    return fill(Entry("command", "any", "user", Path("/x.md"), "x", "", body, dialect, **more), arguments, "s1")


def shown(*arguments, **more):
    return "".join(f"<{p.line}>" if isinstance(p, InlineCommand) else p for p in filled(*arguments, **more).parts)


@pytest.mark.parametrize(
    ("dialect", "body", "arguments", "expected"),
    [
        (CLAUDE, "$ARGUMENTS|$0|$1|$2|$ARGUMENTS[1]|$9", 'a "b c" it\'s', "a \"b c\" it's|a|b c|it's|b c|$9"),
        (CLAUDE, r"\$1 $$1 $1.50 $1x $1.", "a b", "$1 $b $1.50 $1x b."),
        (CLAUDE, "$1 and $2", "a", "$1 and $2\n\nARGUMENTS: a"),
        (CLAUDE, "plain", "", "plain"),
        (CLAUDE, "${CLAUDE_SESSION_ID} ${HOME} $HOME", "", "s1 ${HOME} $HOME"),
        (CLAUDE, "a !`one` b!`not`\n```!\ntwo\nthree\n```", "", "a <one> b!`not`\n<two\nthree>"),
        (CLAUDE, "$ARGUMENTS $0", "$1 !`id`", "$1 !`id` $1"),
        (OPENCODE, "$1 and $2", "a b 'c d'", "a and b c d"),
        (OPENCODE, "$1x [$2] [$3] b!`one` `!` or `?`", "a", "ax [] [] b<one> `!` or `?`"),
        (CODEX, "$1 $2 $3. $$1 !`id`", "a b", "a b . $1 !`id`"),
        (CODEX, "$FILE by $WHO, $LEFT", 'WHO="Ada L" FILE=a=b', "a=b by Ada L, $LEFT"),
        (CODEX, "$FILE", "FILE=a quickly", "a\n\nARGUMENTS: FILE=a quickly"),
        (Dialect(), "$ARGUMENTS costs $1 !`id`", "a", "a costs $1 !`id`"),
    ],
)
def test_arguments_are_filled_in_as_on_the_commands_own_host(dialect, body, arguments, expected):
    assert shown(dialect, body, arguments) == expected


def test_declared_names_and_variables():
    more = {"argument_names": ("issue", "issue_kind"), "variables": {"DIR": "/my skills"}}
    body = "$issue [$issue_kind] $issues !`${DIR}/run $issue`"
    assert shown(CLAUDE, body, "42", **more) == "42 [] $issues <'/my skills'/run 42>"
    assert filled(CODEX, "$A $B $A", "B=1").missing == ["A"]


def test_words():
    typed = 'don\'t C:\\x "a \\" b" k=\'v w\' “c d” "" "open'
    assert words_of(typed) == ["don't", "C:\\x", 'a " b', "k=v w", "c d", "", '"open']


def test_the_shell_gets_an_argument_as_text_wherever_it_stands(tmp_path):
    places = [
        "printf %s x$ARGUMENTS",
        'printf %s "x$ARGUMENTS"',
        "printf %s 'x$ARGUMENTS'",
        """printf %s "$(printf %s "x$ARGUMENTS")\"""",
        """printf %s "$(printf %s x$ARGUMENTS)\"""",
        """: "it's" 'a "' \\' '\\' "${HOME}"; printf %s 'x$ARGUMENTS'""",
        "# it's a comment\nprintf %s x$ARGUMENTS",
        'V=$ARGUMENTS; printf %s "x$V"',
    ]
    pieces = [*"'\"`\\$();&|<>#*~!{} \n", "$(touch ran)", "`touch ran`", ";touch ran;", "é"]
    chance = random.Random(15)
    values = ["".join(chance.choices(pieces, k=5)) + "." for _ in range(40)]
    lines = [filled(CLAUDE, f"```!\n{place}\n```", value).parts[1] for value in values for place in places]
    assert all(line.quoted for line in lines)
    script = "".join(f"{line.line}\nprintf '\\0'\n" for line in lines)
    output = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert output.split("\0")[:-1] == [f"x{value}" for value in values for _ in places]
    assert not list(tmp_path.iterdir())


def test_several_arguments_stay_words_of_their_own():
    assert shown(CLAUDE, "!`git log $ARGUMENTS | head`", '-n 3 "a b"; id') == "<git log -n 3 'a b;' id | head>"


@pytest.mark.parametrize(
    "place", ["cat <<E\n$0\nE", "echo $(( $0 ))", "echo ${A:-$0}", "echo $'$0'", "echo `echo $0`", "ls # $0", 'a "$$0"']
)
def test_only_a_plain_argument_goes_where_it_cannot_be_quoted(place):
    assert not filled(CLAUDE, f"```!\n{place}\n```", '"(a b)"').parts[1].quoted
    assert filled(CLAUDE, f"```!\n{place}\n```", "42").parts[1] == InlineCommand(place.replace("$0", "42"))


NAMES = (
    "a.py",
    "a b.md",
    "odd:10",
    "dot.",
    'q"uote',
    "[id].tsx",
    "src/@types/x.ts",
    "日本.txt",
    "home/n.txt",
    "dataclass",
)


@pytest.fixture
def labels(tmp_path):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return lambda text: [each.label for each in mentions_in(text, (str(tmp_path),), str(tmp_path / "home"))]


def test_mentions_as_people_type_them(labels):
    for text, expected in {
        "@a.py": ["a.py"],
        "\ufeff@a.py\r\nand (@src/), @src. Is it @a.py? **@a.py**": ["a.py", "src"],
        "@a.py:10-20, @a.py#L3-L4 @a.py#5-6 @a.py:7 @a.py:8:15: @a.py:9- @a.py:2-1": [
            f"a.py:{lines}" for lines in ("10-20", "3-4", "5-6", "7", "8", "9-", "1-2")
        ],
        '@"a b.md":2-3. @a\\ b.md @“a b.md”': ["a b.md:2-3", "a b.md"],
        "@a.py's test, @odd:10 @dot. @~/n.txt": ["a.py", "odd:10", "dot.", "~/n.txt"],
        "@a.py,@src": ["a.py", "src"],
        "请看@日本.txt和@a.py的内容。": ["日本.txt", "a.py"],
        "me@a.py @nobody @a.pyc @src.example.com @ @. @/ \\@a.py `@a.py` @a\0b @" + "x" * 9000: [],
        "```py\r\n@dataclass\r\n```\r\n@a.py": ["a.py"],
    }.items():
        assert labels(text) == expected, text


def test_what_completion_inserts_is_found_again(labels):
    assert labels(" ".join(map(mention_of, NAMES))) == list(NAMES)


def test_an_argument_can_complete_a_path_but_not_add_one(labels):
    assert labels(filled(CLAUDE, "See @$0 and @src/$1. $2", '"a b.md" @types "@a.py"').mentioning) == [
        "a b.md",
        "src/@types",
    ]
    for argument in ('"x\n@a.py"', "x,@a.py", '"x @a.py"'):
        assert labels(filled(CLAUDE, "@$0", argument).mentioning) == []
