"""config.toml."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from bridge.model import textfiles, tomltext
from bridge.model.chat import ChatSettings
from bridge.model.checkpoints import CheckpointSettings
from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.files import Guards
from bridge.model.modes import Ceiling, Mode
from bridge.model.peers import PeerName, PeerSettings
from bridge.model.push import PushSettings
from bridge.model.records import Request
from bridge.model.reviews import ReviewerSettings
from bridge.model.rules import Domain
from bridge.model.spending import SpendingSettings
from bridge.model.tool_kinds import Kind
from bridge.model.validation import explain
from bridge.sandbox.launcher.environment import is_secret
from bridge.sandbox.limits import Limits

MAX_MODE_REASON = "`max_mode` in config.toml allows no more than"
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _as_folder(path: str) -> str:
    if not path.startswith(("/", "~/")):
        raise ValueError("Give an absolute path, or one that starts with `~/`")
    return path


def _with_plain_domains(table: Any) -> Any:
    has_domains = isinstance(table, dict) and "domains" in table
    return table | {"domains": _plain_domains(table["domains"])} if has_domains else table


def _plain_domains(entries: Any) -> Any:
    """What is not a list of texts is left for the field's own check."""
    from bridge.policy.patterns import read_domains

    is_texts = isinstance(entries, list | tuple) and all(isinstance(entry, str) for entry in entries)
    return read_domains(entries) if is_texts else entries


class WorkerLimits(Request):
    depth: int = Field(default=2, ge=0)
    concurrency: int = Field(default=4, ge=1)
    """At each depth, so that workers which wait for their own cannot use up every place."""
    minutes: float = Field(default=30, gt=0)
    dollars: float = Field(default=10, gt=0)
    tokens: int = Field(default=2_000_000, gt=0)
    """Not counting cached ones. It also holds where a host gives no price."""
    in_a_row: int = Field(default=40, ge=1)
    """Runs that agents may start in one tree with no word from a person."""


class Config(Request):
    port: int = Field(default=8787, ge=0, le=65535)
    allowed_hosts: tuple[Annotated[str, AnyCase], ...] = ()
    """Names besides loopback's by which the hub may be reached."""
    default_mode: Annotated[Mode, AnyCase] = Mode.ASK
    """For a session that a person starts without naming one."""
    max_mode: Annotated[Mode, AnyCase] = Mode.FULL
    """No session goes above it, whoever asks."""
    spending: SpendingSettings = SpendingSettings()
    fallback_hosts: tuple[Annotated[str, AnyCase], ...] = ()
    """At a usage limit, a session moves to the next of these that can take it."""
    external_directory: Annotated[Ruling, AnyCase] = Ruling.ASK
    mcp: dict[str, dict[str, Annotated[Kind, AnyCase]]] = Field(default_factory=dict)
    sandbox: Annotated[Literal["auto", "off", "bubblewrap", "landlock", "seatbelt"], AnyCase] = "auto"
    readable: tuple[Annotated[str, AfterValidator(_as_folder)], ...] = ()
    """More folders that every session may read, such as a toolchain in an unusual place."""
    pass_env: tuple[str, ...] = ()
    """Variables that confined commands get although they look like secrets."""
    limits: Limits = Limits()
    idle_minutes: float = Field(default=15, gt=0)
    keep_days: int = Field(default=30, ge=1, le=36_500)
    """Pruning leaves whatever was used within this time."""
    blocklist: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """More secrets, as typed. The rule book reads them, so that an unclear one does not keep the hub from starting."""
    domains: Annotated[tuple[Domain, ...] | None, BeforeValidator(_plain_domains)] = None
    """The egress allowlist."""
    guards: Guards = Guards()
    checkpoints: CheckpointSettings = CheckpointSettings()
    reviewer: ReviewerSettings = ReviewerSettings()
    peers: dict[PeerName, PeerSettings] = Field(default_factory=dict)
    workers: WorkerLimits = WorkerLimits()
    push: PushSettings = PushSettings()
    chat: Annotated[ChatSettings, BeforeValidator(_with_plain_domains)] = ChatSettings()

    @model_validator(mode="after")
    def _tokens_are_withheld(self) -> Self:
        """Confined commands lose a variable only if its name looks like a secret's."""
        named = {f"peers.{name}.token_env": peer.token_env for name, peer in self.peers.items()}
        for setting, variable in (named | {"reviewer.api_key_env": self.reviewer.api_key_env}).items():
            if variable and not is_secret(variable, ""):
                raise ValueError(f"Agents' commands would get {variable} (`{setting}`). Rename it {variable}_TOKEN")
            if variable in self.pass_env:
                raise ValueError(f"Agents' commands would get {variable} (`{setting}`). Take it out of `pass_env`")
        return self

    @property
    def ceiling(self) -> Ceiling:
        return Ceiling(mode=self.max_mode, reason=f"{MAX_MODE_REASON} {self.max_mode}.")


def load_config(path: Path) -> Config:
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        raise InvalidInput(f"{path}: {explain(error, Config.model_fields, 'setting')}") from error


def read_toml(path: Path) -> dict[str, Any]:
    """A file that does not exist is an empty one."""
    try:
        text = re.sub(r"\r+\n?", "\n", textfiles.decode(path.read_bytes()))
        return tomltext.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except textfiles.NotText as error:
        raise InvalidInput(f"{path} cannot be read: {error}.") from error
    except tomllib.TOMLDecodeError as error:
        line, cause = tomltext.locate(text, error)
        raise InvalidInput(f"{path} is not valid TOML: line {line}: {cause}") from error
    except tomltext.BeyondLimits as error:
        raise InvalidInput(f"{path} cannot be read. {error}.") from None
