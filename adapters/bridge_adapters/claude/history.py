"""Claude Code's own conversations: `projects/FOLDER/ID.jsonl`, a tree of rows that each name their parent."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bridge.model.history import PastConversation, PastMessage
from bridge_adapters.claude.paths import config_folder
from bridge_adapters.common.history import (
    HEAD_BYTES,
    as_title,
    joined,
    last_records,
    latest_time,
    newest_first,
    records,
    seconds,
)
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
"""The rows that name a conversation and their fields, the best first."""

_NOT_SAID = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
_NOT_TYPED = (
    *("<command-name>", "<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>"),
    *("<task-notification>", "<teammate-message", "[Request interrupted by user"),
)
_CONTEXT = re.compile(r"\A(?:\s*<(system-reminder|ide_\w+|[\w-]+-hook)>.*?</\1>)+", re.DOTALL)


class _Row(NamedTuple):
    parent: str
    above: str
    """The row before it in the file, which stands in for a parent whose line is damaged."""
    message: PastMessage | None


def conversations(env: Mapping[str, str], limit: int) -> list[PastConversation]:
    found = (_describe(path, changed) for changed, path in _files(env, "*"))
    return list(islice(filter(None, found), max(limit, 0)))


def conversation(env: Mapping[str, str], id: str) -> tuple[PastConversation, list[PastMessage]] | None:
    for changed, path in _files(env, id) if _ID.fullmatch(id) else ():
        if past := _describe(path, changed):
            return past, _live_branch(path)
    return None


def last_said_at(env: Mapping[str, str], id: str) -> float:
    for changed, path in _files(env, id) if _ID.fullmatch(id) else ():
        # The host also adds rows when a turn is over, and when it exits.
        return changed if (time := latest_time(path, b'"parentUuid"', _message)) is None else time
    return 0


def transcript_of(env: Mapping[str, str], id: str) -> str | None:
    return next((path for _, path in _files(env, id)), None) if _ID.fullmatch(id) else None


def saved_files(env: Mapping[str, str], id: str) -> set[str]:
    """The plans that a conversation made, in the host's own plan mode or with a file tool."""
    plans, found = config_folder(env) / "plans", set()
    for _, path in _files(env, id) if _ID.fullmatch(id) else ():
        slugs = {as_text(row.get("slug")) for row in last_records(path, b'"slug"')}
        found |= {str(plans / f"{slug}.md") for slug in slugs if slug and (plans / f"{slug}.md").is_file()}
        results = (as_object(row.get("toolUseResult")) for row in records(path, b'"type":"create"'))
        made = (as_text(result.get("filePath")) for result in results if result.get("type") == "create")
        found |= {file for file in made if Path(file).parent == plans}
    return found


def _files(env: Mapping[str, str], name: str) -> Iterator[tuple[float, str]]:
    """One for each id: a project that was moved or copied can leave a conversation in two folders."""
    seen = set()
    for changed, path in newest_first(config_folder(env) / "projects", f"*/{name}.jsonl"):
        if _ID.fullmatch(id := Path(path).stem) and id not in seen:
            seen.add(id)
            yield changed, path


def _describe(path: str, changed: float) -> PastConversation | None:
    rows = []
    for row in records(path, end=HEAD_BYTES):
        rows.append(row)
        if (first := _message(row)) and first.role == "user":
            break
    else:
        return None
    rows += last_records(path, b'"cwd"', b'-title"', b'"summary"')
    titles = (
        as_text(row.get(field)) for kind, field in _TITLES.items() for row in reversed(rows) if row.get("type") == kind
    )
    if not (cwd := _cwd(rows, Path(path).parent.name)):
        return None
    title = as_title(next(filter(str.strip, titles), first.text))
    return PastConversation(host="claude", id=Path(path).stem, cwd=cwd, title=title, updated_at=changed)


def _cwd(rows: list[Json], folder: str) -> str:
    """The one that the file's folder is named for. Rows follow the agent's `cd`, and a fork's begin as its source's."""
    visited = [cwd for row in rows if (cwd := as_text(row.get("cwd")))]
    return next((cwd for cwd in visited if re.sub("[^A-Za-z0-9]", "-", cwd) == folder), visited[0] if visited else "")


def _live_branch(path: str) -> list[PastMessage]:
    """From the last row back to the root. A rewind leaves dead branches, and a compaction starts a new root."""
    rows: dict[str, _Row] = {}
    leaf = ""
    for row in records(path, b'"parentUuid"'):
        if (id := as_text(row.get("uuid"))) and not row.get("isSidechain"):
            parent = as_text(row.get("parentUuid")) or as_text(row.get("logicalParentUuid"))
            rows.setdefault(id, _Row(parent, leaf, _message(row)))
            leaf = id
    branch: dict[str, PastMessage | None] = {}
    # In a fork, a compaction's parent is among the rows after it, which makes a loop.
    while leaf and leaf not in branch:
        parent, above, branch[leaf] = rows[leaf]
        leaf = parent if not parent or parent in rows else above
    return [message for message in reversed(branch.values()) if message]


def _message(row: Json) -> PastMessage | None:
    attachment, message = as_object(row.get("attachment")), as_object(row.get("message"))
    if row.get("isSidechain") or any(row.get(flag) or attachment.get(flag) for flag in _NOT_SAID):
        return None
    time = seconds(row.get("timestamp"))
    if row.get("type") == "assistant":
        said = joined(_texts(message.get("content")))
        return PastMessage("assistant", said, time) if said and message.get("model") != "<synthetic>" else None
    if row.get("type") == "user":
        content, origin = message.get("content"), row.get("origin")
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        content, origin = attachment.get("prompt"), attachment.get("origin")  # It was typed in the middle of a turn.
    else:
        return None
    if as_object(origin).get("kind", "human") != "human":
        return None
    typed = joined([_typed(text) for text in _texts(content)])
    if not typed and any(block.get("type") == "image" for block in as_objects(content)):
        typed = "[Image]"
    return PastMessage("user", typed, time) if typed else None


def _texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [as_text(block.get("text")) for block in as_objects(content) if block.get("type") == "text"]


def _typed(text: str) -> str:
    text = _CONTEXT.sub("", text).strip()
    if text.startswith("<command-message>"):  # It is for the model: the terminal's own commands begin with their name.
        return " ".join(re.findall(r"<command-(?:name|args)>(.*?)</command-(?:name|args)>", text, re.DOTALL))
    return "" if text.startswith(_NOT_TYPED) else text
