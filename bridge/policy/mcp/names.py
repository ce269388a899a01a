"""What a tool's name says that it does.

A name is one or more clauses (`get_or_create`), and the strictest decides. A clause's verb is its first word that can
be one, unless that word is more likely the object of a later verb (`commit_list`, `list_add`).
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.policy.mcp import nouns, verbs
from bridge.policy.mcp.report import Kind, Verdict, strictest
from bridge.policy.mcp.words import Words, split, split_with_joins

_READS = Verdict(Kind.READ, "says that it only reads")
_NAVIGATES = Verdict(Kind.BROWSE, "says that it moves around in a browser")
_WRITES = Verdict(Kind.WRITE, "says that it changes files")
_RUNS = Verdict(Kind.RUN, "says that it runs commands or code")
_CHANGES_REPOSITORY = Verdict(Kind.RUN, "says that it changes a repository")
_CHANGES = Verdict(Kind.OTHER, "says that it changes something")
_UNCLEAR = Verdict(Kind.OTHER, "does not show that it only reads", open=True)

_READING = verbs.READS | verbs.READS_OR_NOUNS
_FILLERS = frozenset({"tool", "mcp", "v", "api", "multi", "batch", "bulk", "all", "local"})


@dataclass(frozen=True, slots=True)
class Name:
    words: Words
    server: frozenset[str]
    topics: frozenset[str]
    """The words of both names."""

    def has(self, vocabulary: frozenset[str]) -> bool:
        return not vocabulary.isdisjoint(self.words)

    def about(self, vocabulary: frozenset[str]) -> bool:
        return not vocabulary.isdisjoint(self.topics)

    @property
    def edits_files(self) -> bool:
        """The server is one whose business is files on this machine."""
        return not self.server.isdisjoint(nouns.FILE_SERVERS) and not self.about(nouns.MEMORIES)

    def with_action(self, action: str) -> "Name":
        """A multiplexed tool's call as if it were a tool of its own."""
        subject = tuple(word for word in self.words if word not in _READING and not _changes(word))
        return Name((*_normalise(split(action)), *subject), self.server, self.topics)


@functools.lru_cache(maxsize=2048)
def parse(server: str, tool: str) -> Name:
    own, words = split_with_joins(server), _normalise(split(tool))
    # A long server name as a prefix says nothing (`open_meteo_forecast`). A short one may be the verb (`fetch_html`).
    prefix = tuple(word for word in split(server) if word not in ("mcp", "server"))
    if len(words) > len(prefix) > 1 and words[: len(prefix)] == prefix and not _is_plain(prefix[0]):
        words = words[len(prefix) :]
    return Name(words, own, own | split_with_joins(tool))


def _normalise(words: Words) -> Words:
    result: list[str] = []
    for word in words:
        if result and (phrase := verbs.PHRASES.get((result[-1], word))):
            result[-1] = phrase
        elif not word.isdigit():
            result.extend(_unglue(word))
    return tuple(result)


def _unglue(word: str) -> Words:
    """`writefile` is two words."""
    if word not in _READING and not _changes(word):
        for cut in range(3, min(len(word), 10)):
            verb, rest = word[:cut], word[cut:]
            if (verb in _READING or verb in verbs.FILE_VERBS) and rest in nouns.FILES:
                return verb, rest
    return (word,)


def _changes(word: str) -> bool:
    return word in verbs.CHANGES or any(
        word.startswith(prefix) and word[len(prefix) :] in verbs.CHANGES for prefix in verbs.UNDOING_PREFIXES
    )


def _is_plain(word: str) -> bool:
    """A changing verb that is never a noun."""
    return _changes(word) and word not in verbs.CHANGES_OR_NOUNS


def judge(name: Name) -> Verdict:
    clauses = list(_clauses(name.words))
    verdicts = [_judge_clause(clause, name) for clause in clauses]
    # `get_tags_and_branches` has a second object, not a second verb.
    kept = [
        verdict
        for position, (clause, verdict) in enumerate(zip(clauses, verdicts, strict=True))
        if position == 0 or not (verdict.open and _is_only_objects(clause))
    ]
    return strictest(*kept)


