"""What a person does with a style guide. No agent's call leads here. Everything blocks."""

from collections.abc import Callable
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.machine.places import existing_folder
from bridge.hub.style import files
from bridge.hub.style.book import StoredProposal, StoredRevision, StyleBook
from bridge.hub.style.proposals import Proposals, detail_of
from bridge.hub.style.tokens import Guide
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.places import STYLE_FOLDER
from bridge.model.style import StyleAnswer, StyleChange, StyleGuide, StylePatch, StyleRevision, StyleSave, StyleUpdate

Change = Callable[[Guide], Guide]

_CHANGED_OUTSIDE = "tokens.json has changed since the last revision, by git or by hand. That revision shows how."
_IGNORED = f"Git ignores {STYLE_FOLDER}, so commits and worktrees lack it. `git add -f {STYLE_FOLDER}` tracks it."


class StyleGuides:
    def __init__(self, context: Context) -> None:
        self._context, self._book = context, StyleBook(context.data)
        self.proposals = Proposals(context)

    def _project(self, named: str) -> Path:
        folder = existing_folder(named, "project", self._context.env)
        if any(Path(folder).is_relative_to(each) for each in self._context.data.of_sessions):
            raise InvalidInput("`project`: That is a session's own folder. Name the project that it was made from.")
        return files.project_at(self._context, folder)

    def show(self, named: str) -> StyleGuide:
        return self._shown(self._project(named))

    def _shown(self, project: Path) -> StyleGuide:
        saved, hand_written, problem = None, None, None
        try:
            saved = files.read_guide(project)
            hand_written = None if saved else files.read_hand_written(project)
        except Conflict as error:
            problem = str(error)
        current, revisions = saved or Guide(), list(self._book.revisions(project))
        notes = files.notes_on(project, saved) if saved else []
        if saved and revisions and revisions[0].digest != saved.digest:
            notes.insert(0, _CHANGED_OUTSIDE)
        if saved and files.is_ignored(self._context, project):
            notes.append(_IGNORED)
        return StyleGuide(
            project=str(project),
            folder=str(project / STYLE_FOLDER),
            guide=saved.document if saved else None,
            digest=current.digest,
            tokens=tuple(current.tokens.values()),
            principles=current.principles,
            hand_written=hand_written,
            problem=problem,
            notes=tuple(notes),
            proposals=tuple(detail_of(each, current, problem) for each in self.proposals.open_in(project)),
            revisions=tuple(StyleRevision(**dict(each)) for each in revisions),
        )

    def preview(self, request: StyleSave) -> StyleChange:
        return (files.read_guide(self._project(request.project)) or Guide()).change_to(Guide.of(request.guide))

    def save(self, request: StyleSave) -> StyleGuide:
        return self._update(request, lambda current: Guide.of(request.guide), "saved")

    def patch(self, request: StylePatch) -> StyleGuide:
        return self._update(request, lambda current: current.patched(request.changes), "saved")

    def _revision(self, named: str, number: str) -> StoredRevision:
        project = self._project(named)
        if found := next((each for each in self._book.revisions(project) if str(each.number) == number), None):
            return found
        raise NotFound(f"The guide of {project} has no revision {number}. `bridge style history` lists them.")

    def preview_restore(self, named: str, number: str) -> StyleChange:
        return self.preview(StyleSave(project=named, guide=self._revision(named, number).guide))

    def restore(self, request: StyleUpdate, number: str) -> StyleGuide:
        old = self._revision(request.project, number)
        return self._update(request, lambda current: Guide.of(old.guide), "restored", f"Revision {old.number}")

    def _update(self, request: StyleUpdate, change: Change, source: str, note: str = "") -> StyleGuide:
        project = self._project(request.project)
        with self._book.locked():
            self._write(project, request.digest, change, source, note)
        return self._shown(project)

    def _write(self, project: Path, digest: str | None, change: Change, source: str, note: str) -> None:
        saved = files.read_guide(project)
        current = saved or Guide()
        if digest not in (None, current.digest):
            raise Conflict("The guide has changed since you looked. Nothing was saved. Look at it again.")
        new = change(current)
        if saved:  # What git or an editor put there must be restorable too.
            self._book.add_revision(project, saved.document, saved.digest, "outside")
        elif not new.document:
            raise InvalidInput("There is nothing to save. Add a token or a principle.")
        files.write_guide(project, new)
        self._book.add_revision(project, new.document, new.digest, source, note)

    def answer(self, id: str, answer: StyleAnswer) -> StyleGuide:
        with self._book.locked():
            if (proposal := self.proposals.named(id)).state != "open":
                raise Conflict(f"That proposal was already {proposal.state}.")
            project, state = Path(proposal.project), "accepted" if answer.answer == "allow" else "rejected"
            if state == "accepted":
                self._accept(project, proposal, answer.digest)
            self._book.keep(proposal.model_copy(update={"state": state, "message": answer.message}))
        return self._shown(project)

    def _accept(self, project: Path, proposal: StoredProposal, digest: str | None) -> None:
        def change(current: Guide) -> Guide:
            if problem := (detail := detail_of(proposal, current)).problem:
                raise Conflict(problem)
            if detail.conflicts and digest is None:
                raise Conflict(
                    f"Changed since this was proposed: {', '.join(detail.conflicts[:10])}. Nothing was saved. "
                    "Look at it again, and accept it with the guide's `digest`."
                )
            return current.patched(proposal.changes)

        self._write(project, digest, change, "accepted", proposal.reason)
