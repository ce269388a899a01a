"""A project's `.bridge/project.toml`. Everything here blocks.

It is read in the person's own checkout and never in a worktree, so no worker can change what the hub runs. A stranger's
pull request gets that of its target, since the person may have that very pull request checked out.
"""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, ValidationError

from bridge.hub.context import Context
from bridge.hub.git.layout import repository_root
from bridge.hub.settings.config import read_toml
from bridge.hub.settings.home import home_of
from bridge.model.errors import InvalidInput
from bridge.model.records import Request
from bridge.model.sessions import Session
from bridge.model.validation import explain, must_be
from bridge.model.worktrees import Worktree

PROJECT_FILE = ".bridge/project.toml"
_MAX_BYTES = 100_000
_is_argument = re.compile(r"-.*|test|run|ci|install|check|build|sync|lint|exec").fullmatch


def _as_one_command(value: Any) -> Any:
    """Each of a list's commands runs only if those before it passed, whatever operators it has itself."""
    given = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in given):
        raise ValueError('Give a command in quotes, such as "npm test", or a list of them')
    steps = [each.strip() for each in given if each.strip()]
    if any(map(_is_argument, steps[1:])):
        raise ValueError('Each entry of a list is a whole command. Write "npm test", not ["npm", "test"]')
    parts = steps if len(steps) == 1 else [f"(\n{each}\n)" for each in steps]
    # A script's status is otherwise that of its last line alone, and `&&` would turn `set -e` off.
    return "\n".join(["set -e", *parts]) if any("\n" in each for each in steps) else " && ".join(parts)


def _as_variables(value: Any) -> Any:
    given = value if isinstance(value, list) else [value]
    if any(str(each).isdigit() for each in given):
        raise ValueError(
            'Give the names of variables, such as ["PORT"], and bridge picks their numbers. '
            "To let commands reach a port, such as a database's, use `bridge ports`"
        )
    return given


def _runnable(command: str) -> str:
    if "\0" in command:
        raise ValueError("A command cannot hold a NUL character")
    return command.strip()


_Command = Annotated[str, BeforeValidator(_as_one_command), AfterValidator(_runnable)]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$"), must_be("a variable's name, such as PORT")]


class ProjectSettings(Request):
    setup: _Command = ""
    check: _Command = ""
    minutes: float = Field(default=15, strict=True, gt=0, le=24 * 60)
    """For one run of either."""
    retries: StrictInt = Field(default=2, ge=0, le=10)
    """How often a failed check goes back to a worker within one of its runs."""
    ports: Annotated[tuple[_Variable, ...], BeforeValidator(_as_variables)] = Field(default=("PORT",), max_length=20)
    """The variables that each get a port of the worktree's own."""


@dataclass(frozen=True, slots=True)
class ProjectConfig:
    settings: ProjectSettings
    """The defaults, if there is no file."""
    folder: str
    """The session's counterpart of the folder that holds `.bridge`. The commands run there."""
    trusted: bool


def project_config(context: Context, session: Session) -> ProjectConfig:
    """The nearest file, from the session's folder up to the top of its repository. Raises `InvalidInput`."""
    from bridge.hub.control.trust import has_trusted_files

    project, cwd = Path(session.project), Path(session.cwd)
    root = repository_root(project)
    top = root if root and not home_of(context.env).is_relative_to(root) else project
    folders = (each for each in (project, *project.parents) if each.is_relative_to(top))
    for folder, own in zip(
        () if session.worker and session.worker.isolated else folders, (cwd, *cwd.parents), strict=False
    ):
        if session.worktree and session.worktree.trusted_commit:
            settings = _committed(context, session.worktree, (folder / PROJECT_FILE).relative_to(top))
        else:
            settings = _read(folder / PROJECT_FILE) if (folder / PROJECT_FILE).exists() else None
        if settings:
            return ProjectConfig(settings, str(own), has_trusted_files(context, session))
    return ProjectConfig(ProjectSettings(), session.cwd, trusted=False)


def _committed(context: Context, worktree: Worktree, path: Path) -> ProjectSettings | None:
    from bridge.hub.git.separate import lasting_repository

    repository = lasting_repository(worktree, context.env)
    text = repository.git.ask("cat-file", "blob", f"{worktree.trusted_commit}:{path}") if repository else None
    if text is None:
        return None
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(os.fsencode(text))
        copy.flush()
        try:
            return _read(Path(copy.name))
        except InvalidInput as error:
            raise InvalidInput(str(error).replace(copy.name, f"{path} of the pull request's target")) from error


def _read(file: Path) -> ProjectSettings:
    # A repository can make it a link to a device, or to a file that has no end.
    if not file.is_file() or file.stat().st_size > _MAX_BYTES:
        raise InvalidInput(f"{file} must be a file of at most {_MAX_BYTES:,} bytes.")
    try:
        return ProjectSettings.model_validate(read_toml(file))
    except ValidationError as error:
        raise InvalidInput(f"{file}: {explain(error, ProjectSettings.model_fields, 'setting')}") from error
