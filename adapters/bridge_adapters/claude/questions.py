"""The host's question tool, in the hub's terms and back."""

import textwrap
from collections.abc import Mapping, Sequence

from bridge.model.cards import Choice, Question, Reply
from bridge_adapters.claude.schemas import QuestionsInput, is_set


def read_questions(arguments: Mapping[str, object]) -> list[Question]:
    """Raises `SchemaError`."""
    return [
        Question(
            id=f"q{number}",
            text=asked.question,
            header=asked.header,
            context="\n\n".join(_preview(option.label, option.preview) for option in asked.options if option.preview),
            choices=tuple(Choice(label=option.label, description=option.description) for option in asked.options),
            multiple=is_set(asked.multiple),
        )
        for number, asked in enumerate(QuestionsInput.parse(arguments, "the questions").questions, start=1)
    ]


def _preview(label: str, preview: str) -> str:
    """The host shows an option's mock-up or code in a fixed-width box, and so must we."""
    shown = preview if preview.lstrip().startswith("```") else textwrap.indent(preview, "    ")
    return f"{label}:\n\n{shown.rstrip()}"


def answers_by_text(questions: Sequence[Question], reply: Reply) -> dict[str, str]:
    return {
        question.text: ", ".join(reply.answers[question.id]) for question in questions if question.id in reply.answers
    }
