"""A session's settings and figures, as an editor's pickers and meters."""

from collections.abc import Iterable

from acp import schema

from bridge.cli.acp.updates import Update
from bridge.cli.client import Json
from bridge.model.errors import InvalidInput
from bridge.model.modes import Mode

_DEFAULT = "default"
ConfigOption = schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean


def modes_of(session: Json) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=mode, name=mode.capitalize(), description=mode.summary) for mode in Mode]
    return schema.SessionModeState(current_mode_id=session["mode"], available_modes=modes)


def options_of(session: Json, models: list[Json]) -> list[ConfigOption]:
    model = next((each for each in models if each["id"] == session["model"]), None)
    efforts = (model or next((each for each in models if each["default"]), {})).get("efforts", ())
    modes = ((mode.value, mode.capitalize(), mode.summary) for mode in Mode)
    caveat = "It may train on what it is sent."
    named = ((each["id"], each["name"], caveat if each["needs_pick"] else None) for each in models)
    default = (_DEFAULT, "Default", "The host's own choice.")
    options = [_select("mode", "mode", session, modes), _select("model", "model", session, [default, *named])]
    if efforts or session["effort"]:
        levels = ((each, each.capitalize(), None) for each in efforts)
        options.append(_select("effort", "thought_level", session, [default, *levels]))
    return options


def _select(id: str, category: str, session: Json, choices: Iterable[tuple[str, str, str | None]]) -> ConfigOption:
    current, listed = session[id] or _DEFAULT, {value: (name, about) for value, name, about in choices}
    listed.setdefault(current, (current, None))
    options = [
        schema.SessionConfigSelectOption(value=value, name=name, description=about)
        for value, (name, about) in listed.items()
    ]
    return schema.SessionConfigOptionSelect(
        id=id, name=id.capitalize(), category=category, current_value=current, options=options
    )


def change_of(option: str, value: str | bool) -> Json:
    if option not in ("mode", "model", "effort"):
        raise InvalidInput(f"There is no option {option}. There are mode, model and effort.")
    return {option: "" if value == _DEFAULT and option != "mode" else value}


def state_updates(session: Json, models: list[Json]) -> list[Update]:
    updates: list[Update] = [
        schema.CurrentModeUpdate(current_mode_id=session["mode"]),
        schema.ConfigOptionUpdate(config_options=options_of(session, models)),
    ]
    if session["title"]:
        updates.append(schema.SessionInfoUpdate(title=session["title"]))
    if (usage := session["usage"])["context_tokens"] is not None and usage["context_window"]:
        cost = None if usage["cost"] is None else schema.Cost(amount=usage["cost"], currency="USD")
        updates.append(schema.UsageUpdate(used=usage["context_tokens"], size=usage["context_window"], cost=cost))
    return updates


def commands_update(commands: list[Json]) -> Update:
    """`/new` is left out, since a thread stays with its conversation."""
    return schema.AvailableCommandsUpdate(
        available_commands=[
            schema.AvailableCommand(name=each["name"], description=each["description"], input=_hint(each))
            for each in commands
            if each["name"] != "new"
        ]
    )


def _hint(command: Json) -> schema.AvailableCommandInput | None:
    hint = command["argument_hint"]
    return schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint)) if hint else None
