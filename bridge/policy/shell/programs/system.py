"""Queries of processes, users, hardware and the operating system, and the commands that change them."""

from bridge.policy.shell.programs.schema import (
    CHANGES_SYSTEM,
    HELP,
    NO_FILES,
    RUNS,
    RUNS_WITH_NETWORK,
    Program,
    doer,
    family,
    reader,
    table,
)

_IP_QUERY = family("", {"_ show sh list lst ls get": NO_FILES})
_UNITS = Program(
    """-a,--all -l,--full -q,--quiet --user --system --failed --no-pager --no-legend --plain --value -t,--type=
    --state= -p,--property= -P= -n,--lines= -o,--output= -r,--recursive --reverse --after --before --show-types""",
    "text",
)


def _listing(options: str, operands: str = "text") -> Program:
    """A program that changes the system, except in the listing that these options describe."""
    return doer("system", preview=Program(options, queried=operands))


PROGRAMS = table(
    {
        """whoami id groups logname users uname arch nproc uptime tty hostid printenv locale getconf free vmstat iostat
        mpstat w pinky lscpu lsmem lsblk lsusb lsmod lsipc lslocks lsns ipcs lsb_release sw_vers vm_stat pidof pstree
        pwdx ps netstat getenforce sestatus runlevel systemd-detect-virt clear lsfd lsirq lslogins
        zdump getopt atq systemd-cgls""": NO_FILES,
        "pmap": Program("-xXdqp --extended --device --quiet --show-path", "text"),
        "who": reader(),
        "last lastb": reader("-f,--file=:read -n,--limit=", "text"),
        "findmnt": reader("-F,--tab-file=:read", "text"),
        "pgrep": Program(
            """-acfilnovwx -dgGPstuU= --newest --oldest --parent= --euid= --uid= --ignore-case --full --list-full
            --list-name --count --exact --inverse --delimiter= --pgroup= --group= --session= --terminal= -O,--older=
            -r,--runstates= -A,--ignore-ancestors -F,--pidfile=:read"""
            + HELP,
            "text",
        ),
        "top": Program("-bcHiS1 -dnopuUlEe= -w? --batch --iterations= --delay= --pid=", "text"),
        "lspci": Program("-vknmtDx -sd=", "text"),
        "lsof": Program("-abnPltRVvwUNX -isFg? -cdpu=", "mention"),
        "fuser": Program("-amsuv46 -n= -k,--kill:system", "mention"),
        "ss": Program(
            """-anlptuxwemiosrH46 -fA= --all --summary --no-header --tcp --udp --listening --numeric --processes
            -O,--oneline --options --extended --memory --info --unix --raw --ipv4 --ipv6 --family= -K,--kill:system""",
            "text",
        ),
        "getent": family(
            "",
            {"passwd group services protocols rpc initgroups": Program("", "text"), "hosts ahosts": RUNS_WITH_NETWORK},
        ),
        "date gdate": Program(
            """-d,--date= -f,--file=:read -r,--reference=:read -I,--iso-8601? -R,--rfc-email,--rfc-2822 --rfc-3339=
            -u,--utc,--universal --debug --resolution -j:query -v= -s,--set=:system"""
            + HELP,
            complete=True,
            check="date",
        ),
        "hostname": Program(
            "-aAdfiIsy --alias --all-fqdns --fqdn --short --long --domain --ip-address --all-ip-addresses" + HELP,
            "system",
        ),
        "domainname dnsdomainname": Program("", "system"),
        "tput": family(
            "",
            {
                "cols lines colors bold sgr0 setaf setab smul rmul smso rmso rev dim el cup longname": Program(
                    "", "text"
                )
            },
        ),
        "stty": family("-a,--all:query -g,--save:query -F,--file=:read", {"_ size speed": Program("", "system")}),
        "dmesg": Program(
            """-H,--human -T,--ctime -t,--notime -k,--kernel -u,--userspace -x,--decode -e,--reltime -L --color?
            -r,--raw -w,--follow -W,--follow-new -P,--nopager -d,--show-delta -J,--json -l,--level= -f,--facility=
            --since= --until= --time-format= -F,--file=:read""",
            "text",
        ),
        "sysctl": Program("-aAnNeb --all --values --names --ignore -r,--pattern=", check="sysctl"),
        "mount": Program("-lv -t,--types=", "system"),
        "swapon": Program("-s,--summary --show? --noheadings --raw --bytes", "system"),
        "ifconfig": Program("-asv", "text system"),
        "route": Program("-nev46", "system"),
        "arp": Program("-anev", "text"),
        "ip": family(
            "-4 -6 -s -d -o -j -p -c -h -br -brief -json -oneline -stats -details -pretty -color? -human -f,-family=",
            {
                # For a link, `s` is `set`.
                "a ad addr address r ro route": family("", {"_ s sh show l ls lst list g get": NO_FILES}),
                "l link n neigh neighbor neighbour ru rule maddr maddress": _IP_QUERY,
                "netns": family("", {"_ list ls show": Program("", "text")}),
            },
            single_dash=True,
        ),
        "crontab": Program("-l:query -u=", "mention", does="system", queried="system"),
        "systemctl": family(
            _UNITS.options + " --version:query",
            {
                """_ status show cat is-active is-enabled is-failed is-system-running list-units list-unit-files
                list-timers list-sockets list-jobs list-dependencies get-default show-environment""": _UNITS,
                "*": CHANGES_SYSTEM,
            },
        ),
        "journalctl": Program(
            """-aefkqrx -b,--boot? -n,--lines? -# -u,--unit= -p,--priority= -o,--output= -S,--since= -U,--until=
            -t,--identifier= -g,--grep= --no-pager --user --system --utc --reverse --disk-usage --list-boots
            -l,--full -m,--merge --all --follow --dmesg --quiet --catalog --pager-end --no-hostname --no-tail --header
            --user-unit= --facility= --case-sensitive? --output-fields= -c,--cursor= --after-cursor= --show-cursor
            -N,--fields -F,--field= --verify -D,--directory=:tree --file=:read""",
            "text",
        ),
        "timedatectl hostnamectl localectl": family(
            "--no-pager", {"_ status show list-timezones list-locales timesync-status": Program("--no-pager", "text")}
        ),
        "loginctl": family(
            "--no-pager", {"_ list-sessions list-users show-session show-user session-status user-status": _UNITS}
        ),
        "lastlog": Program("-u,--user= -t,--time= -b,--before=", "text"),
        "modinfo": Program("-adlnp0 -F,--field= -k=", "mention"),
        "ldconfig": _listing("-p,--print-cache:query"),
        "losetup": _listing("-a,--all:query -l,--list:query -J,--json -n,--noheadings -O,--output=", "system"),
        "fdisk": _listing("-l,--list:query", "read"),
        "at": _listing("-l:query"),
        "infocmp": Program("-1xCIL", "text"),
        "prlimit": Program("-p,--pid= -o,--output= --noheadings --raw", "run"),
        "chage": _listing("-l,--list:query -i,--iso8601"),
        "passwd": _listing("-S,--status:query -a,--all"),
        "update-alternatives": _listing(
            "--list=:query --display=:query --query=:query --get-selections:query", "system"
        ),
        "ssh-keygen": doer("run", preview=Program("-l:query -L:query -F=:query -f=:read -E= -v", queried="run")),
        "launchctl": family("", {"list print": Program("", "text")}),
        "defaults": family("", {"read read-type domains": Program("", "mention")}),
        "nvidia-smi": Program("-L -q --list-gpus --query-gpu= --format= -i=", "run", single_dash=True),
        "man": Program("-afkw -s,--sections= --all --where --path --whatis --apropos" + HELP, "mention"),
        "whatis apropos": Program("-aelrw -s=", "text"),
        "manpath": Program("-gq", "text"),
        "uuidgen": Program("-r,--random", "text"),
        "tmux": family("-V:query", {"ls list-sessions list-windows list-panes list-clients": Program("-a -t=", "run")}),
        "screen": Program("-ls,-list:query", "mention", does="run", queried="run", single_dash=True),
        "kill": Program("-l,-L,--list:query", "text", does="system", queried="text", ordered=True, check="kill"),
        """pkill killall renice reboot shutdown halt poweroff umount swapoff service modprobe insmod rmmod useradd
        userdel usermod groupadd chsh su iptables nft ufw mkfs parted batch logger wall write sync
        updatedb""": CHANGES_SYSTEM,
        "open xdg-open osascript script expect parallel ldd": RUNS,
    }
)
