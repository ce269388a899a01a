"""config.toml."""

import codecs
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from bridge.model.chat import ChatSettings
from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.files import Guards
from bridge.model.records import Request
from bridge.model.rules import Domain
from bridge.model.validation import explain
from bridge.policy.mcp import Kind

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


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
    external_directory: Annotated[Ruling, AnyCase] = Ruling.ASK
    mcp: dict[str, dict[str, Annotated[Kind, AnyCase]]] = Field(default_factory=dict)
    sandbox: Annotated[Literal["auto", "off"], AnyCase] = "auto"
    readable: tuple[Annotated[str, Field(pattern=r"^(/|~/)")], ...] = ()
    """More folders that every session may read, such as a toolchain in an unusual place."""
    pass_env: tuple[str, ...] = ()
    """Variables that confined commands get although they look like secrets."""
    idle_minutes: float = Field(default=15, gt=0)
    blocklist: tuple[Annotated[str, Field(pattern=r"^(\*?[^*]+)*\*?$", min_length=1)], ...] = ()
    """More secrets. A relative one starts at the workspace."""
    domains: tuple[Domain, ...] | None = None
    """The egress allowlist."""
    guards: Guards = Guards()
    workers: WorkerLimits = WorkerLimits()
    chat: ChatSettings = ChatSettings()


def load_config(path: Path) -> Config:
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        raise InvalidInput(f"{path}: {explain(error, Config.model_fields, 'setting')}") from error


def read_toml(path: Path) -> dict[str, Any]:
    """A file that does not exist is an empty one."""
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
        return tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}.") from error
