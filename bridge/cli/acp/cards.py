"""Cards as permission requests and forms. The card stays the hub's, so any door can answer it first."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from acp import schema
from acp.interfaces import Client as Editor

from bridge.cli.acp.calls import KINDS_BY_EFFECT, title_of
from bridge.cli.acp.content import diff_content, fenced, literal, markdown, visible
from bridge.cli.client import Json
from bridge.model.modes import Mode

_IN_WORDS: Json = {
    "answer": "deny",
    "message": "I will answer in my next message. Put the question in your reply, and end your turn.",
}
_SENT_BACK = "I will say what to change in my next message. End your turn."


@dataclass(frozen=True, slots=True)
class _Option:
    id: str
    name: str
    kind: Literal["allow_once", "allow_always", "reject_once"]
    answer: Json


def call_of(card: Json, id: str, cwd: str, asker: str) -> schema.ToolCallUpdate:
    """Shows the card whole: what is approved is what was seen."""
    if plan := card["plan"]:
        content = [markdown(_text_of(plan))]
        return schema.ToolCallUpdate(
            tool_call_id=id, title=f"{asker}Approve the plan?", kind="switch_mode", content=content
        )
    if not (permission := card["permission"]):
        return _question_call(card["questions"][0], id, asker)
    title, sentences = title_of(permission["tool"], permission["title"]), [permission["reason"]]
    locations = [schema.ToolCallLocation(path=path) for path in permission["paths"]]
    if permission["route"]:
        content = [markdown(fenced(visible(permission["route"]["task"])))]
    elif permission["command"] is not None:
        content = [markdown(fenced(visible(permission["command"]), "sh"))]
        locations = []
        sentences = [f"In {permission['cwd']}", permission["run_summary"], *sentences]
    elif permission["diff"]:
        content, locations = diff_content(permission["diff"], cwd, permission["paths"])
    else:
        content = [markdown(fenced(visible(json.dumps(permission["input"], indent=2, ensure_ascii=False)), "json"))]
    sentences += [f"Always would save: {rule}" for rule in permission["always"]]
    content.append(markdown("\n\n".join(map(literal, filter(None, sentences)))))
    kind = "execute" if permission["command"] is not None else KINDS_BY_EFFECT.get(permission["effect"], "other")
    return schema.ToolCallUpdate(
        tool_call_id=id,
        title=f"{asker}{'LEAVES THE SANDBOX: ' if _leaves(permission) else ''}{title}",
        # Some clients approve every read by themselves, and a read that has a card is one that needs a person.
        kind="other" if kind == "read" else kind,
        content=content,
        locations=locations,
        raw_input=permission["input"],
    )


def _question_call(question: Json, id: str, asker: str) -> schema.ToolCallUpdate:
    described = (f"- {each['label']}: {each['description']}" for each in question["choices"] if each["description"])
    text = "\n\n".join(filter(None, [question["text"], question["context"], "\n".join(described)]))
    return schema.ToolCallUpdate(
        tool_call_id=id, title=asker + question["text"], kind="other", content=[markdown(text)]
    )


def _text_of(plan: Json) -> str:
    return str(plan["text"] if plan["edited"] is None else plan["edited"])


def _leaves(permission: Json) -> bool:
    return bool(permission["run"] and permission["run"]["sandbox"] == "open")


def _permission_options(permission: Json) -> list[_Option]:
    allow: Json = {"answer": "allow"}
    options = [_Option("allow", "Allow, outside the sandbox" if _leaves(permission) else "Allow", "allow_once", allow)]
    if permission["always"]:
        always = allow | {"always": True}
        options += [
            _Option("session", "Allow for this session", "allow_always", always | {"only_this_session": True}),
            _Option("always", "Always allow in this project", "allow_always", always),
        ]
    if permission["folders"]:
        name = visible(f"Allow, and add {', '.join(permission['folders'])}")
        options.append(_Option("folders", name, "allow_always", allow | {"add_folders": True}))
    return [*options, _Option("deny", "Deny", "reject_once", {"answer": "deny"})]


def _plan_options(plan: Json) -> list[_Option]:
    """Some editors have one key for each kind of option, so no two modes share a kind."""
    mode = Mode(plan["mode"] or plan["return_mode"])
    approval: Json = {"answer": "allow", "plan": _text_of(plan)}  # It may be being edited elsewhere at this moment.
    options = [_Option("allow", f"Approve, in {mode} mode", "allow_once", approval | {"mode": mode})]
    if mode.rank < Mode.WORKSPACE.rank:
        freer = approval | {"mode": Mode.WORKSPACE}
        options.append(_Option("workspace", "Approve, in workspace mode", "allow_always", freer))
    return [*options, _Option("deny", "Keep planning", "reject_once", {"answer": "deny", "message": _SENT_BACK})]


@dataclass(frozen=True, slots=True)
class EditorDialog:
    editor: Editor
    thread: str
    card: Json
    call: schema.ToolCallUpdate
    has_forms: bool

    async def answer(self) -> Json | None:
        """What to post, or None if the editor gave no choice of the person's."""
        if permission := self.card["permission"]:
            return await self._choose(self.call, _permission_options(permission))
        if plan := self.card["plan"]:
            return await self._choose(self.call, _plan_options(plan))
        return await (self._fill_in() if self.has_forms else self._pick())

    async def _choose(self, call: schema.ToolCallUpdate, options: list[_Option]) -> Json | None:
        offered = [schema.PermissionOption(option_id=each.id, name=each.name, kind=each.kind) for each in options]
        reply = await self.editor.request_permission(session_id=self.thread, tool_call=call, options=offered)
        chosen = reply.outcome.option_id if isinstance(reply.outcome, schema.AllowedOutcome) else None
        return next((each.answer for each in options if each.id == chosen), None)

    async def _pick(self) -> Json | None:
        answers = []
        for index, question in enumerate(self.card["questions"]):
            options = [
                _Option(f"choice-{number}", each["label"], "allow_once", {"label": each["label"]})
                for number, each in enumerate(question["choices"], 1)
            ]
            options.append(_Option("deny", "Answer in my next message", "reject_once", _IN_WORDS))
            call = _question_call(question, self.call.tool_call_id, "") if index else self.call
            if (picked := await self._choose(call, options)) is None or picked is _IN_WORDS:
                return picked
            answers.append([picked["label"]])
        return {"answer": "allow", "answers": answers}

    async def _fill_in(self) -> Json | None:
        questions = self.card["questions"]
        fields = {name: field for index, each in enumerate(questions) for name, field in _fields(index, each).items()}
        required = [f"q{n}" for n, each in enumerate(questions) if f"q{n}_other" not in fields and not each["default"]]
        form = schema.ElicitationFormSessionMode(
            session_id=self.thread,
            tool_call_id=self.call.tool_call_id,
            requested_schema=schema.ElicitationSchema(type="object", properties=fields, required=required),
        )
        reply = await self.editor.create_elicitation(message="\n".join(each["text"] for each in questions), mode=form)
        if not isinstance(reply, schema.AcceptElicitationResponse):
            return {"answer": "deny"} if isinstance(reply, schema.DeclineElicitationResponse) else None
        given, answers = reply.content or {}, []
        for index, question in enumerate(questions):
            chosen, typed = given.get(f"q{index}", []), str(given.get(f"q{index}_other", "")).strip()
            values = chosen if isinstance(chosen, list) else [str(chosen)]
            answers.append([*(values if question["multiple"] else []), typed] if typed else values)
        return {"answer": "allow", "answers": answers}


def _fields(index: int, question: Json) -> dict[str, Any]:
    about = {"title": question["text"], "description": question["context"] or None}
    choices = [
        schema.EnumOption(const=each["label"], title=each["label"], description=each["description"] or None)
        for each in question["choices"]
    ]
    fields: dict[str, Any] = {}
    if choices and question["multiple"]:
        items = schema.TitledMultiSelectItems(any_of=choices)
        fields[f"q{index}"] = schema.ElicitationMultiSelectPropertySchema(items=items, **about)
    else:
        fields[f"q{index}"] = schema.ElicitationStringPropertySchema(type="string", one_of=choices or None, **about)
    if choices and question["free_text"]:
        fields[f"q{index}_other"] = schema.ElicitationStringPropertySchema(type="string", title="Or in your own words")
    return fields