def _is_only_objects(clause: Words) -> bool:
    return bool(clause) and not any(map(_changes, clause)) and clause[0].endswith("s") and not clause[0].endswith("ss")


def _clauses(words: Words) -> Iterator[Words]:
    start = 0
    for position, word in enumerate(words):
        if word in verbs.CONJUNCTIONS:
            yield words[start:position]
            start = position + 1
    yield words[start:]


def _judge_clause(clause: Words, name: Name) -> Verdict:
    if browsing := _judge_browsing(clause, name):
        return browsing
    verb = _verb(clause)
    if "git" in name.topics and not name.about(nouns.FORGES) and (git := _judge_git(verb, clause)):
        return git
    if verb is None:
        return _judge_verbless(clause, name)
    if verb in _READING or verb in verbs.READ_MODIFIERS:
        return _judge_reading(verb, clause, name)
    return _judge_change(verb, clause, name)


def _verb(clause: Words) -> str | None:
    if clause and clause[0] in verbs.READ_MODIFIERS:
        return clause[0]
    for position, word in enumerate(clause):
        rest = clause[position + 1 :]
        if word in _READING:
            return _later_change(word, rest) or word
        if _changes(word) and not _is_object(word, rest):
            return word
    return None


def _later_change(reading: str, rest: Words) -> str | None:
    """The real verb of `search_replace` and `list_push`."""
    if plain := next(filter(_is_plain, rest), None):
        return plain
    if reading in verbs.READS or not rest:
        return None
    for word in dict.fromkeys((rest[0], rest[-1])):
        acts = word in verbs.FILE_VERBS or word in ("run", "download", "export", "import")
        if acts and (word == rest[-1] or word in ("update", "set", "edit", "push")):
            return word
    return None


def _is_object(word: str, rest: Words) -> bool:
    if not rest or word not in verbs.CHANGES_OR_NOUNS:
        return False
    if "get" in rest or "describe" in rest:
        return True
    informs = rest[-1] in nouns.INFORMATION and word not in verbs.RUNS - {"build"} and word not in ("report", "request")
    return word in verbs.MOSTLY_NOUNS and (informs or rest[-1] in ("list", "search", "read", "show", "view", "diff"))


def _judge_browsing(clause: Words, name: Name) -> Verdict | None:
    core = [word for word in clause if word not in nouns.BROWSERS and word not in name.server - verbs.CHANGES]
    if not core or not (name.about(nouns.BROWSERS) or (core[0] == "navigate" and nouns.TABS.issuperset(core[1:]))):
        return None
    acts = {word for word in core if _changes(word)}
    if core[-1] in nouns.BROWSER_VIEWS and acts <= {"take", "capture"}:
        return _READS
    if not verbs.NAVIGATES.isdisjoint(core[:2]) and acts <= verbs.NAVIGATES and _READING.isdisjoint(core):
        return _NAVIGATES
    moves = [word for word in core if word in verbs.MOVES_TABS]
    if moves and all(word in nouns.TABS or word in moves or word == "to" for word in core):
        return _NAVIGATES
    return None


def _judge_git(verb: str | None, clause: Words) -> Verdict | None:
    if verb is None:
        lists = bool(clause) and clause[-1] in nouns.GIT_LISTINGS
        return Verdict(Kind.RUN, "says that it may change a repository", open=True) if lists else None
    if verb == "fetch":
        return _CHANGES_REPOSITORY
    if verb in _READING or verb in verbs.READ_MODIFIERS or verb in verbs.EDITS or verb == "manage":
        return None
    return _CHANGES_REPOSITORY


def _judge_verbless(clause: Words, name: Name) -> Verdict:
    core = [word for word in clause if word not in _FILLERS]
    if core and (core[-1] in nouns.INFORMATION or core[-1] in nouns.LOGS) and nouns.LOGS.isdisjoint(core[:-1]):
        # A word that is formed like a verb may be one that the lists lack: `anonymize_history`.
        strange = any(word.endswith(("ize", "ise", "ify", "ate")) and word not in name.server for word in core[:-1])
        if not strange and (len(core) > 1 or core[0] not in nouns.LOGS or "git" in name.topics):
            return _READS
    if not nouns.COMMANDS.isdisjoint(core):
        return _RUNS
    if not nouns.COMMANDS.isdisjoint(name.server):
        return Verdict(Kind.RUN, "suggests that it runs commands", open=True)
    return _UNCLEAR


