"""Archivers and compressors, which read or write depending on their mode."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import ANY, HOME, PIPE, START, find_mark, may_be_option

_SUFFIXES = {"gz": ".gz", "pi": ".gz", "bz": ".bz2", "pb": ".bz2", "xz": ".xz", "lz": ".lzma", "zs": ".zst", "co": ".Z"}


def check_compress(call: Invocation) -> None:
    arguments = call.options()
    arguments.operands = [word for word in arguments.operands if word != "-"]
    # The last of `-t`, `-l`, `-d` and `-z` wins, and some go on to compress after `-V`.
    if not arguments.has("-c") and (arguments.has("-d", "-z") or not arguments.has("-t", "-l")):
        arguments.roles.discard("query")
    call.operands(arguments)
    if "query" in arguments.roles:
        return
    for file in arguments.operands:
        if arguments.has("-d") or "un" in call.name:
            call.write(file.rpartition(".")[0])
        else:
            call.write(file + (arguments.values("-S") or [_SUFFIXES[call.name[:2]]])[-1])


def check_tar(call: Invocation) -> None:
    call.findings.budget.spend(len(call.words[0]) if call.words else 0)
    call.words = _with_dashes(call.words)
    if call.words and call.words[0][:1] != "-":
        call.doubt("has a first argument that could hold any option")
    arguments = call.options()
    changes_archive = arguments.has("-c", "-r", "-u", "--delete")
    archives = arguments.values("-f")
    for archive in archives:
        # `host:file` makes tar run a remote shell.
        if ":" in archive.partition("/")[0]:
            call.apply("net", None)
            call.apply("run", None)
        elif find_mark(archive.partition("/")[0].lstrip(HOME + START + PIPE)):
            call.doubt("has an archive whose name could be that of another machine")
        call.apply("output" if changes_archive else "read", archive)
    if changes_archive and not arguments.has("-c"):
        call.write("")
    states = [call.state]
    for folder in arguments.values("-C"):
        call.findings.budget.spend(1 + len(arguments.operands))
        states.append(states[-1].enter(folder))
    # `-C` applies to the names after it. One `-C` in front of them all is the usual case.
    if len(states) == 2 and not set(arguments.operands) & set(call.words[: _position_of_folder(call.words)]):
        states = states[1:]
    for state in states:
        call.state = state
        if changes_archive or arguments.has("-d"):
            for word in arguments.operands:
                call.read(word, recursive=True)
                if arguments.has("--remove-files"):
                    call.write(word, recursive=True)
        if arguments.has("-x") and not arguments.has("-O"):
            call.write(ANY if arguments.has("-P") else "./" + ANY, "extracts files", recursive=True)


def _position_of_folder(words: list[str]) -> int:
    return next((index for index, word in enumerate(words) if re.match(r"-\w*C|--dir", word)), len(words))


def _with_dashes(words: list[str]) -> list[str]:
    """Rewrites the old style, in which `tar cfC a.tar src` gives each letter the next value in turn."""
    if not words or not words[0].isalpha():
        return words
    rest = words[:0:-1]
    rewritten = []
    for letter in words[0]:
        rewritten.append("-" + letter)
        if letter in "fCXTIFbgHKLNV" and rest:
            rewritten.append(rest.pop())
    return rewritten + rest[::-1]


def check_unzip(call: Invocation) -> None:
    arguments = call.options()
    for archive in arguments.operands[:1]:
        call.read(archive)
    # A dash inside a cluster negates the next letter, and is caught as unknown. After the archive, only `-d` counts.
    if arguments.paths_from is not None:
        call.doubt("takes `--` for a negation")
    if "query" in arguments.roles or not arguments.operands:
        return
    later = arguments.operands[1:]
    if "-d" in later[:-1]:
        call.write(later[later.index("-d") + 1], "extracts files", recursive=True)
    elif not arguments.has("-d"):
        call.write(ANY if any(map(may_be_option, later)) else "./" + ANY, "extracts files", recursive=True)
