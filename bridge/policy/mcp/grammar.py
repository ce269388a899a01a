"""What a tool's name says that it does.

A name is one or more clauses (`get_or_create`), and the strictest decides. A clause's verb is its first word that can
be one, unless that word is more likely the object of a later verb (`commit_list`, `list_add`).
"""

from collections.abc import Iterator

from bridge.policy.mcp import nouns, verbs
from bridge.policy.mcp.names import Name, is_change, is_plain_change, normalise
from bridge.policy.mcp.report import Evidence, Kind, strictest
from bridge.policy.mcp.words import Words, split

_READS = Evidence(Kind.READ, "says that it only reads")
_NAVIGATES = Evidence(Kind.BROWSE, "says that it moves around in a browser")
_WRITES = Evidence(Kind.WRITE, "says that it changes files")
_RUNS = Evidence(Kind.RUN, "says that it runs commands or code")
_CHANGES_REPOSITORY = Evidence(Kind.RUN, "says that it changes a repository")
_CHANGES = Evidence(Kind.OTHER, "says that it changes something")
_UNCLEAR = Evidence(Kind.OTHER, "does not show that it only reads", open=True)

_KNOWN_SUBJECTS = nouns.SUBJECTS | nouns.FILES | nouns.NOT_FILES | nouns.REPOSITORY | nouns.HOSTED | nouns.INFORMATION


def judge(name: Name) -> Evidence:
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
    return bool(clause) and not any(map(is_change, clause)) and clause[0].endswith("s") and not clause[0].endswith("ss")


def _clauses(words: Words) -> Iterator[Words]:
    start = 0
    for position, word in enumerate(words):
        if word in verbs.CONJUNCTIONS:
            yield words[start:position]
            start = position + 1
    yield words[start:]


def _judge_clause(clause: Words, name: Name) -> Evidence:
    if browsing := _judge_browsing(clause, name):
        return browsing
    verb = _verb(clause)
    if _is_git(name) and (git := _judge_git(verb, clause)):
        return git
    if verb is None:
        return _judge_verbless(clause, name)
    if verb in verbs.READING or verb in verbs.QUESTIONS:
        return _judge_reading(verb, clause, name)
    return _judge_change(verb, clause, name)


def _verb(clause: Words) -> str | None:
    for position, word in enumerate(clause):
        rest = clause[position + 1 :]
        if word in verbs.READING or (position == 0 and word in verbs.QUESTIONS):
            return _later_change(word, rest) or word
        if is_change(word) and not _is_object(word, rest):
            return word
    return None


def _later_change(reading: str, rest: Words) -> str | None:
    """The real verb of `search_replace` and `list_push`."""
    for position, word in enumerate(rest):
        # In `get_code_connect_map` it only describes the object.
        describes = reading in verbs.READS and 0 < position < len(rest) - 1 and word not in verbs.FILE_VERBS
        if is_plain_change(word) and not describes:
            return word
    if reading in verbs.READS or not rest:
        return None
    if rest[0] in verbs.BEFORE_OBJECT:
        return rest[0]
    # What is listed is plural, so `list_archive` archives a list.
    on_list = reading == "list" and is_change(rest[-1]) and rest[-1] not in verbs.MOSTLY_NOUNS
    return rest[-1] if on_list or rest[-1] in verbs.AFTER_READING else None


def _is_object(word: str, rest: Words) -> bool:
    if not rest or word not in verbs.CHANGES_OR_NOUNS:
        return False
    if "get" in rest or "describe" in rest:
        return True
    return word in verbs.MOSTLY_NOUNS and (rest[-1] in nouns.STATES or rest[-1] in verbs.AFTER_OBJECT)


def _judge_browsing(clause: Words, name: Name) -> Evidence | None:
    core = [word for word in clause if word not in nouns.BROWSERS and word not in name.server - verbs.CHANGES]
    if not core or not (name.in_browser or (core[0] == "navigate" and nouns.TABS.issuperset(core[1:]))):
        return None
    acts = {word for word in core if is_change(word)}
    if core[-1] in nouns.BROWSER_VIEWS and acts <= {"take", "capture"}:
        return _READS
    if not verbs.NAVIGATES.isdisjoint(core[:2]) and acts <= verbs.NAVIGATES and verbs.READING.isdisjoint(core):
        return _NAVIGATES
    moves = [word for word in core if word in verbs.MOVES_TABS]
    if moves and all(word in nouns.TABS or word in moves or word == "to" for word in core):
        return _NAVIGATES
    return None


def _is_git(name: Name) -> bool:
    return name.about(nouns.GIT) and not name.about(nouns.FORGES)


def _judge_git(verb: str | None, clause: Words) -> Evidence | None:
    if verb is None:
        lists = bool(clause) and clause[-1] in nouns.GIT_LISTINGS
        return Evidence(Kind.RUN, "says that it may change a repository", open=True) if lists else None
    if verb == "fetch":
        return _CHANGES_REPOSITORY
    if verb in verbs.READING or verb in verbs.QUESTIONS or verb in verbs.EDITS or verb == "manage":
        return None
    return _CHANGES_REPOSITORY