def _judge_reading(verb: str, clause: Words, name: Name) -> Verdict:
    if verb == "query" and (takes_statement(name) or set(clause) - name.server <= {"query"}):
        return _UNCLEAR
    if verb == "check" and (name.about(nouns.BROWSERS) or clause[-1] in ("item", "task", "todo", "box", "checkbox")):
        return _UNCLEAR  # ticks a box
    if "as" in clause and clause[-1] == "read":
        return _CHANGES
    return _READS


def takes_statement(name: Name) -> bool:
    return name.about(nouns.DATABASES) and name.has(nouns.STATEMENTS)


def _judge_change(verb: str, clause: Words, name: Name) -> Verdict:
    # The object may stand in another clause: `move_or_rename_file`.
    objects = list(name.words)
    objects.remove(verb)
    things = frozenset(objects)
    if verb in verbs.RUNS:
        return _CHANGES if things & nouns.STATEMENTS else _RUNS
    if verb in ("start", "send", "write", "call", "open", "create", "new") and things & nouns.COMMANDS:
        return _WRITES if things & nouns.FILES else _RUNS
    if _changes_files(verb, objects, name):
        return _WRITES
    if _changes_repository(verb, things, name):
        return _CHANGES_REPOSITORY
    harmless = all(word in verbs.OFTEN_HARMLESS for word in clause if _changes(word))
    if harmless and verb == "resolve" and clause[-1] in ("id", "ids", "name", "uri", "url", "symbol"):
        return _READS
    return _UNCLEAR if harmless else _CHANGES


def _changes_repository(verb: str, things: frozenset[str], name: Name) -> bool:
    if verb in verbs.CHANGES_REPOSITORY:
        return True
    if verb in ("merge", "push", "pull", "clone", "fork", "revert", "stage", "tag") and name.about(nouns.FORGES):
        return True
    if verb == "merge" and not things.isdisjoint(("pr", "prs")):
        return True
    moves = verb in verbs.FILE_VERBS or verb in ("switch", "clone", "fork", "init", "reset", "pull", "stage")
    return moves and bool(things & nouns.REPOSITORY) and not things & (nouns.NOT_FILES | nouns.BESIDE_FILES)


def _changes_files(verb: str, objects: list[str], name: Name) -> bool:
    things = frozenset(objects) - name.server - _FILLERS
    if verb in verbs.FILE_COMMANDS:
        return True
    if name.about(nouns.MEMORIES) and not things & {"file", "files"}:
        return False
    if verb == "download" or (verb in verbs.PRODUCES - verbs.OFTEN_HARMLESS and nouns.FILES.intersection(objects)):
        return True
    if verb not in verbs.FILE_VERBS or (objects and objects[-1] in nouns.BESIDE_FILES and verb != "write"):
        return False
    if verb == "upload" and not name.about(nouns.HOSTED):
        return False
    if not nouns.FILES.isdisjoint(objects):
        return not (things & nouns.NOT_FILES) or objects[-1] in nouns.FILES
    if things & nouns.NOT_FILES or name.about(nouns.DATABASES) or name.about(nouns.BROWSERS):
        return False
    if name.edits_files:
        return True
    if name.about(nouns.HOSTED):
        return False
    if verb in verbs.EDITS or verb in ("apply", "delete", "format", "undo", "fix"):
        if things & nouns.FILE_PARTS:
            return True
        return verb in verbs.EDITS - {"insert", "save"} and things <= nouns.TEXT | _READING | verbs.CONJUNCTIONS
    return False


def has_reading_word(text: str) -> bool:
    return any(word in _READING or word in nouns.INFORMATION or word in nouns.LOGS for word in _normalise(split(text)))


def only_changes_by(name: Name, vocabulary: frozenset[str]) -> bool:
    """Each clause has its verb among these."""
    return all(_verb(clause) in vocabulary for clause in _clauses(name.words))
