"""Reading the pattern of a `prefix` or a `command` rule."""

import contextlib
import re
import shlex

from bridge.model.rules import RuleKind
from bridge.policy import shell
from bridge.policy.patterns.text import UnclearPattern, expand_braces, list_items, plain_signs

_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u2018", '""\'')
_PROMPT = re.compile(r"^(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+[: ]\S* ?[$#%]|[$%\u276f\u279c]|>(?!\s+[/~]))\s+")
_TYPESET_DASH = re.compile(r"(?<!\S)[\u2013\u2014](\w*)")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
_AND_SO_ON = re.compile(r"(?<!\\)(?:\s?[;,&|\u2026]|\s\\|\s\.\.\.|\s:?\*+){1,5}$")
_RUNS_SCRIPTS = re.compile(r"\b(?:p?npm|yarn|bun|deno|composer|rake|rails|artisan|gradlew?|task|just|make|mise|nx) ")
_PROGRAM = re.compile(r"[\w./~][\w./~+@*-]*|[./~].*/[\w.+@*-]+|\[")
_ONE_COMMAND = "It takes the first words of one command"


def _as_typed_in_a_shell(text: str) -> str:
    def dashes(found: re.Match[str]) -> str:
        """An editor makes an em dash of two hyphens, and an en dash of one or two."""
        short = found[0][0] == "\u2013" and len(found[1]) <= 2
        return ("-" if short else "--") + found[1] if found[1] else found[0]

    pieces = re.split(f"({_QUOTED.pattern})", text)
    text = _PROMPT.sub("", "".join(each if place % 2 else plain_signs(each) for place, each in enumerate(pieces)))
    if "'" in text or '"' in text:  # it was not typeset, and within its quotes any sign is only text
        return text
    text = re.sub(r"(?<!\w)\u2019|\u2019(?!\w)", "'", _TYPESET_DASH.sub(dashes, text))
    return text.translate(_STRAIGHT_QUOTES)


def read_command(text: str, allows: bool) -> list[tuple[RuleKind, str]]:
    """Any line can be meant exactly, so only what no shell line would have is read otherwise."""
    line = _PROMPT.sub("", text) if "\n" in text else _as_typed_in_a_shell(text)
    line = re.sub(r"(?<!\\);$", "", line).rstrip()
    report = shell.analyse(line)
    names_files = any(use.glob for use in (*report.reads, *report.writes))
    if line.endswith(":*") or (re.fullmatch(r"[\w -]+\*", line) and not names_files):
        if not allows:
            return [("prefix", prefix) for prefix in read_prefix(line, allows)]
        if not line.endswith(" *"):
            raise UnclearPattern("An exact command has no wildcard. For all that start so, choose the kind `prefix`")
    if not allows and "*" in _QUOTED.sub("_", line) and not names_files:
        with contextlib.suppress(UnclearPattern):
            return [("command", line), *(("prefix", prefix) for prefix in read_prefix(line, allows))]
    if not line or (not allows and not report.understood and not _has_words(line)):
        raise UnclearPattern("It is no whole command. Check its quotes")
    return [("command", line)]


def _has_words(line: str) -> bool:
    try:
        return bool(shlex.split(line))
    except ValueError:
        return False


def read_prefix(text: str, allows: bool) -> list[str]:
    text = _as_typed_in_a_shell(text).replace("\\\n", " ")
    if text.startswith(('["', "['")):
        raise UnclearPattern(f"{_ONE_COMMAND}, such as `git push`, with no brackets or commas")
    bare = _QUOTED.sub("_", text)
    items = [text]
    if bare == text and re.search(r"^[^\s{]+,|,\s(?![^{]*\})|\n", text):
        items = list_items(text, ",\n")
    if allows and len(items) > 1:
        raise UnclearPattern("It looks like a list. Allow each command with a rule of its own")
    expanded = [each for item in items for each in (expand_braces(item) if bare == text else [item])]
    return [prefix for item in expanded for prefix in _one_prefix(_PROMPT.sub("", item), allows)]


def _one_prefix(text: str, allows: bool) -> list[str]:
    text = re.sub(r"\$HOME\b|\$\{HOME\}", "~", text)
    if not _QUOTED.search(text):
        text = " ".join(re.sub(r"\s#\s.*", "", text).split())
    if allows and re.search(r"\w\*+$", text) and any(use.glob for use in shell.analyse(text).writes):
        raise UnclearPattern("Its `*` could mean files, or any words. Allow the exact `command`, or leave the `*` out")
    text = _AND_SO_ON.sub("", text.rstrip()).rstrip()
    more = []
    if text.endswith(":*"):
        # To a host this stands for any arguments. After a script runner it also reads as `db:migrate` and its kin.
        more = [text] if not allows and _RUNS_SCRIPTS.search(text) else []
        text = text[:-2]
    elif allows:
        text = re.sub(r"(?<=\w)\*+$", "", text)
    else:
        text = re.sub(r"(?<=\w)\.\*$", "*", re.sub(r"(?<=^git )([a-z-]+)[.:]$", r"\1", text))
        text = re.sub(r"(?: \[[\w .|-]+\](?:\.\.\.)?)+$", "", text)  # `[options]`, from a manual
        if re.search(r"\w[.!?:$]$", text):  # the end of a sentence, or of a regular expression
            more = [text[:-1]]
        elif re.fullmatch(r"\w+\*[\w-]+", text):
            more = [text.replace("*", " * ")]
    _check_words(text, allows)
    return [text, *more]


def _check_words(text: str, allows: bool) -> None:
    try:
        words = shlex.split(text)
    except ValueError:
        raise UnclearPattern("It has an unclosed quote") from None
    bare = _QUOTED.sub("_", text)
    if operator := re.search(r"[;&|<>()`\n]+", bare):
        sign = "a line break" if "\n" in operator[0] else "a backtick" if "`" in operator[0] else f"`{operator[0]}`"
        raise UnclearPattern(f"{_ONE_COMMAND}, with no {sign.removeprefix('a ')}. Give each command a rule of its own")
    if variable := re.search(r"\$\{?\w+\}?", bare):
        raise UnclearPattern(f"`{variable[0]}` has no value in a rule. Write the value, or leave it out")
    if words[1:2] == ["="] or (words and re.match(r"(?:prefix|command)=", words[0])):
        raise UnclearPattern("It is a line of a rules file. Give only the command's first words")
    if words and re.match(r"\w+=", words[0]):
        raise UnclearPattern(f"{_ONE_COMMAND}. Leave out `{words[0]}`, which only sets a variable")
    if words and re.search(r"/\**$", words[0]):
        raise UnclearPattern("It names a folder, not a program. Give each program in it a rule of its own")
    if not words or not _PROGRAM.fullmatch(words[0]) or words[0] == "...":
        raise UnclearPattern(f"{_ONE_COMMAND}, starting with a program's name, such as `git push`")
    if re.search("[\u2013\u2014\u201c\u201d\u2018]", bare):
        raise UnclearPattern("It has a typeset dash or quote. Type plain ones")
    if allows and "*" in bare:
        raise UnclearPattern(f"{_ONE_COMMAND}, such as `npm test`. An allow has no wildcard before its end")
