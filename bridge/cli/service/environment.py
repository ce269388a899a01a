"""The service's variables. The system starts it without the user's shell, which is what finds their hosts."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.model.adapter import Host
from bridge.model.errors import InvalidInput
from bridge.model.textfiles import decode
from bridge.sandbox.launcher.environment import is_secret

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SETTINGS = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|XDG_(CONFIG|DATA)_DIRS|GH_HOST|(?i:(https?|all|no)_proxy)"
    r"|\w+_(BASE_URL|REGION|PROFILE|MODEL|PROJECT_ID)"
)
_OF_THIS_LOGIN = re.compile(
    r"_|(OLD)?PWD|TMP(DIR)?|TEMP|MAIL|XAUTHORITY|XDG_RUNTIME_DIR|XDG_SESSION_\w+|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH"
    r"|TMUX\w*|SSH_\w+|GPG_TTY|GIT_(ASKPASS|DIR|WORK_TREE|INDEX_FILE)|VSCODE_\w+|BROWSER|DIRENV_\w+|FNM_MULTISHELL_PATH"
    r"|BRIDGE_\w+|HISTFILE|TERMINFO"
)
_SWITCHES = ("0", "1", "true", "false")
_KEYS = re.compile(r"\w+_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN)|(AWS|GH|GITHUB)_\w*(KEY|KEY_ID|TOKEN)\w*")
_ASSIGNMENT = re.compile(
    r"""(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(?:"([^"]*)"|'([^']*)'|(?!["'])(.*?))(?:\s+#.*)?""", re.ASCII
)


def carried(env: Mapping[str, str], hosts: Sequence[Host]) -> tuple[dict[str, str], list[str]]:
    """Those that go into the service's file, and the names of those left out that a host may need.

    Any name can hold a secret, so only known settings and values that are places on the disk are taken.
    """
    prefixes = tuple(f"{host.name.upper()}_" for host in hosts)
    taken, left_out = {"PATH": _search_path(env, hosts)}, []
    for name, value in sorted(env.items()):
        if name == "PATH" or not value or not _NAME.fullmatch(name) or _OF_THIS_LOGIN.fullmatch(name):
            continue
        is_setting = _SETTINGS.fullmatch(name) or (name.startswith(prefixes) and value.lower() in _SWITCHES)
        # A proxy's address can have a password and no scheme.
        is_plain = not (is_secret(name, value) or "?" in value or ("@" in value and name.upper().endswith("PROXY")))
        if value.isprintable() and (_is_place(name, value) or (is_setting and is_plain)):
            taken[name] = value
        elif is_setting or name.startswith(prefixes) or _KEYS.fullmatch(name):
            left_out.append(name)
    return taken, left_out


def _is_place(name: str, value: str) -> bool:
    """A host makes its own folder when it first runs. A key in base64 can begin with a slash too."""
    if not value.startswith("/"):
        return False
    is_named_so = name.endswith(("_HOME", "_DIR")) and not is_secret(name, value)
    return is_named_so or os.path.isdir(value) or os.path.isfile(value)


def _search_path(env: Mapping[str, str], hosts: Sequence[Host]) -> str:
    folders = []
    for folder in (env.get("PATH") or os.defpath).split(os.pathsep):
        has_host = any(os.path.exists(f"{folder}/{host.name}") for host in hosts)
        # A Python environment that happens to be active belongs to one project.
        if not folder.startswith("/") or (folder == f"{env.get('VIRTUAL_ENV')}/bin" and not has_host):
            continue
        # fnm gives each shell a link of its own, which goes with that shell.
        folders.append(os.path.realpath(folder) if "fnm_multishells" in folder else folder)
    return os.pathsep.join(dict.fromkeys(each for each in folders if each.isprintable()))


def read_variables(path: Path) -> dict[str, str]:
    """The user's own file of `NAME=value` lines. An error never quotes one, since the system's log is no secret."""
    try:
        text = decode(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {path}: {getattr(error, 'strerror', 'It is not UTF-8')}.") from None
    found = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            if "\0" in line or not (parts := _ASSIGNMENT.fullmatch(line)):
                raise InvalidInput(f"Line {number} of {path} is not of the form NAME=value.")
            found[parts[1]] = parts[2] or parts[3] or parts[4] or ""
    return found
