"""Cards over chat. Each gets a code of its own, and an answer is matched to it here, never by the model."""

import re
import secrets

from bridge.chat import card_text
from bridge.chat.inbox import Letter
from bridge.chat.levels import Levels
from bridge.chat.outbox import Outbox
from bridge.chat.port import CardsPort
from bridge.chat.store import Store
from bridge.chat.transport import Dialect
from bridge.model.cards import RELEASE_RULE, Card, Permission
from bridge.model.requests import Answer
from bridge.model.schedules import SCHEDULE_RULE

_LETTERS, _DIGITS = "ABCDEFGHJKMNPQRSTUVWXYZ", "23456789"
# A code is a letter, a digit, a letter and a digit, which no word is.
_REPLY = re.compile(
    r"\s*/?(?:(?P<verdict>yes|no)\s+(?P<code>[a-z]\d[a-z]\d)[.!]?\s*"
    r"|answer\s+(?P<asked>[a-z]\d[a-z]\d)[,:]?\s+(?P<text>\S.*))",
    re.IGNORECASE | re.DOTALL,
)
_VAGUE = re.compile(r"\s*(y|yes|n|no|ok|okay|allow|approve|deny|\d\d?)[.!]?\s*", re.IGNORECASE)
_SETTLED = "That card is no longer open, so nothing was done."


class ChatCards:
    def __init__(self, hub: CardsPort, store: Store, outbox: Outbox, levels: Levels, dialect: Dialect) -> None:
        self._hub = hub
        self._store = store
        self._outbox = outbox
        self._levels = levels
        self._dialect = dialect

    async def show(self, owner: str, card: Card) -> None:
        if card.plan:
            waits = "This plan waits in the panel. Approving it there starts the work in a new session."
            await self._outbox.pass_on(owner, card.id, f"{card.plan.text}\n")
            self._outbox.say(owner, f"{card.id}/waits", waits)
        elif self._open(card.id):
            code = self._code_for(owner, card)
            if card.permission:
                self._show_permission(owner, card, card.permission, code)
            elif self._outbox.fits(owner, text := card_text.question_text(card.questions, code)):
                self._outbox.say_exactly(owner, card.id, text, card_text.question_buttons(card.questions, code))
            else:
                await self._outbox.pass_on(owner, card.id, text)

    def _show_permission(self, owner: str, card: Card, permission: Permission, code: str) -> None:
        text = card_text.permission_text(permission, code, self._dialect)
        why = self._why_not_here(permission)
        if why is None and text and self._outbox.fits(owner, text):
            self._store.run("UPDATE cards SET whole = 1 WHERE code = ?", code)
            self._outbox.say_exactly(owner, card.id, text, card_text.permission_buttons(code))
            return
        title = card_text.visible(" ".join(permission.title.split())[:100])
        why = why or "It cannot be shown whole here."
        text = f"The agent asks for: {title}\n{why} Allow it in the panel, or reply: no {code}"
        self._outbox.say_exactly(owner, card.id, text, card_text.permission_buttons(code)[1:])

    def _why_not_here(self, permission: Permission) -> str | None:
        if permission.rule == RELEASE_RULE:
            return "A key file cannot be released from chat."
        if permission.rule == SCHEDULE_RULE:
            return "A schedule cannot be approved from chat."
        if not self._levels.ceiling().mode.can_write:
            return "This chat is read-only."
        # A file directly in home offers no folder to add.
        outside = permission.folders or permission.rule in ("read-outside", "write-outside")
        return "It reaches a folder outside the project." if outside else None

    def _code_for(self, owner: str, card: Card) -> str:
        """No code is used twice, so a late answer cannot land on another card."""
        while (row := self._store.row("SELECT code FROM cards WHERE card = ?", card.id)) is None:
            code = "".join(secrets.choice(each) for each in (_LETTERS, _DIGITS) * 2)
            if not self._store.run("INSERT OR IGNORE INTO cards VALUES (?, ?, ?, 0)", code, card.id, owner):
                self._free_oldest_if_crowded()
        return str(row[0])

    def _free_oldest_if_crowded(self) -> None:
        """Of the 33,856 codes, the newest 20,000 stay taken."""
        self._store.run("DELETE FROM cards WHERE rowid <= (SELECT max(rowid) FROM cards) - 20000")

    def _open(self, card: str) -> Card | None:
        return next((each for each in self._hub.cards() if each.id == card), None)

    def answer(self, letter: Letter) -> str | None:
        """What to reply, or None if the letter is not about a card."""
        if letter.forwarded:
            return None if letter.button is None else _SETTLED
        found = _REPLY.fullmatch(letter.text if letter.button is None else letter.button)
        if found is None:
            return _SETTLED if letter.button is not None else self._hint(letter)
        code = (found["code"] or found["asked"]).upper()
        row = self._store.row("SELECT * FROM cards WHERE code = ? AND owner = ?", code, letter.owner)
        if row is None:
            return f"You have no card {code}, so nothing was done."
        if (card := self._open(row["card"])) is None:
            return _SETTLED
        if letter.button is None and letter.quoted is not None and self._outbox.key_of(letter.quoted_id) != card.id:
            return "A message that quotes another one answers no card. Send your answer by itself."
        verdict = (found["verdict"] or "").lower()
        if verdict == "no":
            self._hub.answer(card.id, Answer(answer="deny"))
            return "Refused." if card.permission else "Skipped."
        if card.permission:
            return (
                self._allow(card, card.permission, bool(row["whole"])) if verdict else f"Reply yes {code} or no {code}."
            )
        if verdict:
            return f"That is a question. Reply: answer {code}, then your answer."
        self._hub.answer(card.id, Answer(answer="allow", answers=card_text.answers_in(found["text"], card.questions)))
        return "Answered."

    def _allow(self, card: Card, permission: Permission, shown_whole: bool) -> str:
        if (why := self._why_not_here(permission)) or not shown_whole:
            return f"{why or 'It was not shown whole here.'} Allow it in the panel."
        self._hub.answer(card.id, Answer(answer="allow"))
        return "Allowed, once."

    def _hint(self, letter: Letter) -> str | None:
        """A bare "yes" would otherwise wait in the queue, behind the very card that it means."""
        if not _VAGUE.fullmatch(letter.text):
            return None
        query = "SELECT code FROM cards WHERE card = ? AND owner = ?"
        codes = [row[0] for card in self._hub.cards() if (row := self._store.row(query, card.id, letter.owner))]
        return f"An answer needs its card's code, as the card shows. Open: {', '.join(codes)}." if codes else None
