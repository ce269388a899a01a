"""What a session changed, and committing it."""

from collections.abc import Callable, Mapping

from bridge.model.changes import Changes, Commit, NewCommit


def head_of(cwd: str, env: Mapping[str, str]) -> str | None:
    raise NotImplementedError


def changes(cwd: str, base: str | None, env: Mapping[str, str], is_secret: Callable[[str], bool]) -> Changes:
    raise NotImplementedError


def commit(cwd: str, request: NewCommit, env: Mapping[str, str]) -> Commit:
    raise NotImplementedError
