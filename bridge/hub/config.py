"""config.toml."""

import codecs
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError

from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.records import Request
from bridge.model.validation import explain
from bridge.policy.mcp import Kind

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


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


def load_config(path: Path) -> Config:
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
        return Config.model_validate(tomllib.loads(text))
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InvalidInput(f"{path}: {explain(error, Config.model_fields, 'setting')}") from error
