"""The rules that are the same for every command: what it may ask of macOS itself.

They follow nono's own, which are wider than a run plan allows, and take those back. Of the rules for one operation the
last that matches decides. A rule for a family, such as `file-read*`, counts only where none for the operation matches.
"""

from collections.abc import Iterable, Mapping

from bridge.sandbox.bare.confinement import Access
from bridge.sandbox.seatbelt.filters import quoted

RESOLVER = "/private/var/run/mDNSResponder"
FIRMLINKED = "/System/Volumes/Data"
"""A second way to every file of the user's, below a folder that commands can read."""

PATHS: Mapping[str, Access] = {
    "/System": "read",
    "/private/var/db/dyld": "read",
    "/private/var/db/timezone": "read",
    "/private/var/select": "read",
    "/Library/Keychains": "hidden",
}

_SERVICES = (
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.system.notification_center",
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.FSEvents",
)
"""Users' names, the log and watching files. Any other service might start a program, fetch a URL or hold a secret."""

_SYSCTL_FAMILIES = ("hw.", "machdep.", "vm.", "sysctl.", "net.routetable.", "kern.os", "kern.max", "kern.proc.pid.")
_SYSCTLS = (
    *("kern.argmax", "kern.boottime", "kern.hostname", "kern.ngroups", "kern.version", "kern.usrstack64"),
    *("kern.secure_kernel", "kern.ipc.somaxconn", "kern.tcsm_available", "kern.tcsm_enable", "kern.hv_vmm_present"),
)
_OWN = "(target self) (target same-sandbox)"


def _each(kind: str, values: Iterable[str]) -> str:
    return " ".join(f"({kind} {quoted(value)})" for value in values)


# Either of these two would show another process's variables, and so the hosts' keys.
_OTHER_PROCESSES = (
    '(deny sysctl-read (sysctl-name-regex "procargs"))',
    "(deny process-info-pidinfo)",
    f"(allow process-info-pidinfo mach-priv-task-port {_OWN})",
)

# F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a descriptor that was opened for reading.
_FCNTLS = "(deny system-fcntl (fcntl-command 80 110))"

CONFINED = (
    "(deny mach-lookup)",
    f"(allow mach-lookup {_each('global-name', _SERVICES)})",
    '(deny mach-lookup (xpc-service-name-prefix ""))',
    "(deny job-creation lsopen appleevent-send user-preference-write system-fsctl)",
    "(deny mach-task-name process-info*)",
    f"(allow mach-task-name process-info* {_OWN})",
    "(deny sysctl-read)",
    f"(allow sysctl-read {_each('sysctl-name-prefix', _SYSCTL_FAMILIES)} {_each('sysctl-name', _SYSCTLS)})",
    # Java and V8 read these by a call that counts as a write.
    f"(allow sysctl-write {_each('sysctl-name', ('kern.grade_cputype', 'kern.tcsm_enable'))})",
    *_OTHER_PROCESSES,
    _FCNTLS,
    "(deny ipc-posix-shm-read-data ipc-posix-shm-write-data ipc-posix-shm-write-create)",
    '(allow ipc-posix-shm-read-data (ipc-posix-name "apple.shm.notification_center"))',
    # Python's multiprocessing needs these two.
    "(allow ipc-posix-shm-read-data ipc-posix-shm-write-data ipc-posix-shm-write-create ipc-posix-shm-write-unlink"
    ' (ipc-posix-name-prefix "/psm_"))',
    "(allow ipc-posix-sem*)",
    "(deny process-exec* file-map-executable file-link file-clone)",
    # Programs look for settings in every folder above them, and expect "no such file" where there is none.
    "(allow file-read-metadata)",
    f"(allow file-read* {_each('literal', ('/dev', '/dev/random', '/dev/urandom', '/dev/autofs_nowait'))})",
    "(allow file-read* file-write-data file-ioctl"
    f' {_each("literal", ("/dev/null", "/dev/zero", "/dev/ptmx", "/dev/dtracehelper"))} (subpath "/dev/fd"))',
    # The extension comes with a terminal that the command opened itself, so the person's own are out of reach.
    '(allow file-read* file-write* (require-all (regex "^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
)

OPEN = (
    "(allow default)",
    # Git and Node look at each folder on the way to a worktree, which is in the data folder.
    "(allow file-read-metadata)",
    # nono shuts the keychain, where `git push` and `gh` find their logins.
    '(allow mach-lookup (global-name-prefix "com.apple."))',
    *_OTHER_PROCESSES,
    _FCNTLS,
)

NO_DNS = '(define (path name) (literal (string-append "/private/var/empty" name)))'
"""After our rules nono allows the resolver's socket, by which a name can carry data out, and has no switch for that.

A profile is a Scheme program, and only that allowance uses `path`. So this comes last, and points it at nothing.
"""
