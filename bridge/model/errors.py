"""Errors whose message is meant for the person."""

import re
from enum import StrEnum

_MAX_CHARACTERS = 1500
_ENDLESS_WORD = re.compile(r"(\S{60})\S{240,}(\S{20})")


def abridged(message: str, most: int = _MAX_CHARACTERS) -> str:
    """A message may quote its input, which can be of any length. Its end is kept, since that holds the advice."""
    if len(message) > most:
        message = f"{message[: most // 2]}…{message[-(most // 2) :]}"
    return _ENDLESS_WORD.sub(r"\1…\2", message)


class BridgeError(Exception):
    code = "error"
    most_characters = 20_000
    """Enough for a program's output, such as a hook's."""

    def __str__(self) -> str:
        return abridged(super().__str__(), self.most_characters)


class InvalidInput(BridgeError):
    code = "invalid_input"
    most_characters = _MAX_CHARACTERS


class UnknownCommand(InvalidInput):
    code = "unknown_command"


class NotFound(BridgeError):
    code = "not_found"
    most_characters = _MAX_CHARACTERS


class Conflict(BridgeError):
    code = "conflict"


class WouldLoseWork(Conflict):
    code = "would_lose_work"


class MergeConflict(Conflict):
    code = "merge_conflict"


class TooLarge(BridgeError):
    code = "too_large"


class Problem(StrEnum):
    """Why a host could not finish a turn. The hub adds the remedy."""

    MISSING = "host_missing"
    LOGGED_OUT = "logged_out"
    RATE_LIMITED = "rate_limited"
    MODEL_ERROR = "model_error"
    GATE_NOT_LOADED = "gate_not_loaded"
    CANNOT_DRIVE = "cannot_drive"
    CANNOT_RESUME = "cannot_resume"
    UNKNOWN_AGENT = "unknown_agent"
    UNSAFE_PROJECT = "unsafe_project"
    HOST_FAILED = "host_failed"
    HUB_FAILED = "hub_failed"


def problem_of_status(status: int | None) -> Problem:
    """What a model API's HTTP status means."""
    if status in (401, 403):
        return Problem.LOGGED_OUT
    return Problem.RATE_LIMITED if status == 429 else Problem.MODEL_ERROR


class HostError(BridgeError):
    code = "host_error"

    def __init__(self, problem: Problem, detail: str) -> None:
        super().__init__(detail)
        self.problem = problem


class StorageError(BridgeError):
    code = "storage_error"


class Upgraded(StorageError):
    """The hub's own files have changed, so it cannot load a part. As on a full disk, work that needs it is kept."""

    code = "upgraded"


class RemoteError(BridgeError):
    """A git remote or GitHub failed, or could not be reached."""

    code = "remote_error"
