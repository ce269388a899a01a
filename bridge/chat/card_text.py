"""A card as a chat message. What is approved from a phone must have been shown there whole and unchanged."""

import json
import unicodedata
from collections.abc import Sequence

from bridge.chat.transport import Button, Dialect
from bridge.model.cards import Permission, Question
from bridge.model.decisions import SandboxKind

_MAX_BUTTONS = 3
_MAX_IN_LABEL = 20


def visible(text: str) -> str:
    """Direction marks and control characters could reorder or hide part of a command."""

    def hides(character: str) -> bool:
        return character not in "\n\t " and unicodedata.category(character)[0] in "CZ"

    return "".join(each.encode("unicode_escape").decode() if hides(each) else each for each in text)


def _subject(permission: Permission) -> str:
    if permission.route:
        return f"{permission.title}\n{json.dumps(permission.input, ensure_ascii=False, indent=1)}"
    if permission.command is not None:
        return f"# in {permission.cwd}\n{permission.command}"
    # With no hunk, a diff does not say what would be written.
    if permission.diff and "\n@@ " in permission.diff:
        return "\n".join((*permission.paths, permission.diff.rstrip("\n")))
    return f"{permission.tool}\n{json.dumps(permission.input, ensure_ascii=False, indent=1)}"


def permission_text(permission: Permission, code: str, dialect: Dialect) -> str | None:
    """None if the service would change how it looks."""
    said = " ".join(filter(None, (permission.reason, permission.run_summary)))
    shown = visible(f"{said}\n\n{_subject(permission)}")
    if dialect == "whatsapp":  # It has no escaping, and outside a fence it swallows asterisks and underscores.
        if "```" in shown:
            return None
        shown = f"```\n{shown}\n```"
    leaves = permission.run is not None and permission.run.sandbox is SandboxKind.OPEN
    question = "⚠️ LEAVE THE SANDBOX? Allow this whole line to run outside it?" if leaves else "Allow this?"
    return f"{question}\n{shown}\n\nReply: yes {code}\nor: no {code}"


def permission_buttons(code: str) -> list[Button]:
    return [Button("Allow once", f"yes {code}"), Button("Refuse", f"no {code}")]


def question_text(questions: Sequence[Question], code: str) -> str:
    parts = []
    for question in questions:
        choices = (
            f"{number}. {choice.label}{f' ({choice.description})' if choice.description else ''}"
            for number, choice in enumerate(question.choices, 1)
        )
        parts.append("\n".join(filter(None, (question.text, question.context.strip(), *choices))))
    how = "a number or your own words" if any(each.choices for each in questions) else "your answer"
    how += ", with commas between several" if any(each.multiple for each in questions) else ""
    how += ", a line for each question" if len(questions) > 1 else ""
    return visible("\n\n".join((*parts, f"Reply: answer {code}, then {how}.\nTo skip: no {code}")))


def question_buttons(questions: Sequence[Question], code: str) -> list[Button]:
    if len(questions) != 1 or questions[0].multiple or len(questions[0].choices) > _MAX_BUTTONS:
        return []
    return [
        Button(visible(f"{number}. {choice.label}")[:_MAX_IN_LABEL].strip(), f"answer {code} {number}")
        for number, choice in enumerate(questions[0].choices, 1)
    ]


def answers_in(text: str, questions: Sequence[Question]) -> list[str | list[str]]:
    lines = [line for line in text.splitlines() if line.strip()] if len(questions) > 1 else [text]
    if len(lines) != len(questions):
        return list(lines)  # The hub says what is wrong.
    return [
        [_chosen(part.strip(), question) for part in (line.split(",") if question.multiple else [line])]
        for line, question in zip(lines, questions, strict=True)
    ]


def _chosen(typed: str, question: Question) -> str:
    labels = {choice.label.lower(): choice.label for choice in question.choices}
    numbers = {str(number): choice.label for number, choice in enumerate(question.choices, 1)}
    return numbers.get(typed) or labels.get(typed.lower(), typed)
