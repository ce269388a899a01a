"""Running the user's own `ssh`, and telling why it failed."""

import asyncio
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from bridge import __version__
from bridge.machines.replies import printable
from bridge.machines.wire import GREETING, PROTOCOL, Greeting, LinkFailure
from bridge.model.machines import LinkFault, NewMachine
from bridge.sandbox.processes import CHILD_MARK, Child

OPTIONS = (
    # The other machine gets no way back to this one, whatever the user's config says.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "Tunnel=no",
    "GSSAPIDelegateCredentials=no",
    "PermitLocalCommand=no",
    # A shared connection would bring its own forwardings.
    "ControlMaster=no",
    "ControlPath=none",
    # Nobody is there to ask, and the pipes must reach our command.
    "BatchMode=yes",
    "RequestTTY=no",
    "RemoteCommand=none",
    "SessionType=default",
    "StdinNull=no",
    "ForkAfterAuthentication=no",
    "LogLevel=ERROR",
    "ConnectTimeout=15",
)
_GREETING_SECONDS = 60
_MAX_NOISE_BYTES = 1 << 20
_FOUND = "bridge-found "
_MISSING = "bridge-missing"

# The user's shell may be fish or csh, so this is one line with no quote, backslash or exclamation mark to escape.
# iproute2 has a program named bridge too, so each is asked for its version.
_FIND = " ".join(
    f"""
    given=$1; shift;
    try() {{ [ -f "$p" ] && v=$("$p" --version 2>/dev/null </dev/null) &&
      case $v in "bridge, version "*) echo; echo "{_FOUND}${{v##* }}"; exec "$p" machines relay "$@";; esac; }};
    along() {{ rest=$dirs:; while [ -n "$rest" ]; do p=${{rest%%:*}}/bridge; rest=${{rest#*:}};
      case $p in /*) try "$@";; esac; done; }};
    case $given in
      "~/"*) p=$HOME/${{given#??}}; try "$@";;
      /*) p=$given; try "$@";;
      *) dirs=$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin; along "$@";
         dirs=$("${{SHELL:-sh}}" -l -i -c "echo; printenv PATH" 2>/dev/null </dev/null | grep ^/ | tail -n 1);
         along "$@";;
    esac;
    echo; echo {_MISSING}
    """.split()
)


def command_line(machine: NewMachine, stopped_in_boot: float | None, own_mark: str | None = None) -> list[str]:
    words = ["sh", "-c", _FIND, "sh", machine.program or "-"]
    words += [f"--data-folder={machine.data_folder}"] if machine.data_folder else []
    words += [] if stopped_in_boot is None else [f"--stopped-in-boot={stopped_in_boot:.0f}"]
    words += [f"--not-beside={own_mark}"] if own_mark else []
    return ["ssh", *(f"-o{each}" for each in OPTIONS), "--", machine.target, shlex.join(words)]


async def start_ssh(argv: Sequence[str], env: Mapping[str, str]) -> Child:
    if not shutil.which("ssh", path=env.get("PATH")):
        raise LinkFailure("no_ssh", "There is no `ssh` on this hub's PATH. Install OpenSSH's client.")
    # The ssh of a jump host gets none of our options, and would open a window to ask at each new try.
    quiet = {**env, "SSH_ASKPASS_REQUIRE": "never"}
    # What ssh leaves running is the user's, and must outlast the link: a jump host's shared connection, or an agent.
    return await Child.start(("/usr/bin/env", "-u", CHILD_MARK, *argv), quiet, Path("/"))


async def greeting_of(ssh: Child, machine: NewMachine) -> Greeting:
    """Skips whatever the user's shell prints as it starts."""
    found, noise = None, 0
    try:
        async with asyncio.timeout(_GREETING_SECONDS):
            while (line := await ssh.stdout.readline()) and (noise := noise + len(line)) < _MAX_NOISE_BYTES:
                if line.startswith(GREETING):
                    return _checked(Greeting.model_validate_json(line.removeprefix(GREETING)))
                text = line.decode(errors="replace").strip()
                if text == _MISSING:
                    raise LinkFailure("not_installed", _not_installed(machine))
                found = printable(text.removeprefix(_FOUND), 40) if text.startswith(_FOUND) else found
    except TimeoutError:
        raise LinkFailure("unreachable", f"bridge did not answer there in {_GREETING_SECONDS} seconds.") from None
    except (ValidationError, ValueError):
        raise LinkFailure("bad_reply", "What it sent is not bridge's greeting.") from None
    if line:
        raise LinkFailure("bad_reply", "Its shell prints without end.")
    report = await ssh.exit_report()
    if found and re.search("No such (command|option)", report):
        raise LinkFailure("version", _cannot_link(found))
    raise LinkFailure("hub_failed", printable(report)) if found else failure_of(report, machine.target)


def _checked(greeting: Greeting) -> Greeting:
    if greeting.protocol != PROTOCOL:
        raise LinkFailure("version", _cannot_link(printable(greeting.version, 40)))
    if greeting.fault == "hub_stopped":
        raise hub_stopped()
    if greeting.fault:
        raise LinkFailure("hub_failed", f"Its hub did not start: {printable(greeting.problem)}")
    return greeting


def hub_stopped() -> LinkFailure:
    return LinkFailure("hub_stopped", "Its hub was stopped. Start it there, or connect again from here.")


def _cannot_link(version: str) -> str:
    return f"Its bridge {version} cannot link with this one, {__version__}. Install the same release on both."


def _not_installed(machine: NewMachine) -> str:
    if machine.program:
        return f"{machine.program} is not bridge's program there."
    return "bridge was not found there. Install it on that machine, or say where it is with --program."


_CAUSES: tuple[tuple[str, LinkFault, str], ...] = (
    (
        "HOST IDENTIFICATION HAS CHANGED|REVOKED HOST KEY",
        "host_key",
        "Its host key is not the one that you know. Find out why before you go on: `ssh {target}` shows both.",
    ),
    (
        "Host key verification failed",
        "host_key",
        "Its host key is not known yet. Run `ssh {target}` once in a terminal, and check the fingerprint.",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        "login",
        "ssh could not log in without asking. It needs a key that {target} accepts; if that has a passphrase, load it "
        "with `ssh-add` into the agent that this hub uses.",
    ),
    (
        "command-line: line 0: Bad configuration option",
        "no_ssh",
        "This machine's ssh is too old. It needs OpenSSH 8.7 or later.",
    ),
)


def failure_of(report: str, target: str) -> LinkFailure:
    for pattern, fault, advice in _CAUSES:
        if re.search(pattern, report):
            return LinkFailure(fault, advice.format(target=target))
    return LinkFailure("unreachable", printable(report.replace("The process", "ssh", 1)))
