"""Checking an answer against the card that it is for."""

from collections.abc import Sequence

from bridge.model.cards import Card, Plan, PlanChange, Question, is_blank
from bridge.model.errors import InvalidInput
from bridge.model.events import CardChanged, CardClosed
from bridge.model.origins import Origin
from bridge.model.requests import Answer, Answers

_KIND_BY_FIELD = {
    "answers": "question",
    "mode": "plan",
    "plan": "plan",
    "add_folders": "permission",
    "always": "permission",
}


def closing_of(card: Card, answer: Answer, origin: Origin) -> CardClosed:
    for field, kind in _KIND_BY_FIELD.items():
        if getattr(answer, field) and card.kind != kind:
            raise InvalidInput(f"`{field}` is for a {kind} card, and this is a {card.kind} card.")
    if answer.always and answer.answer != "allow":
        raise InvalidInput("`always` goes with the answer `allow`.")
    if answer.always and card.permission and not card.permission.always:
        raise InvalidInput("No rule is narrow enough to save for this call. Allow it once, without `always`.")
    if answer.only_this_session and not answer.always:
        raise InvalidInput("`only_this_session` goes with `always`.")
    if answer.route and not (card.permission and card.permission.route):
        raise InvalidInput("`route` is for the card of a dispatch.")
    plan = card.plan and _edited(card.plan, answer.plan)
    if plan and answer.answer == "allow" and is_blank(plan.current_text):
        raise InvalidInput("The plan is blank, so there is nothing to approve. Write one, or send it back.")
    answering = card.kind == "question" and answer.answer == "allow"
    return CardClosed(
        card=card.id,
        call=card.call,
        outcome=answer.answer,
        by="user",
        origin=origin,
        message=answer.message or None,
        answers=_by_question(card.questions, answer.answers) if answering else None,
        plan=edit_of(plan),
    )


def edit_of(plan: Plan | None) -> str | None:
    """The person's version, if there is one worth keeping."""
    return plan.edited if plan and plan.edited and not is_blank(plan.edited) else None


def with_plan_change(card: Card, change: PlanChange) -> Card:
    if card.plan is None:
        raise InvalidInput(f"Only a plan can be edited, and this is a {card.kind} card.")
    plan = _edited(card.plan, change.plan)
    return card.model_copy(update={"plan": plan.model_copy(update={"mode": change.mode or plan.mode})})


def _edited(plan: Plan, text: str | None) -> Plan:
    return plan if text is None else plan.model_copy(update={"edited": None if text == plan.text else text})


def change_to(card: Card) -> CardChanged:
    return CardChanged(card=card.id, call=card.call, details=card.model_copy(update={"revision": card.revision + 1}))


def defaults_of(card: Card) -> dict[str, tuple[str, ...]] | None:
    """The answers that stand when nobody gives any, if every question has one."""
    if card.questions and all(question.default for question in card.questions):
        return {question.id: question.default for question in card.questions}
    return None


def _by_question(questions: Sequence[Question], answers: Answers | None) -> dict[str, tuple[str, ...]]:
    if not answers:
        raise InvalidInput("`answers` is needed to allow a question.")
    given: dict[str, str | list[str]]
    if isinstance(answers, dict):
        given = {_question_named(name, questions).id: value for name, value in answers.items()}
    elif isinstance(answers, str):
        given = {questions[0].id: answers}
    elif len(answers) == len(questions):
        given = {question.id: value for question, value in zip(questions, answers, strict=True)}
    elif len(questions) == 1 and all(isinstance(value, str) for value in answers):
        given = {questions[0].id: [str(value) for value in answers]}
    else:
        raise InvalidInput(f"`answers` has {len(answers)} entries, for {len(questions)} questions.")
    return {question.id: _checked(question, given.get(question.id, [])) for question in questions}


def _question_named(name: str, questions: Sequence[Question]) -> Question:
    for field in ("id", "text", "header"):
        for question in questions:
            if getattr(question, field) == name:
                return question
    raise InvalidInput(f"`answers` names {name!r}; the questions' ids are {', '.join(q.id for q in questions)}.")


def _checked(question: Question, given: str | list[str]) -> tuple[str, ...]:
    values = tuple(value for value in ([given] if isinstance(given, str) else given) if value.strip())
    values = values or question.default
    labels = [choice.label for choice in question.choices]
    if not values:
        raise InvalidInput(f"`answers` has nothing for {question.text!r}.")
    if len(values) > 1 and not question.multiple:
        raise InvalidInput(f"`answers` has several for {question.text!r}, which takes one.")
    if not question.free_text and not set(values) <= set(labels):
        raise InvalidInput(f"`answers` for {question.text!r} must be among: {', '.join(labels)}.")
    return values
