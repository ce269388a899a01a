"""What keeps bubblewrap from starting on this system, and the least that removes it."""

import os
import re
from pathlib import Path

INSTALL = "Install bubblewrap: `sudo apt-get install bubblewrap`, or `sudo dnf install bubblewrap`."
_PACKAGED = "/usr/bin/bwrap"
_PROFILE = "bwrap-userns-restrict"
_CAP_SYS_ADMIN = 1 << 21


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def explain(bwrap: str, said: str, root: Path = Path("/")) -> tuple[str, str | None]:
    """The cause, as a clause, and its remedy. `said` is the last line of the failed start."""
    if "Unknown option" in said:
        return f"{bwrap} is too old for this kernel ({said})", "Upgrade to Linux 5.12, or to bubblewrap 0.10."
    cannot_start = f"bubblewrap cannot start ({said})"
    if not re.search(r"permi|namespace|No space left", said, re.IGNORECASE):
        return cannot_start, None
    status = dict(re.findall(r"^(\w+):\s*(\w+)", _read(root / "proc/self/status"), re.MULTILINE))
    is_admin = int(status.get("CapEff", "0"), 16) & _CAP_SYS_ADMIN
    # The machine's own settings show in a container too, where they cannot be changed.
    if engine := _container_engine(root):
        return f"this container does not let bubblewrap start ({said})", _for_container(engine)
    if _read(root / "proc/sys/user/max_user_namespaces") == "0":
        return "user namespaces are turned off", _set("user.max_user_namespaces=15000")
    if _read(root / "proc/sys/kernel/unprivileged_userns_clone") == "0" and not is_admin:
        return "user namespaces are turned off", _set("kernel.unprivileged_userns_clone=1")
    if _read(root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1" and not is_admin:
        return "AppArmor keeps bubblewrap from using user namespaces", _for_apparmor(bwrap, root)
    if status.get("Seccomp") == "2":
        return cannot_start, "A seccomp filter is on the hub. In a systemd unit, take out `RestrictNamespaces=`."
    return cannot_start, "bubblewrap needs user namespaces. Start the hub outside any other sandbox or chroot."


def _set(setting: str) -> str:
    return f"To allow them, run `sudo sysctl -w {setting}`, and put that setting in /etc/sysctl.d to keep it."


def _container_engine(root: Path) -> str | None:
    marks = {"run/secrets/kubernetes.io": "kubernetes", "run/.containerenv": "podman", ".dockerenv": "docker"}
    return next((engine for mark, engine in marks.items() if os.path.exists(root / mark)), None)


def _for_container(engine: str) -> str:
    needs = {
        "docker": "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
        "--security-opt systempaths=unconfined`",
        "podman": "`--security-opt unmask=ALL`, and under SELinux `--security-opt label=disable`",
        "kubernetes": "`hostUsers: false`, `procMount: Unmasked`, and `Unconfined` seccomp and AppArmor profiles",
    }
    return (
        f"For bubblewrap, the container needs {needs[engine]}, which weakens its own walls. "
        "Landlock needs none of that, only Linux 5.19 or later on the machine."
    )


def _for_apparmor(bwrap: str, root: Path) -> str:
    """AppArmor's own profile is enough, since nothing that bubblewrap starts for the hub needs a capability."""
    installed, extra = f"/etc/apparmor.d/{_PROFILE}", f"/usr/share/apparmor/extra-profiles/{_PROFILE}"
    steps = [f"sudo apparmor_parser -r {installed}"]
    if os.path.lexists(root / (disabled := f"etc/apparmor.d/disable/{_PROFILE}")):
        steps.insert(0, f"sudo rm /{disabled}")
    if not os.path.exists(root / installed[1:]):
        steps.insert(0, f"sudo install -m 644 {extra} {installed}")
        if not os.path.exists(root / extra[1:]):
            steps.insert(0, "sudo apt-get install apparmor-profiles")
    is_packaged = os.path.realpath(root / bwrap[1:]) == os.path.realpath(root / _PACKAGED[1:])
    if not os.path.exists(root / _PACKAGED[1:]):
        steps.insert(0, "sudo apt-get install bubblewrap")
    place = "" if is_packaged else f" It covers {_PACKAGED}, not {bwrap}, so /usr/bin must be on PATH."
    return (
        f"Load AppArmor's profile for bubblewrap, which lifts the restriction for no other program.{place} "
        f"Run `{' && '.join(steps)}`, then restart the hub."
    )
