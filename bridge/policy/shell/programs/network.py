"""Programs that talk to other machines."""

from bridge.policy.shell.programs.schema import RUNS_WITH_NETWORK, USES_NETWORK, Program, family, only_asked, table

_GH_TOPIC = family("", {"view list status diff checks": USES_NETWORK, "_ *": RUNS_WITH_NETWORK})

PROGRAMS = table(
    {
        "curl": Program(
            """-s,--silent -S,--show-error -f,--fail --fail-with-body -L,--location -i,--include -I,--head -v,--verbose
            -k,--insecure -G,--get -g,--globoff -N,--no-buffer -q -4 -6 --compressed --http1.1 --http2 --progress-bar
            --no-progress-meter --retry-connrefused --retry-all-errors --create-dirs --path-as-is -X,--request=
            -H,--header=:mention -A,--user-agent= -e,--referer= -u,--user= -m,--max-time= --connect-timeout= --retry=
            --retry-delay= --retry-max-time= --max-redirs= -r,--range= -w,--write-out= --url= --noproxy=
            -d,--data,--data-binary,--data-urlencode,--data-ascii,--json=:mention --data-raw= -F,--form=:mention
            -b,--cookie=:mention -T,--upload-file=:read --cacert=:read -E,--cert=:read --key=:read -o,--output=:output
            -D,--dump-header=:output -c,--cookie-jar=:output -O,--remote-name:scatter -x,--proxy= --resolve=
            --connect-to= --unix-socket=:run -K,--config=:read+run -V,--version:query -h,--help:query""",
            check="fetch",
        ),
        "wget": Program(
            """-q,--quiet -v,--verbose --no-verbose -n= -S,--server-response -c,--continue -N -4 -6 --spider
            --no-check-certificate -T,--timeout= -t,--tries= --header= -U,--user-agent= --post-data= --method=
            --post-file=:read --retry-connrefused --waitretry= -O,--output-document=:output -o,--output-file=:output
            -P,--directory-prefix=:wipe -i,--input-file=:read+run -e,--execute=:run --config=:read+run
            -V,--version:query -h,--help:query""",
            check="fetch",
        ),
        "gh glab": family(
            "--version:query",
            {
                "pr issue run release repo workflow mr": _GH_TOPIC,
                "api search status": USES_NETWORK,
                "_ *": RUNS_WITH_NETWORK,
            },
        ),
        "ping ping6 traceroute tracepath mtr dig host nslookup whois finger": USES_NETWORK,
        "rsync": Program(
            check="rsync",
            preview=Program(
                """-n,--dry-run:query --list-only:query -a,--archive -r,--recursive -v,--verbose -i,--itemize-changes
                -c,--checksum -u,--update -h,--human-readable -z,--compress -lptgoDHP --delete --progress --stats
                --size-only --ignore-existing --exclude= --include=""",
                queried="tree+host",
            ),
        ),
        "ssh": only_asked("-V", "net run"),
        """scp sftp ftp lftp telnet nc ncat netcat socat nmap mosh sshfs ssh-copy-id ssh-keyscan http https xh aria2c
        lynx w3m links mail sendmail rclone aws gcloud gsutil az heroku vercel netlify fly flyctl wrangler ansible
        ansible-playbook psql mysql mongosh redis-cli ngrok twine""": RUNS_WITH_NETWORK,
    }
)
