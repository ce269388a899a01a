"""Reading the names and values in a key file, in whichever format it has.

Programs disagree on how to read such files, and people save them half-finished. So nothing here fails: where a text
can be read in two ways, both readings are returned.
"""

import base64
import contextlib
import csv
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from bridge.model import tomltext
from bridge.model.textfiles import decode
from bridge.policy.keys import is_git_settings

_STORES = (".p12", ".pfx", ".jks", ".keystore", ".kdbx")
_MAX_STORE_BYTES = 64 << 10
_MAX_YAML_CHARACTERS = 1 << 18
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(.{0,16384}?)(?:-----END |\Z)", re.DOTALL)
_KEY_LINE = re.compile(r"""(?:^|\\[rn])[ \t"'+>-]*([A-Za-z0-9+/]{8,}=*)(?=[ \t"',;\\+]*$|\\[rn])""", re.MULTILINE)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?P<comment>[#;]+[ \t]*)?(?:(?:export|set|setenv|declare[ ]-x|-)[ \t]+|\$env:)?["']?
    (?P<lead>(?://\S{1,300}?/?:)?(?P<name>[\w@][\w.@/-]{0,200})["']?[ \t]*(?:=|:(?=[ \t"']))[ \t]*)
    (?:(?P<quote>\"\"\"|'''|["'`])(?P<quoted>(?:\\.|'\\''|(?!(?P=quote))[^\\]){0,65536})(?P=quote)
        (?=[ \t,;]*(?:[#;].*?)?$)
    |(?P<plain>[^\n]*))""",
    re.MULTILINE | re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BARE = re.compile(
    r"^[ \t]*(?:- +)?(?![a-z_]+=$|[A-Z0-9_]+=$|---)([^\s=#;\[](?:[^\s=:]|:(?=\S)| (?=\w))*=*)[ \t]*$", re.MULTILINE
)
_SPECIAL = {
    ("netrc",): r"""(?:password|account)\s+"?((?<=")[^"]+|\S+)""",
    (".pgpass",): r"^(?:(?:\\.|[^:\\\n])*:){4}(.+)$",
    (".htpasswd",): r"^[^:\n]*:(.+)$",
}


class NamedValue(NamedTuple):
    name: str
    """Empty for text that may hold a key but is no value itself, such as a comment."""
    value: str
    leads: tuple[str, ...] = ()
    """The ways in which its name is written before it, up to the value's first character."""


def text_of(data: bytes) -> str:
    """Bytes that are not UTF-8 are kept, since a command prints them as they are."""
    text = decode(data, "replace" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "surrogateescape")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def private_key_lines(text: str) -> Iterator[NamedValue]:
    for block in _PRIVATE_KEY.finditer(text):
        lines = _KEY_LINE.findall(block[1]) or re.findall(r"[A-Za-z0-9+/]{40,}=*", block[1])
        if any(len(line) >= 40 for line in lines):
            yield from (NamedValue("private key", line) for line in lines)


def entries_of(path: str, data: bytes, only_private_keys: bool = False) -> Iterator[NamedValue]:
    name = path.rpartition("/")[2].lower()
    if name.endswith(_STORES) or (name.endswith((".key", ".p8")) and re.search(rb"[\1-\x08]", data[:64])):
        yield from _store(data)
        return
    text = text_of(data)
    yield from private_key_lines(text)
    if only_private_keys:
        return
    if name.endswith(".pem") and "-----BEGIN " in text:  # The certificates beside the key are public.
        text = "\n".join(_PRIVATE_KEY.findall(text))
    if is_git_settings(path):
        for found in re.finditer(r"(?im)^[ \t]*extraheader[ \t]*=[ \t\"]*[\w-]+:[ \t]*(?:\w+ )?([^\s\"]+)", text):
            yield NamedValue("token", found[1])
        yield from (NamedValue("", url) for url in re.findall(r"\w+://[^\s\"]*@[^\s\"]*", text))
        return
    for endings, pattern in _SPECIAL.items():
        if name.endswith(endings):
            for value in re.findall(pattern, text, re.MULTILINE):
                yield from (NamedValue("password", each) for each in (value, _unescaped(value)))
            return
    if name.endswith(".csv"):
        yield from _table(text)
    elif (tree := _parsed(name, text)) is not None:
        yield from leaves(tree, "")
        yield from (each for each in _assignments(text) if not each.leads)
    else:
        yield from _assignments(text)
        whole_lines = "" if ".env" in name or name == ".flaskenv" else "secret"
        yield from (NamedValue(whole_lines, line.strip("\"',")) for line in _BARE.findall(text))


def _store(data: bytes) -> Iterator[NamedValue]:
    if len(data) <= _MAX_STORE_BYTES:
        yield from (
            NamedValue("key store", line) for line in base64.encodebytes(data).decode().split() if len(line) > 16
        )
        pieces = re.findall(rb"[^\0\n\r\x1b]{24,64}", data)
        yield from (NamedValue("key store", piece.decode(errors="surrogateescape")) for piece in pieces)


def _parsed(name: str, text: str) -> object:
    with contextlib.suppress(ValueError, RecursionError):
        if text.lstrip()[:1] in ("{", "[") and not name.endswith(".toml"):
            return json.loads(text, parse_int=str, parse_float=str, strict=False)
        if name.endswith(".toml"):
            return tomltext.loads(text)
    if name.endswith((".yml", ".yaml", "kubeconfig")) and len(text) <= _MAX_YAML_CHARACTERS:
        import yaml

        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            return list(yaml.load_all(text, yaml.BaseLoader))  # It makes only strings, lists and mappings.
    return None


def leaves(tree: object, name: str) -> Iterator[NamedValue]:
    waiting, seen = [(name, tree)], set[int]()
    while waiting:
        name, node = waiting.pop()
        if not isinstance(node, dict | list):
            signs = ('": "', '":"', '": ', ": ", ': "', ": '", ' = "', " = '", '="', " = ", "=")
            yield NamedValue(name or "secret", str(node), tuple(name.rpartition(" ")[2] + sign for sign in signs))
        elif id(node) not in seen:  # YAML's aliases can lead to one node without end.
            seen.add(id(node))
            if isinstance(node, list):
                waiting += ((name, each) for each in node)
            else:  # In `{"passwords": {"alice": ...}}`, it is the outer name that says what the value is.
                outer = name.rpartition(" ")[2]
                waiting += ((f"{outer} {key}".strip(), each) for key, each in node.items())


def _table(text: str) -> Iterator[NamedValue]:
    with contextlib.suppress(csv.Error):
        rows = list(csv.reader(text.split("\n"), delimiter=max(",;\t", key=text.count)))
        header = next((row for row in rows if sum(map(bool, row)) > 1), [])
        for row in rows:
            names = [] if row is header else header
            yield from (NamedValue(names[n] if n < len(names) else "", cell.strip()) for n, cell in enumerate(row))


def _assignments(text: str) -> Iterator[NamedValue]:
    for found in _ASSIGNMENT.finditer(text):
        name, quote = found["name"], found["quote"] or ""
        leads = () if found["comment"] and "=" not in found["lead"] else (found["lead"] + quote, f"{name}=")
        if quote:
            written = found["quoted"]
            readings = [written, _unescaped(written.replace("'\\''", "'")), written.replace("''", "'")]
        else:
            written = re.split(r"(?:^|[ \t])#|[ \t];", found["plain"], maxsplit=1)[0].strip()
            readings = [written, _unescaped(written), written.strip("\"'`,;")]
            if len(before := written.partition("#")[0]) >= 8:
                readings.append(before)
        yield from (NamedValue(name, value, leads) for value in dict.fromkeys(readings))
    yield from (NamedValue("", comment) for comment in re.findall(r"(?m)(?:^|[ \t])[#;](.*)", text))
    # These are the lines of a value that goes on unquoted, and all of a file that is broken or on one line.
    yield from (NamedValue("", line) for line in text.split("\n") if re.match(r"[ \t{\[]|[^=:]*$|\w+://", line))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text, flags=re.DOTALL)
