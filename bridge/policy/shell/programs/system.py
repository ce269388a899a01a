"""Queries of processes, users, hardware and the operating system, and the commands that change them."""

from bridge.policy.shell.programs.schema import (
    CHANGES_SYSTEM,
    HELP,
    NO_FILES,
    RUNS,
    RUNS_WITH_NETWORK,
    Program,
    family,
    reader,
    table,
)

_IP_QUERY = family("", {"_ show sh list lst ls get": NO_FILES})
_UNITS = Program(
    """-a,--all -l,--full -q,--quiet --user --system --failed --no-pager --no-legend --plain --value -t,--type=
    --state= -p,--property= -n,--lines=""",
    "text",
)

PROGRAMS = table(
    {
        """whoami id groups logname users uname arch nproc uptime tty hostid printenv locale getconf free vmstat iostat
        mpstat w pinky lscpu lsmem lsblk lsusb lsmod lsipc lslocks lsns ipcs lsb_release sw_vers vm_stat pidof pstree
        pwdx ps netstat getenforce sestatus runlevel systemd-detect-virt clear""": NO_FILES,
        "pmap": Program("-xXdqp --extended --device --quiet --show-path", "text"),
        "who": reader(),
        "last lastb": reader("-f,--file=:read -n,--limit=", "text"),
        "findmnt": reader("-F,--tab-file=:read", "text"),
        "pgrep": Program(
            """-acfilnovwx -dgGPstuU= --newest --oldest --parent= --euid= --uid= --ignore-case --full --list-full
            --list-name --count --exact"""
            + HELP,
            "text",
        ),
        "top": Program("-bcHiS1 -dnopuUlEe= -w?", "text"),
        "lspci": Program("-vknmtDx -sd=", "text"),
        "lsof": Program("-abnPltRVwUN -isFg? -cdpu=", "mention"),
        "fuser": Program("-amsuv46 -n= -k,--kill:system", "mention"),
        "ss": Program(
            """-anlptuxwemiosrH46 -fA= --all --summary --no-header --tcp --udp --listening --numeric --processes
            -K,--kill:system""",
            "text",
        ),
        "getent": family(
            "", {"passwd group services protocols": Program("", "text"), "hosts ahosts": RUNS_WITH_NETWORK}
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
        "tput": family("", {"cols lines colors bold sgr0 setaf setab smul rmul longname": Program("", "text")}),
        "stty": family("-a,--all:query -g,--save:query", {"_ size speed": Program("", "system")}),
        "dmesg": Program("-HTtkuxeLrwP -l,--level= -f,--facility= --ctime --human --color? --since= --until=", "text"),
        "sysctl": Program("-aAnNeb --all --values", check="sysctl"),
        "mount": Program("-lv -t,--types=", "system"),
        "swapon": Program("-s,--summary --show?", "system"),
        "ifconfig": Program("-asv", "text system"),
        "route": Program("-nev46", "system"),
        "arp": Program("-anev", "text"),
        "ip": family(
            "-4 -6 -s -d -o -j -p -c -br -brief -json -oneline",
            {"a addr address l link r route n neigh rule": _IP_QUERY},
            single_dash=True,
        ),
        "crontab": Program("-l:query -u=", "mention", does="system", queried="system"),
        "systemctl": family(
            _UNITS.options + " --version:query",
            {
                """_ status show cat is-active is-enabled is-failed is-system-running list-units list-unit-files
                list-timers list-sockets list-jobs list-dependencies get-default""": _UNITS,
                "*": CHANGES_SYSTEM,
            },
        ),
        "journalctl": Program(
            """-aefkqrx -b,--boot? -n,--lines? -# -u,--unit= -p,--priority= -o,--output= -S,--since= -U,--until=
            -t,--identifier= -g,--grep= --no-pager --user --system --utc --reverse --disk-usage --list-boots""",
            "text",
        ),
        "timedatectl hostnamectl localectl": family("", {"_ status show": Program("", "text")}),
        "launchctl": family("", {"list print": Program("", "text")}),
        "defaults": family("", {"read read-type domains": Program("", "mention")}),
        "nvidia-smi": Program("-L -q --list-gpus --query-gpu= --format= -i=", "run", single_dash=True),
        "man": Program("-afkw -s,--sections= --all --where --path --whatis --apropos" + HELP, "mention"),
        "whatis apropos": Program("-aelrw -s=", "text"),
        "manpath": Program("-gq", "text"),
        "uuidgen": Program("-r,--random", "text"),
        "tmux": family("-V:query", {"ls list-sessions": Program("", "run")}),
        "screen": Program("-ls,-list:query", "mention", does="run", queried="run", single_dash=True),
        "kill": Program("-l,-L,--list:query", "text", does="system", queried="text", ordered=True),
        """pkill killall renice reboot shutdown halt poweroff umount swapoff service modprobe insmod rmmod useradd
        userdel usermod groupadd passwd chsh su iptables nft ufw mkfs fdisk parted losetup at batch logger wall write
        sync updatedb ldconfig""": CHANGES_SYSTEM,
        "open xdg-open osascript script expect parallel ldd": RUNS,
    }
)
