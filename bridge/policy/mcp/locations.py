"""The paths and URLs in a call's arguments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from bridge.policy.mcp import keys, nouns, verbs
from bridge.policy.mcp.arguments import Argument
from bridge.policy.mcp.names import Name
from bridge.policy.mcp.words import Words

_LONGEST_PATH = 4096
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,30}://[^\s\"<>]+", re.I)
_FILE_URL = re.compile(r"(?:view-source:)?file:(?://[^/]*)?(/[^?#]*)", re.I)
_ROOTED = re.compile(r"/|~|[A-Za-z]:[\\/]|(?:.*/)?\.\.(?:/|$)")
_PATH_LIKE = re.compile(r"[~/].*|\S*/\S*|\S*\.[A-Za-z]\w{0,7}")
_MEDIA_TYPE = re.compile(r"(?:text|application|image)/[a-z+-]+")
_COMMAND_WORD = re.compile(r"[^\s\"'`;|&<>()=,]+")
_PATCHED_FILE = re.compile(
    r"^(?:(?:\+\+\+|---) (?:[ab]/)?|\*\*\* (?:(?:Add|Update|Delete) File|Move to): |(?:rename|copy) (?:from|to) )"
    r"([^\t\r\n]+)",
    re.M,
)


@dataclass(slots=True)
class Locations:
    """Local paths by the part that they play, before it is known whether the call writes."""

    hosted: bool
    subjects: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)


def locate(name: Name, arguments: list[Argument]) -> Locations:
    hosted_call = not name.edits_files and any(argument.joined in keys.REMOTE for argument in arguments)
    found = Locations(hosted=name.hosted or hosted_call)
    for argument in arguments:
        if isinstance(argument.value, str) and argument.value.strip():
            _place(argument, argument.value, name, found)
    return found


def _place(argument: Argument, value: str, name: Name, found: Locations) -> None:
    key = argument.key
    urls = [url for url in _URL.findall(value) if not url.lower().startswith("file:")]
    found.urls += urls
    if file_url := _FILE_URL.match(re.sub(r"[\t\r\n]", "", value.strip()).replace("\\", "/")):
        visited = name.in_browser and not _is_output(key) and keys.PATHS.isdisjoint(key)
        (found.sources if visited else _role(key, name, found)).append(unquote(file_url[1]))
        return
    if _URL.match(value.strip()) and not _ROOTED.match(value):
        return
    if argument.joined in keys.PATCHES and not found.hosted:
        found.subjects += [path for path in _PATCHED_FILE.findall(value) if path != "/dev/null"]
    if _holds_path(key, value, name) and _is_local(key, value, name, found.hosted):
        _role(key, name, found).append(value)
        return
    if key and key[-1] in keys.ADDRESSES and not urls and re.match(r"(?://)?[\w-]+[.:][\w-]", value):
        found.urls.append("https://" + value.removeprefix("//"))  # as a browser completes it
    found.mentions += _possible_paths(argument, value)


def _possible_paths(argument: Argument, value: str) -> Iterator[str]:
    if len(value) <= _LONGEST_PATH and "\n" not in value and "\0" not in value:
        yield value
    if argument.joined in keys.COMMAND_LINES:
        yield from (word for word in _COMMAND_WORD.findall(value) if "/" in word and len(word) <= _LONGEST_PATH)


def _head(key: Words) -> Words:
    """The key up to the word that says what it holds."""
    for position, word in enumerate(key):
        if position and (word in keys.QUALIFIERS or (word == "to" and key[position - 1] in keys.PATHS)):
            return key[:position]
    return key[:-1] if len(key) > 1 and key[-1] in keys.PATH_SUFFIXES else key


def _holds_path(key: Words, value: str, name: Name) -> bool:
    head = _head(key)
    if not head or "\0" in value:
        return False
    if head[-1] in keys.PATHS:
        elsewhere = len(head) > 1 and head[-2] in keys.NOT_ON_DISK and head[-1] in ("path", "paths")
        return head not in keys.SYMBOL_PATHS and (not elsewhere or _is_output(key))
    if "\n" in value or len(value) > _LONGEST_PATH:
        return False
    if key[0] in keys.ALWAYS_OUTPUTS and head[-1] in keys.ALWAYS_OUTPUTS | {"as", "to"}:
        return value.lower() not in keys.FORMATS and not _MEDIA_TYPE.fullmatch(value)
    moves_files = name.has(verbs.MOVES) and name.handles_files
    if head[-1] in keys.ENDS:
        return moves_files or _PATH_LIKE.fullmatch(value) is not None
    if key == ("new", "name") and moves_files and not name.has(nouns.FILES - nouns.WHOLE_FILES):
        return True
    # Under a key that is not known, a tool that handles files may still take a path that leaves the workspace.
    may_be_path = head[-1] in keys.PLACES or (name.handles_files and head[-1] not in keys.FREE_TEXT)
    return may_be_path and _ROOTED.match(value) is not None


def _is_local(key: Words, value: str, name: Name, hosted: bool) -> bool:
    if not hosted or not keys.LOCAL.isdisjoint(key):
        return True
    if "remote" in key:
        return False
    if name.has(verbs.TRANSFERS) or key[-1] in ("attachment", "attachments"):
        return _ROOTED.match(value) is not None or (name.has(verbs.PRODUCES) and _is_output(key))
    if _is_output(key) and not name.has(verbs.MOVES):
        return True
    # The model writes the arguments, so a stray `owner` must not hide a path that leaves the workspace.
    return not name.hosted and _ROOTED.match(value) is not None


def _is_output(key: Words) -> bool:
    return not keys.OUTPUTS.isdisjoint(key)


def _role(key: Words, name: Name, found: Locations) -> list[str]:
    if _is_output(key) or (key[:1] == ("to",) and name.has(verbs.MOVES | verbs.PRODUCES)):
        return found.outputs
    if not keys.SOURCES.isdisjoint(key[:1]) or (name.has(verbs.TRANSFERS - verbs.PRODUCES) and found.hosted):
        return found.sources
    head = _head(key)
    if not keys.PLACES.isdisjoint(head) and "file" not in head:
        return found.places
    return found.subjects
