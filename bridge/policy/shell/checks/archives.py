"""Archivers and compressors, which read or write depending on their mode."""

import re
from itertools import dropwhile

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import ANY, may_be_option

_SUFFIXES = {"gz": ".gz", "pi": ".gz", "bz": ".bz2", "pb": ".bz2", "xz": ".xz", "lz": ".lzma", "zs": ".zst", "co": ".Z"}


def check_compress(call: Invocation) -> None:
    arguments = call.options()
    arguments.operands = [word for word in arguments.operands if word != "-"]
    # Except in gzip, the last of `-t`, `-l`, `-d` and `-z` wins. Some go on to compress after `-V`.
    overruled = arguments.has("-d", "-z") and call.name not in ("gzip", "gunzip")
    if not arguments.has("-c") and (overruled or not arguments.has("-t", "-l", "--list")):
        arguments.roles.discard("query")
    call.operands(arguments)
    if "query" in arguments.roles:
        return
    suffix = ".lz4" if call.name == "lz4" else _SUFFIXES.get(call.name[:2], "")
    for file in arguments.operands:
        if arguments.has("-d") or "un" in call.name:
            call.write(file.rpartition(".")[0])
        else:
            call.write(file + (arguments.values("-S") or [suffix])[-1])


def check_tar(call: Invocation) -> None:
    call.findings.budget.spend(len(call.words[0]) if call.words else 0)
    call.words = _with_dashes(call.words)
    if call.words and call.words[0][:1] != "-":
        call.doubt("has a first argument that could hold any option")
    arguments = call.options()
    changes_archive = arguments.has("-c", "-r", "-u", "--delete")
    archives = arguments.values("-f")
    for archive in archives:
        call.apply("host", archive)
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


def check_zip(call: Invocation) -> None:
    """An archive named `-` is standard output."""
    words = list(dropwhile(re.compile("-[rqj0-9]+").fullmatch, call.words))
    if words[:1] == ["-"] and not any(map(may_be_option, words[1:])):
        for word in words[1:]:
            call.read(word, recursive=True)
    elif call.words not in (["-v"], ["-h"]):
        call.operands(call.options())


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
