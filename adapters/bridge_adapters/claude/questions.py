"""The host's question tool, in the hub's terms and back."""

from collections.abc import Mapping, Sequence

from bridge.model.cards import Choice, Question, Reply
from bridge_adapters.claude.shapes import as_objects, as_text


def read_questions(arguments: Mapping[str, object]) -> list[Question]:
    return [
        Question(
            id=f"q{number}",
            text=as_text(question.get("question")),
            header=as_text(question.get("header")),
            choices=tuple(
                Choice(label=as_text(option.get("label")), description=as_text(option.get("description")))
                for option in as_objects(question.get("options"))
            ),
            multiple=question.get("multiSelect") is True,
        )
        for number, question in enumerate(as_objects(arguments.get("questions")), start=1)
    ]


def answers_by_text(questions: Sequence[Question], reply: Reply) -> dict[str, str]:
    return {
        question.text: ", ".join(reply.answers[question.id]) for question in questions if question.id in reply.answers
    }
