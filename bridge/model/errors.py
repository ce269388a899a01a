"""Errors whose message is meant for the person."""

from enum import StrEnum


class BridgeError(Exception):
    code = "error"


class InvalidInput(BridgeError):
    code = "invalid_input"


class NotFound(BridgeError):
    code = "not_found"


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
