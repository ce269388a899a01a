"""Which commands there are, and what to say about a name that is none of them."""

import asyncio
import difflib
import itertools
from collections.abc import Sequence

from bridge.hub.context import Context
from bridge.hub.library.catalogue import Library, library_in, library_of
from bridge.hub.library.entries import one_line
from bridge.hub.machine.places import existing_folder
from bridge.hub.mcp_servers.client import ServerFailed
from bridge.hub.mcp_servers.prompts import Found, PromptSource, ServerPrompt
from bridge.hub.prompts.syntax import is_path
from bridge.hub.prompts.templates import words_of
from bridge.hub.session.server_prompts import find_prompt, known_prompts
from bridge.hub.settings.registry import host_named
from bridge.model.errors import UnknownCommand
from bridge.model.library import Entry
from bridge.model.sessions import Session
from bridge.model.slash import BUILTIN_NAMES, BUILTINS, CommandQuery, SlashCommand, SlashCommands

_RESERVED = tuple(BUILTIN_NAMES)
_KNOWN_AS = {
    **dict.fromkeys(("clear", "reset"), "new"),
    **dict.fromkeys(("status", "cost", "usage"), "context"),
    **dict.fromkeys(("permissions", "approvals"), "mode"),
    **dict.fromkeys(("thinking", "variants", "reasoning"), "effort"),
    **dict.fromkeys(("skills", "commands"), "help"),
    "summarize": "compact",
    "rewind": "undo",
    "branch": "fork",
}
"""What the hosts' own terminals call the same things."""
_MAX_IN_A_LINE = 100
_COMPLETION_WAIT, _HELP_WAIT = 0.05, 5
"""In seconds, for MCP servers that have not yet listed their prompts."""


async def library_for(context: Context, session: Session) -> Library:
    return await asyncio.to_thread(library_of, context, session, _RESERVED)


async def commands_of(context: Context, session: Session) -> SlashCommands:
    library, prompts = await library_for(context, session), await known_prompts(context, session, _COMPLETION_WAIT)
    return SlashCommands(commands=_commands(library, prompts))


async def commands_in(context: Context, query: CommandQuery) -> SlashCommands:
    folder = existing_folder(query.cwd, "cwd", context.env)
    host = host_named(query.host, context.hosts).name if query.host else None
    return SlashCommands(commands=_commands(await asyncio.to_thread(library_in, context, folder, host, _RESERVED)))


async def check_known(context: Context, session: Session, name: str, arguments: str) -> None:
    """Passes a command of the library, a server's prompt, and a path, such as `/tmp` or the project's `/src`."""
    library = await library_for(context, session)
    if entry := library.find(name):
        if not entry.for_user:
            raise UnknownCommand(f"/{name} is a skill that only the model can use. Ask for it in a sentence.")
    elif left_out := next((each for each in library.left_out if each.found.name.casefold() == name.casefold()), None):
        raise UnknownCommand(f"/{name} cannot be run, because of {left_out.found.path}. {left_out.cause}")
    elif found := await _prompt(context, session, name):
        found[1].values(words_of(arguments))
    elif not is_path(name, session.cwd):
        advice = "/help lists the commands. To send this as text, put a word before it."
        prompts = await known_prompts(context, session, None)
        raise UnknownCommand(f"{_unknown(name, _commands(library, prompts))} {advice}")


async def _prompt(context: Context, session: Session, name: str) -> Found | None:
    try:
        return await find_prompt(context, session, name)
    except ServerFailed as why:
        raise UnknownCommand(f"/{name} cannot be run, because of its MCP server. {why}") from None


async def help_text(context: Context, session: Session, name: str) -> str:
    library = await library_for(context, session)
    if not name:
        commands = _commands(library, await known_prompts(context, session, _HELP_WAIT))
        return "\n".join(_line(each, _MAX_IN_A_LINE) for each in commands)
    if builtin := next((each for each in BUILTINS if each.name == name.lower()), None):
        return _line(builtin)
    if (entry := library.find(name)) and entry.for_user:
        return f"{_line(_listed(entry))}\nFrom {entry.path}"
    if found := await _prompt(context, session, name):
        return _line(_listed_prompt(*found))
    raise UnknownCommand(_unknown(name, _commands(library)))


def _unknown(name: str, commands: Sequence[SlashCommand]) -> str:
    names, typed = {each.name.casefold(): each.name for each in commands}, name.casefold()
    longer = [each for each in names if each.startswith(typed) or each.endswith(f":{typed}")]
    near = [_KNOWN_AS[typed]] if typed in _KNOWN_AS else [*longer, *difflib.get_close_matches(typed, names, cutoff=0.7)]
    guesses = " or ".join(f"/{names[each]}" for each in list(dict.fromkeys(near))[:3])
    return f"There is no command /{name}." + (f" Did you mean {guesses}?" if guesses else "")


def _commands(library: Library, prompts: Sequence[Found] = ()) -> list[SlashCommand]:
    bundled = (each for each in library.bundled if library.find(each.name) is each)
    own = [_listed(each) for each in (*library.entries, *bundled) if each.for_user]
    own += (each for each in itertools.starmap(_listed_prompt, prompts) if not library.find(each.name))
    return [*BUILTINS, *sorted(own, key=lambda each: each.name.casefold())]


def _listed_prompt(source: PromptSource, prompt: ServerPrompt) -> SlashCommand:
    return SlashCommand(
        name=source.command(prompt),
        description=one_line(prompt.description or ""),
        argument_hint=one_line(prompt.hint),
        kind="command",
        source=source.host,
        scope="mcp",
    )


def _listed(entry: Entry) -> SlashCommand:
    return SlashCommand(
        name=entry.name,
        description=entry.description,
        argument_hint=entry.argument_hint,
        kind="skill" if entry.kind == "skill" else "command",
        source=entry.host,
        scope=entry.scope,
    )


def _line(command: SlashCommand, most: int | None = None) -> str:
    usage, words = f"/{command.name} {command.argument_hint}".rstrip(), command.description
    words = f"{words[:most].rstrip()}…" if most and len(words) > most else words
    return f"{usage}: {words}" + (f" ({command.scope}, {command.source})" if command.scope else "")
