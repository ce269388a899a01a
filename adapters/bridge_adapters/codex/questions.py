"""Codex's questions and MCP servers' forms as the hub's questions, and the answers on the way back."""

from collections.abc import Sequence

from bridge.model.cards import Choice, Question, Reply
from bridge_adapters.codex.shapes import Json, obj, objects, text, texts


def tool_questions(params: Json) -> list[Question]:
    """Reads both tools: one gives options as objects, the one that does not block as strings."""
    return [
        Question(
            id=text(asked.get("id")) or str(number),
            text=text(asked.get("question")) or text(asked.get("title")),
            header=text(asked.get("header")),
            choices=(
                *(Choice(label=label) for label in texts(asked.get("options"))),
                *(
                    Choice(label=text(option.get("label")), description=text(option.get("description")))
                    for option in objects(asked.get("options"))
                ),
            ),
        )
        for number, asked in enumerate(objects(params.get("questions")), 1)
    ]


def tool_answers(questions: Sequence[Question], reply: Reply) -> Json:
    """Where there is no answer, the reason goes in its place: Codex has no other field for it."""
    return {"answers": {each.id: {"answers": list(reply.answers.get(each.id) or [reply.text])} for each in questions}}


def form_questions(params: Json) -> list[Question]:
    message, server = text(params.get("message")), text(params.get("serverName"))
    questions = [
        Question(
            id=name,
            text=f"{message} ({text(field.get('description')) or text(field.get('title')) or name})",
            header=server,
            choices=tuple(Choice(label=label) for label in _options(field)),
            multiple=field.get("type") == "array",
            free_text=not _options(field),
        )
        for name, field in _fields(params).items()
    ]
    confirmation = " ".join(filter(None, [message, text(params.get("url"))]))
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
    return {name: obj(field) for name, field in obj(obj(params.get("requestedSchema")).get("properties")).items()}


def _options(field: Json) -> list[str]:
    if field.get("type") == "boolean":
        return ["Yes", "No"]
    field = obj(field.get("items")) or field
    titled = objects(field.get("oneOf")) + objects(field.get("anyOf"))
    return texts(field.get("enum")) + texts([option.get("const") for option in titled])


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
