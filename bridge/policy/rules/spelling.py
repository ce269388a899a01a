"""Whether a command is one that a deny or ask rule names, however it is spelled."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence
from enum import IntEnum

_UNKNOWN = "$?"
_SAME = {"--force": "-f", "--recursive": "-r", "-R": "-r", "--all": "-a", "--delete": "-d"}
_VERSIONED = re.compile(r"^(python|pip)[\d.]*$")
_NODE_ALIASES = {"i": "install", "t": "test", "run-script": "run", "un": "uninstall", "rm": "uninstall"}
_LONGEST_CLUSTER = 3
_SHORTEST_ABBREVIATION = 4


class Fit(IntEnum):
    NO = 0
    MAYBE = 1
    """It depends on a word that is known only at run time."""
    YES = 2


def is_open(word: str) -> bool:
    return _UNKNOWN in word or re.search(r"[*?]|\[.+\]", word) is not None


def fit(words: Sequence[str], argv: Sequence[str], programs: Sequence[str], whole: bool) -> Fit:
    """`programs` are the names that `argv[0]` has along its links. With `whole`, no further operand may follow.

    Without it, a `*` in `words` stands for any part of a word, and by itself for any words.
    """
    if not whole and re.search(r"\w\*$", words[-1]):  # `--force*` also stands for `-f`, which is `--force`
        plain = fit([*words[:-1], words[-1].rstrip("*")], argv, programs, whole)
        return max(plain, _fit(words, argv, programs, whole))
    return _fit(words, argv, programs, whole)


def _fit(words: Sequence[str], argv: Sequence[str], programs: Sequence[str], whole: bool) -> Fit:
    wanted = posixpath.basename(words[0])
    named = any(is_program(name, wanted) for name in programs)
    program = Fit.YES if named else Fit.MAYBE if is_open(posixpath.basename(argv[0])) else Fit.NO
    if not program:
        return program
    words, argv = _in_full(wanted, words), _in_full(wanted, argv)
    if wanted == "git" and "push" in argv and any(word[:1] == "+" for word in argv):
        argv = [*argv, "--force"]
    operands = [word for word in words[1:] if not _is_option(word)]
    options = (_has_option(word, argv[1:]) for word in words[1:] if _is_option(word))
    return min(program, _leads_with(operands, argv[1:], whole), *options)


def is_program(name: str, wanted: str) -> bool:
    """`pip3` and `python3.12` are `pip` and `python`."""
    return _is_word(name, wanted) or _VERSIONED.sub(r"\1", name) == _VERSIONED.sub(r"\1", wanted)


def _is_word(word: str, wanted: str, wildcards: bool = True) -> bool:
    word, wanted = (posixpath.normpath(each).casefold() for each in (word, wanted))
    if wildcards and "*" in wanted:
        return fnmatch.fnmatchcase(word, re.sub(r"[?[]", r"[\g<0>]", wanted))
    return word == wanted


def _in_full(program: str, words: Sequence[str]) -> Sequence[str]:
    return [_NODE_ALIASES.get(word, word) for word in words] if program in ("npm", "pnpm", "bun") else words


def _is_option(word: str) -> bool:
    return len(word) > 1 and word[0] == "-"


def _leads_with(wanted: Sequence[str], given: Sequence[str], whole: bool) -> Fit:
    """Options may come between the words, and so may a word after an option, which could be its value."""
    stars = [] if whole else [place for place, word in enumerate(wanted) if word == "*"]
    gaps = {place - number for number, place in enumerate(stars)}
    wanted = [word for place, word in enumerate(wanted) if place not in stars]
    reached, before = {0: Fit.YES}, ""
    for word in given:
        passable = _is_option(word) or word[:1] == "+" or (_is_option(before) and "=" not in before)
        after: dict[int, Fit] = {}
        for count, sure in reached.items():
            steps = [(count, sure)] if passable or count in gaps or (count == len(wanted) and not whole) else []
            if count < len(wanted) and _is_word(word, wanted[count], wildcards=not whole):
                steps.append((count + 1, sure))
            elif _could_be(word, wanted[count] if count < len(wanted) else ""):
                steps += [(count, Fit.MAYBE), (len(wanted), Fit.MAYBE)]
            for step, how in steps:
                after[step] = max(after.get(step, Fit.NO), how)
        reached, before = after, word
    return reached.get(len(wanted), Fit.NO)


def _could_be(word: str, wanted: str) -> bool:
    return is_open(word) and wanted.startswith(re.split(r"\$\?|[*?[]", word, maxsplit=1)[0])


def _letters(option: str) -> set[str]:
    if option in _SAME or option.startswith("--"):
        return {_SAME.get(option, option)}
    return {_SAME.get(f"-{letter}", f"-{letter}") for letter in option[1:]}


def _has_option(option: str, given: Sequence[str]) -> Fit:
    options = [word for word in given if _is_option(word)]
    long = (word.partition("=")[0] for word in options if len(word) >= _SHORTEST_ABBREVIATION)
    spelled_out = {full for word in long for full in (option, *_SAME) if full[:2] == "--" and full.startswith(word)}
    present = {letter for word in (*options, *spelled_out) for letter in _letters(word)}
    # A longer one, such as find's `-delete`, is a word and not a cluster of letters.
    comparable = option.startswith("--") or len(option) <= _LONGEST_CLUSTER + 1
    named = option in options or ("*" in option and any(_is_word(word, option) for word in options))
    if named or (comparable and _letters(option) <= present):
        return Fit.YES
    return Fit.MAYBE if any(_UNKNOWN in word and _could_be(word, option) for word in given) else Fit.NO
