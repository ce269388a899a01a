"""The host's question tool, in the hub's terms and back."""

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
            choices=tuple(Choice(label=option.label, description=option.description) for option in asked.options),
            multiple=is_set(asked.multiple),
        )
        for number, asked in enumerate(QuestionsInput.parse(arguments, "the questions").questions, start=1)
    ]


def answers_by_text(questions: Sequence[Question], reply: Reply) -> dict[str, str]:
    return {
        question.text: ", ".join(reply.answers[question.id]) for question in questions if question.id in reply.answers
    }
