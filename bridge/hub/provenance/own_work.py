"""A live session's places, which grow as its host saves more of its work."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.git.layout import git_folders, repository_root
from bridge.hub.journal.journal import Journal
from bridge.hub.machine.saved_work import LEDGER, with_own_work
from bridge.hub.settings.ledgers import add_to_ledger
from bridge.model.decisions import Decision, Effect
from bridge.model.places import Places
from bridge.policy.facts import Facts
from bridge.policy.paths import is_new_plan, is_saved


class OwnWork:
    def __init__(self, journal: Journal, context: Context) -> None:
        self._journal = journal
        self._context = context
        self._places: Places | None = None
        self._last: Places | None = None
        self._roots: tuple[object, ...] = ()
        self._conversation: str | None = None
        self._behind = True
        self._own: set[str] = set()
        self._library: tuple[str, ...] = ()
        self._new_plans: dict[str, list[str]] = {}

    @property
    def places(self) -> Places:
        state, context = self._journal.state, self._context
        if self._places is None or self._behind or self._conversation != state.conversation:
            sessions = [*filter(None, map(self._journal.log.session, state.earlier)), state]
            if self._places is None:
                roots = self._what_decides_roots()
                self._last = self._places = context.places_of(state)
                self._roots = roots
            before = replace(self._places, readable=tuple(dict.fromkeys((*self._places.readable, *self._library))))
            self._places = with_own_work(before, sessions, context.hosts, context.env, context.data)
            self._conversation, self._behind = state.conversation, False
        return self._places

    def invalidate(self) -> None:
        self._places = None

    def last_with_same_roots(self) -> Places | None:
        """The places from before `invalidate`, if they still name the project's folders rightly."""
        return self._last if self._roots == self._what_decides_roots() else None

    def _what_decides_roots(self) -> tuple[object, ...]:
        state = self._journal.state
        workspace = Path(os.path.realpath(state.cwd))
        return workspace, state.project, state.folders, repository_root(workspace), git_folders(workspace)

    def allow_reading(self, paths: Iterable[str]) -> None:
        """Takes the library's files that the model is told of, wherever they are."""
        if (wanted := tuple(dict.fromkeys((*self._library, *paths)))) != self._library:
            self._library, self._behind = wanted, True

    def add(self, path: str) -> None:
        """Takes a file or folder that the host has saved for this session, in one of its places for such."""
        if (path := os.path.normpath(path)) in self._own:
            return  # A host names some at each turn, which need not wait for the places.
        places = self.places
        is_plain = path.isprintable() and "*" not in path and path not in places.saved
        if path in places.readable:
            self._own.add(path)
        elif is_plain and is_saved(path, places):
            add_to_ledger(self._context.data, self._journal.state.id, LEDGER, [path])
            self._own.add(path)
            self._behind = True

    def starting(self, call: str, decision: Decision, facts: Facts) -> None:
        if decision.effect is Effect.WRITE and (new := [path for path in decision.paths if is_new_plan(path, facts)]):
            self._new_plans[call] = new

    def finished(self, call: str, ok: bool) -> None:
        """A name is the session's only once it has made the file, or it could reserve those that others will use."""
        for path in self._new_plans.pop(call, ()):
            if ok and os.path.isfile(path) and not os.path.islink(path):
                self.add(path)
