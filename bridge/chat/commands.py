"""The commands of a chat. None of them gives a session more than it had."""

import math
import re
from pathlib import Path

from bridge.chat.conversations import Conversations
from bridge.chat.inbox import Letter
from bridge.chat.levels import Levels
from bridge.chat.port import SessionsPort
from bridge.chat.projects import Projects
from bridge.chat.summaries import Summaries
from bridge.chat.timing import Timing
from bridge.model.causes import USER_ENDS_TURN
from bridge.model.sessions import Session

# A path such as /src/app.py is no command.
_COMMAND = re.compile(r"\s*/([a-z][a-z_-]*)(?:@\w+)?(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)
_MAX_LISTED = 20
_NOT_FROM_HERE = "Modes, levels and plans are decided at your computer, in the panel or with `bridge chat`."
_PLAN = (
    "Make a plan for that, change nothing, and hand the plan in with the plan_exit tool. "
    "Whoever carries it out sees only the plan, so put in all that they need."
)
_HELP = """Write to ask about the project. Images work too.

- /new starts a new conversation
- /project lists the projects, and /project NAME picks one
- /host lists the hosts, and /host NAME picks one
- /status shows what is running
- /away tells what happened while you were away
- /stop stops this chat's work
- /plan TASK asks for a plan, to approve in the panel
- /help shows this"""


def describe(session: Session) -> str:
    title = " ".join((session.title or "untitled").replace("`", "'").split())[:80]
    return f"`{title}` ({session.host}, {session.id[:6]})"


class ChatCommands:
    def __init__(
        self,
        hub: SessionsPort,
        talks: Conversations,
        projects: Projects,
        levels: Levels,
        summaries: Summaries,
        timing: Timing,
    ) -> None:
        self._hub = hub
        self._talks = talks
        self._projects = projects
        self._levels = levels
        self._summaries = summaries
        self._timing = timing

    async def obey(self, letter: Letter, image: bytes | None) -> str | None:
        """Carries out a command, or passes the letter to the agent. Gives what there is to say right away."""
        command = None if letter.forwarded else _COMMAND.fullmatch(letter.text)
        if command is None:
            await self._talks.tell_agent(letter, image)
            return None
        name, rest, owner = command[1].lower(), (command[2] or "").strip(), letter.owner
        match name:
            case "help" | "start" | "pair":
                return f"{_HELP}\n\n{self._level()}"
            case "new":
                self._talks.start_afresh(owner)
                if not (rest or image):
                    return self._fresh(owner)
                await self._talks.tell_agent(letter.model_copy(update={"text": rest}), image)
            case "plan":
                if not (rest or image or letter.quoted or self._talks.current(owner)):
                    return "Say what to plan, as in: /plan add a login page"
                text = f"{rest or 'What we have been discussing.'}\n\n{_PLAN}"
                await self._talks.tell_agent(letter.model_copy(update={"text": text}), image, planning=True)
            case "project":
                return self._project(owner, rest)
            case "host":
                return self._host(owner, rest.lower())
            case "status":
                return self._status(owner)
            case "away":
                return await self._summaries.on_request()
            case "stop":
                # A turn that was cut answers for itself.
                cut = await self._talks.stop_sessions(self._talks.tops(owner), USER_ENDS_TURN)
                return None if cut else "Nothing of this chat's is running now."
            case "mode" | "build" | "level" | "approve" | "allow" | "resume":
                return _NOT_FROM_HERE
            case _:
                return f"There is no command /{name[:40]}. /help lists them. To tell the agent, leave out the slash."
        return None

    def _fresh(self, owner: str) -> str:
        host, cwd = self._talks.place(owner)
        where = f"in `{cwd}`" if cwd else "once you pick a /project"
        return f"Your next message starts a new conversation {where}, on {host or 'no host yet'}."

    def _project(self, owner: str, typed: str) -> str:
        found = self._projects.matching(typed) if typed else []
        if len(found) == 1:
            self._talks.start_afresh(owner, cwd=found[0])
            return self._fresh(owner)
        if not (folders := self._projects.folders()):
            return "There is no project yet. Name one on the panel's chat page, or as `cwd` under `[chat]`."
        session = self._talks.current(owner)
        here = session.cwd if session else self._talks.place(owner)[1]
        lines = [f"{number}. `{each}`{' (now)' if each == here else ''}" for number, each in enumerate(folders, 1)]
        problem = "Several have that name. " if found else "That is not one of your projects. " if typed else ""
        return "\n".join([f"{problem}Pick one with /project and its number or name:\n", *lines])

    def _host(self, owner: str, typed: str) -> str:
        hosts = self._projects.hosts()
        if typed in hosts:
            self._talks.start_afresh(owner, host=typed)
            return self._fresh(owner)
        session = self._talks.current(owner)
        now = session.host if session else self._talks.place(owner)[0]
        problem = "No such host is installed. " if typed else ""
        return f"{problem}Now: {now or 'none'}. Pick one with /host and its name: {', '.join(hosts) or 'none'}."

    def _level(self) -> str:
        until = self._levels.until
        left = f" for {math.ceil((until - self._timing.clock()) / 60)} more minutes" if until else ""
        return f"This chat is at {self._levels.level}{left}."

    def _status(self, owner: str) -> str:
        session = self._talks.current(owner)
        parts = [self._level(), self._own(session) if session else self._fresh(owner)]
        sessions = [each for each in self._hub.sessions() if not each.archived]
        busy = [each for each in sessions if each.is_busy or each.pause or each.waiting_plan]
        if others := [each for each in busy if session is None or each.id != session.id]:
            lines = [f"- {describe(each)}: {_doing(each)}" for each in others[-_MAX_LISTED:]]
            more = [f"- and {len(others) - _MAX_LISTED} more"] if len(others) > _MAX_LISTED else []
            parts.append("\n".join(["Other sessions:\n", *lines, *more]))
        return "\n\n".join(parts)

    def _own(self, session: Session) -> str:
        queued = f" Queued messages: {len(session.queue)}." if session.queue else ""
        planning = " It plans until you send /new." if session.mode == "plan" else ""
        where = f"in `{Path(session.cwd).name}`, {session.mode} mode"
        return f"{describe(session)} {where}: {_doing(session)}.{queued}{planning}"


def _doing(session: Session) -> str:
    done = sum(todo.status == "completed" for todo in session.todos)
    facts = (
        "needs you" if session.status == "waiting" else session.status,
        session.todos and f"{done} of {len(session.todos)} steps done",
        session.awaited and f"workers at work: {len(session.awaited)}",
        session.waiting_plan and "its plan waits in the panel",
    )
    return ", ".join(str(each) for each in facts if each)
