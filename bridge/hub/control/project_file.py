"""A project's `.bridge/project.toml`. Everything here blocks.

It is read in the person's own checkout and never in a worktree, so no worker can change what the hub runs. A stranger's
pull request gets that of its target, since the person may have that very pull request checked out.
"""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, ValidationError

from bridge.hub.context import Context
from bridge.hub.control.trust import has_trusted_files
from bridge.hub.git.layout import repository_root
from bridge.hub.git.work import bare_repository
from bridge.hub.settings.config import read_toml
from bridge.hub.settings.home import home_of
from bridge.model.errors import InvalidInput
from bridge.model.records import Request
from bridge.model.sessions import Session
from bridge.model.validation import explain, must_be
from bridge.model.worktrees import Worktree

PROJECT_FILE = ".bridge/project.toml"
_MAX_BYTES = 100_000


def _as_one_command(value: Any) -> Any:
    """Each of a list's commands runs only if those before it passed, whatever operators it has itself."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        steps = [each.strip() for each in value if each.strip()]
        return steps[0] if len(steps) == 1 else " && ".join(f"(\n{each}\n)" for each in steps)
    return value


def _runnable(command: str) -> str:
    if "\0" in command:
        raise ValueError("A command cannot hold a NUL character")
    return command.strip()


_Command = Annotated[str, BeforeValidator(_as_one_command), AfterValidator(_runnable)]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$"), must_be("a variable's name, such as PORT")]


class ProjectSettings(Request):
    setup: _Command = ""
    check: _Command = ""
    minutes: float = Field(default=15, gt=0, le=24 * 60)
    """For one run of either."""
    retries: StrictInt = Field(default=2, ge=0, le=10)
    """How often a failed check goes back to a worker within one of its runs."""
    ports: tuple[_Variable, ...] = Field(default=("PORT",), max_length=20)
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
    repository = bare_repository(worktree, context.env)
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
