"""The changes that agents propose. Each is judged against the guide as it is when somebody looks. All blocks."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.style import files
from bridge.hub.style.book import StoredProposal, StyleBook
from bridge.hub.style.references import is_group, is_member
from bridge.hub.style.tokens import Guide
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.sessions import Session
from bridge.model.style import Document, ProposalDetail, StyleProposal, StyleProposals

_MAX_OPEN = 20


def _places(node: Document, name: str = "") -> Iterator[tuple[str, str]]:
    """Each token, list of principles and property of a group, as text that can be compared."""
    for key, each in node.items():
        if is_member(key) and is_group(each):
            yield from _places(each, f"{name}{key}.")
        else:
            yield name + key, json.dumps(each, sort_keys=True)


def _differences(old: Guide, new: Guide) -> dict[str, str | None]:
    """What the old one has in each place where they differ."""
    before, after = dict(_places(old.document)), dict(_places(new.document))
    return {name: before.get(name) for name in before | after if before.get(name) != after.get(name)}


def detail_of(proposal: StoredProposal, current: Guide, problem: str | None = None) -> ProposalDetail:
    try:
        new = current if problem or proposal.state != "open" else current.patched(proposal.changes)
    except InvalidInput as error:
        new, problem = current, f"The proposal no longer fits the guide: {error}"
    conflicts = tuple(name for name, now in _differences(current, new).items() if now != proposal.replaces.get(name))
    change = current.change_to(new)
    return ProposalDetail(**dict(proposal), change=change, conflicts=conflicts, problem=problem, digest=current.digest)


class Proposals:
    def __init__(self, context: Context) -> None:
        self._context, self._book = context, StyleBook(context.data)

    def open_in(self, project: Path) -> list[StoredProposal]:
        return [each for each in self._book.proposals() if each.state == "open" and each.project == str(project)]

    def all_open(self) -> StyleProposals:
        found = (each for each in self._book.proposals() if each.state == "open" and os.path.isdir(each.project))
        return StyleProposals(proposals=tuple(StyleProposal(**dict(each)) for each in found))

    def of_session(self, session: Session) -> list[StoredProposal]:
        return [each for each in self._book.proposals() if each.session in (session.id, *session.earlier)]

    def named(self, id: str) -> StoredProposal:
        if proposal := next((each for each in self._book.proposals() if each.id == id), None):
            return proposal
        raise NotFound(f"There is no proposal {id}. `bridge style proposals` lists the open ones.")

    def detail(self, id: str) -> ProposalDetail:
        proposal = self.named(id)
        try:
            return detail_of(proposal, files.read_guide(Path(proposal.project)) or Guide())
        except Conflict as error:
            return detail_of(proposal, Guide(), str(error))

    def add(self, session: Session, changes: Document, reason: str) -> ProposalDetail:
        """A session that proposes the same again gets its first proposal back."""
        project = files.project_at(self._context, session.project)
        with self._book.locked():
            current, waiting = files.read_guide(project) or Guide(), self.open_in(project)
            if not (replaces := _differences(current, current.patched(changes))):
                raise InvalidInput("`changes` changes nothing in the guide.")
            for each in waiting:
                if (each.session, each.changes) == (session.id, changes):
                    return detail_of(each, current)
            if len(waiting) >= _MAX_OPEN:
                raise Conflict(f"{_MAX_OPEN} proposals wait for the user already. Describe this one in your answer.")
            proposal = StoredProposal(
                id=secrets.token_hex(4),
                project=str(project),
                session=session.id,
                host=session.host,
                created_at=time.time(),
                reason=reason,
                changes=changes,
                untrusted=session.untrusted,
                replaces=replaces,
            )
            self._book.keep(proposal)
        return detail_of(proposal, current)