def _judge_verbless(clause: Words, name: Name) -> Evidence:
    core = [word for word in clause if word not in nouns.FILLERS]
    if core and _names_information(core, name):
        return _READS
    if not nouns.COMMANDS.isdisjoint(core):
        return _RUNS
    if not nouns.COMMANDS.isdisjoint(name.server):
        return Evidence(Kind.RUN, "suggests that it runs commands", open=True)
    return _UNCLEAR


def _names_information(core: list[str], name: Name) -> bool:
    *before, last = core
    if "log" in before or (core == ["log"] and not _is_git(name)):
        return False  # adds to a log
    unknown = [word for word in before if word not in _KNOWN_SUBJECTS | nouns.VIEWS and word not in name.server]
    if last in nouns.REPORTS:
        return not any(word.endswith(("ize", "ise", "ify", "ate")) for word in unknown)
    viewed = core[0] in nouns.VIEWS and last in _KNOWN_SUBJECTS
    return not unknown and (last in nouns.RECORDS or viewed)


def _judge_reading(verb: str, clause: Words, name: Name) -> Evidence:
    if verb == "query" and (takes_statement(name) or set(clause) - name.server <= {"query"}):
        return _UNCLEAR
    if clause[-1] in verbs.FALSE_READS.get(verb, ()) or (verb == "check" and name.in_browser):
        return _UNCLEAR
    return _CHANGES if clause[-2:] == ("as", "read") else _READS


def takes_statement(name: Name) -> bool:
    return name.about(nouns.DATABASES) and name.has(nouns.STATEMENTS)


def _judge_change(verb: str, clause: Words, name: Name) -> Evidence:
    # The object may stand in another clause: `move_or_rename_file`.
    objects = list(name.words)
    objects.remove(verb)
    things = frozenset(objects)
    if verb in verbs.RUNS:
        return _CHANGES if things & nouns.STATEMENTS else _RUNS
    if verb in verbs.STARTS and things & nouns.COMMANDS:
        return _WRITES if things & nouns.FILES else _RUNS
    if _changes_files(verb, objects, name):
        return _RUNS if things & verbs.EXECUTES else _WRITES
    if _changes_repository(verb, things, name):
        return _CHANGES_REPOSITORY
    changing = [word for word in clause if is_change(word)]
    if changing == [verb] and clause[-1] in verbs.LOOK_UPS.get(verb, ()):
        return _READS
    return _UNCLEAR if verbs.OFTEN_HARMLESS.issuperset(changing) and not name.in_browser else _CHANGES


def _changes_repository(verb: str, things: frozenset[str], name: Name) -> bool:
    if verb in verbs.CHANGES_REPOSITORY:
        return True
    if verb in verbs.MOVES_REFERENCES and name.about(nouns.FORGES):
        return True
    if verb == "merge" and things & nouns.PULL_REQUESTS:
        return True
    on_repository = verb in verbs.ON_REPOSITORY and bool(things & nouns.REPOSITORY)
    return on_repository and not things & (nouns.NOT_FILES | nouns.BESIDE_FILES)


def _changes_files(verb: str, objects: list[str], name: Name) -> bool:
    things = frozenset(objects) - name.server - nouns.FILLERS
    if verb in verbs.FILE_COMMANDS:
        return True
    if name.about(nouns.MEMORIES) and not things & {"file", "files"}:
        return False
    if verb == "download" or (verb in verbs.PRODUCES - verbs.OFTEN_HARMLESS and nouns.FILES.intersection(objects)):
        return True
    if verb not in verbs.FILE_VERBS or (verb == "upload" and not name.hosted):
        return False
    if objects and objects[-1] in nouns.BESIDE_FILES and not name.edits_files:
        return False
    if files := nouns.FILES.intersection(objects):
        hosted_sheet = name.hosted and files <= {"cell", "cells", "worksheet"}
        return not hosted_sheet and (not things & nouns.NOT_FILES or objects[-1] in nouns.FILES)
    if things & nouns.NOT_FILES or name.about(nouns.DATABASES) or name.in_browser or name.hosted:
        return False
    if name.edits_files or (verb in verbs.ON_FILE_PARTS and things & nouns.FILE_PARTS):
        return True
    return verb in verbs.ON_TEXT and things <= nouns.TEXT | verbs.READING | verbs.CONJUNCTIONS


def has_reading_word(text: str) -> bool:
    return any(word in verbs.READING or word in nouns.INFORMATION for word in normalise(split(text)))


def only_changes_by(name: Name, vocabulary: frozenset[str]) -> bool:
    """Each clause has its verb among these."""
    return all(_verb(clause) in vocabulary for clause in _clauses(name.words))


def dispatches(name: Name) -> bool:
    """The name leaves it to an argument to say what a call does."""
    return all(_verb(clause) in (None, *verbs.DISPATCHES) for clause in _clauses(name.words))
