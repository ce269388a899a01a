"""Programs as data, in files by family. `schema` explains the notation."""

import re

from bridge.policy.shell.programs import archives, files, git, network, shell, system, text, toolchains
from bridge.policy.shell.programs.schema import Program

PROGRAMS: dict[str, Program] = {
    name: program
    for module in (archives, files, git, network, shell, system, text, toolchains)
    for name, program in module.PROGRAMS.items()
}

IGNORE_ENVIRONMENT = frozenset(
    re.findall(
        r"\S+",
        """: [ awk base64 basename bash break cat cd column comm command continue cut dash date declare df diff dirname
        du echo egrep env exit export expr false fgrep find grep head id jq local ls md5sum nice nl od paste printenv
        printf pwd read readlink realpath rev sed seq set sh sha256sum sleep sort stat tac tail tee test time timeout tr
        true type uname uniq unset wc which whoami xargs cp mkdir mv rm rmdir touch""",
    )
)
"""Programs that no variable can make write or run anything, beyond the variables that are always refused."""

ANSWER_HELP = frozenset(
    re.findall(
        r"\S+",
        """ag apt apt-get bash chgrp chmod chown cmake cp cpio csplit dd diff3 dmesg docker dpkg fuser gcc gh install
        ionice journalctl kill less ln lsof make mkdir mkfifo mktemp more mount mv node nohup patch perl pip pkill rm
        rmdir rsync ruby sdiff shred split ss stty sysctl systemctl time top touch truncate unzip watch zip
        chroot chrt clang dpkg-deb dpkg-query fallocate flock g++ hardlink killall mknod npm renice setsid strace sync
        taskset umount""",
    )
)
"""Programs that only print, or fail, when `--help` or `--version` is their one argument."""


def find_program(name: str) -> Program | None:
    if name in PROGRAMS:
        return PROGRAMS[name]
    versioned = re.fullmatch(r"(python|pip|ruby|php|lua|gcc|g\+\+|clang)-?[0-9.]{1,8}", name)
    return PROGRAMS[versioned[1]] if versioned else None
