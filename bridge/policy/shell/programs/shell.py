"""The shell's builtins, and programs that run another command."""

from bridge.policy.shell.programs.schema import CHANGES_SYSTEM, HELP, NO_FILES, RUNS, Program, reader, table


def _wrapper(options: str, before_command: str = "", does: str = "", preview: Program | None = None) -> Program:
    return Program(options, before_command, does=does, ordered=True, check="wrapper", preview=preview)


# Given only a process, these show its setting. A further operand would be the new one.
_SHOWS_SETTING = Program("-p,--pid:query -a,--all-tasks -c,--cpu-list", queried="text system", ordered=True)


PROGRAMS = table(
    {
        ": true false pwd type times help caller": NO_FILES,
        "echo yes": reader(operands="printed"),
        "cd pushd": Program("-LPe", ordered=True, check="cd"),
        "popd": Program(check="cd"),
        "dirs": Program("-lpv", "run"),
        "test [": Program(check="test"),
        "printf": Program(check="printf"),
        "read": Program("-rse -adinNptu=", ordered=True, check="read"),
        "mapfile readarray": Program("-t -dnOsu=", ordered=True, check="read"),
        "export declare typeset local": Program(
            "-px", ordered=True, check="declare", preview=Program("-fF:query", queried="run")
        ),
        "unset": Program("-v", ordered=True, check="unset"),
        "set": Program(check="set"),
        "shopt": Program("-pqo", "text"),
        "exit return break continue shift wait": Program(check="jump"),
        "alias": Program("-p", check="alias"),
        "jobs": Program("-lnprs", "text"),
        "history": Program("", "text"),
        "hash": Program("-lt", check="alias"),
        "umask": Program("-pS", "system"),
        "ulimit": Program("-HSabcdefiklmnpqrstuvxPRT", "system"),
        "trap": Program("-lp:query", "run", queried="text"),
        "compgen": Program("-abcdefgjksuv -A=", "text"),
        "bind": Program("-lpPsSvVX -q=", "run"),
        "source . enable fc let getopts unalias": RUNS,
        "readonly complete": Program("-p", "run"),
        "disown fg bg suspend logout": CHANGES_SYSTEM,
        "eval": Program(check="eval"),
        "bash sh dash zsh": Program(
            "-celuxvn -o= --login --noprofile --norc --version:query --help:query", ordered=True, check="shell"
        ),
        "command": Program("-p -vV:query", ordered=True, check="same_shell"),
        "builtin": Program(ordered=True, check="same_shell"),
        "time": Program(
            "-p,--portability -v,--verbose -l -a,--append -f,--format= -o,--output=:file",
            ordered=True,
            check="same_shell",
        ),
        "env": Program(
            "-i,--ignore-environment -0,--null -v,--debug -u,--unset= -C,--chdir=:folder -S,--split-string=:run" + HELP,
            ordered=True,
            check="env",
        ),
        "xargs": Program(
            """-0,--null -r,--no-run-if-empty -t,--verbose -x,--exit -p,--interactive -o,--open-tty --show-limits
            -a,--arg-file=:read -d,--delimiter= -E= -e,--eof? -I= -i,--replace? -L= -l,--max-lines? -n,--max-args=
            -P,--max-procs= -s,--max-chars= --help --version""",
            ordered=True,
            check="xargs",
        ),
        "exec": _wrapper(""),
        "timeout gtimeout": _wrapper(
            "-k,--kill-after= -s,--signal= -v,--verbose --foreground --preserve-status" + HELP, "duration"
        ),
        "nice": _wrapper("-n,--adjustment= -#" + HELP),
        "ionice": _wrapper(
            "-c,--class= -n,--classdata= -t,--ignore", preview=Program("-p,--pid=:query", queried="text", ordered=True)
        ),
        "stdbuf": _wrapper("-i,--input= -o,--output= -e,--error=" + HELP),
        "nohup setsid caffeinate unbuffer chronic busybox": _wrapper("", does="run"),
        "sudo doas": _wrapper("-AbEHiknPSs -u,--user= -g,--group= -p= -D,--chdir=:folder", does="system"),
        "strace ltrace": _wrapper("-cfrtTy -eps= -o=:file", does="run"),
        "flock": _wrapper("-nsxuo -w= -c=:run", "lock", does="run"),
        "taskset chrt": _wrapper("-c", "setting", does="system", preview=_SHOWS_SETTING),
        "chroot": _wrapper("-c", "setting", does="system"),
        "run-parts": Program("--list:query --test:query --reverse --regex=", "mention", does="run"),
        "watch": Program(
            "-n,--interval= -d,--differences? -t,--no-title -bcegpw -x,--exec", ordered=True, check="watch"
        ),
    }
)
