"""Codex's questions and MCP servers' forms as the hub's questions, and the answers on the way back."""

from collections.abc import Sequence

from bridge.model.cards import Choice, Question, Reply
from bridge_adapters.codex import schemas
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts


def tool_questions(questions: Sequence[schemas.ToolQuestion]) -> list[Question]:
    return [
        Question(
            id=asked.id or str(number),
            text=asked.question,
            header=asked.header,
            choices=tuple(map(_choice, asked.options or ())),
        )
        for number, asked in enumerate(questions, 1)
    ]


def _choice(option: schemas.CodexQuestionOption | str) -> Choice:
    return (
        Choice(label=option) if isinstance(option, str) else Choice(label=option.label, description=option.description)
    )


def tool_answers(questions: Sequence[Question], reply: Reply) -> Json:
    """Where there is no answer, the reason goes in its place: Codex has no other field for it."""
    return {"answers": {each.id: {"answers": list(reply.answers.get(each.id) or [reply.text])} for each in questions}}


def form_questions(params: Json) -> list[Question]:
    message, server = as_text(params.get("message")), as_text(params.get("serverName"))
    questions = [
        Question(
            id=name,
            text=f"{message} ({as_text(field.get('description')) or as_text(field.get('title')) or name})",
            header=server,
            choices=tuple(Choice(label=label) for label in _options(field)),
            multiple=field.get("type") == "array",
            free_text=not _options(field),
        )
        for name, field in _fields(params).items()
    ]
    confirmation = " ".join(filter(None, [message, as_text(params.get("url"))]))
    choices = (Choice(label="Yes"), Choice(label="No"))
    return questions or [Question(id="confirm", text=confirmation, header=server, choices=choices, free_text=False)]


def form_answers(params: Json, reply: Reply) -> Json:
    fields = _fields(params)
    if not reply.accepted or (not fields and tuple(reply.answers.get("confirm", ())) != ("Yes",)):
        return {"action": "decline"}
    try:
        content = {
            name: _value(field, reply.answers[name]) for name, field in fields.items() if reply.answers.get(name)
        }
    except ValueError:
        return {"action": "decline"}
    return {"action": "accept", "content": content}


def _fields(params: Json) -> dict[str, Json]:
    return {
        name: as_object(field)
        for name, field in as_object(as_object(params.get("requestedSchema")).get("properties")).items()
    }


def _options(field: Json) -> list[str]:
    if field.get("type") == "boolean":
        return ["Yes", "No"]
    field = as_object(field.get("items")) or field
    titled = as_objects(field.get("oneOf")) + as_objects(field.get("anyOf"))
    return as_texts(field.get("enum")) + as_texts([option.get("const") for option in titled])


def _value(field: Json, answers: Sequence[str]) -> object:
    match field.get("type"):
        case "array":
            return list(answers)
        case "boolean":
            return answers[0] == "Yes"
        case "integer":
            return int(answers[0])
        case "number":
            return float(answers[0])
    return answers[0]
