"""Archivers and compressors."""

from bridge.policy.shell.programs.schema import Program, doer, family, reader, table

_COMPRESSOR = """-c,--stdout,--to-stdout:query -t,--test:query -h,--help:query -V,--version:query -k,--keep
    -d,--decompress,--uncompress -f,--force -q,--quiet -v,--verbose -# --fast --best """


def _compressor(options: str) -> Program:
    return Program(_COMPRESSOR + options, "read+write", check="compress")


_LISTING = Program("", "read text", check="response_files")

PROGRAMS = table(
    {
        "gzip gunzip pigz unpigz": _compressor(
            "-l,--list:query -n,--no-name -N,--name -r,--recursive:deep -S,--suffix= --rsyncable"
        ),
        "bzip2 bunzip2 pbzip2 compress uncompress": _compressor("-z,--compress -s,--small"),
        "xz unxz lzma unlzma": _compressor(
            """-l,--list:query -z,--compress -e,--extreme -T,--threads= -F,--format= -C,--check= -M,--memlimit,--memory=
            -S,--suffix= -Q,--no-warn --robot --single-stream --ignore-check"""
        ),
        "zstd unzstd zstdmt": _compressor(
            "-l,--list:query -z,--compress -T -r:deep -o=:file --long? --ultra --no-progress --check --no-check"
        ),
        "lz4 unlz4": _compressor("--list:query -z,--compress")._replace(queried="read output"),
        "zcat gzcat bzcat xzcat lzcat": reader("-r,--recursive:deep -S,--suffix="),
        "zstdcat lz4cat": Program("-dfqv"),
        "zdiff zcmp bzdiff bzcmp xzdiff xzcmp": Program("-abBciqsuwy"),
        "funzip": Program(),
        "zipinfo": reader(operands="read text"),
        "tar gtar bsdtar": Program(
            """-t,--list -x,--extract,--get -c,--create -r,--append -u,--update -d,--diff,--compare --delete
            -O,--to-stdout -f,--file= -C,--directory= -v,--verbose -z,--gzip,--gunzip -j,--bzip2 -J,--xz --zstd --lzma
            -a,--auto-compress -p,--preserve-permissions -k,--keep-old-files -h,--dereference -moZ -P,--absolute-names
            --exclude= --exclude-vcs -X,--exclude-from=:read -T,--files-from=:names+run --null --wildcards --anchored
            --no-anchored --strip-components= --numeric-owner --no-same-owner --owner= --group= --mtime= --sort=
            --full-time --utc --totals --overwrite --no-recursion --remove-files -I,--use-compress-program=:run
            --to-command=:run --checkpoint-action=:run -F,--info-script=:run --index-file=:file --help --version
            --test-label --show-defaults --usage -R,--block-number -i,--ignore-zeros -B,--read-full-records -S,--sparse
            -b,--blocking-factor= --format= --posix --lzip --lzop --occurrence? --quoting-style= --warning=
            --ignore-case --no-wildcards --wildcards-match-slash --no-wildcards-match-slash --acls --xattrs --selinux
            --exclude-backups --exclude-caches --exclude-vcs-ignores --one-file-system --ignore-failed-read --mode=
            --checkpoint? --show-transformed-names,--show-stored-names --show-omitted-dirs -K,--starting-file=
            --transform,--xform= --newer-mtime= -N,--newer,--after-date=""",
            check="tar",
        ),
        "unzip": Program("-lptvzcZ:query -qoajnCLUb12 -P= -d=:wipe", "read text", ordered=True, check="unzip"),
        "zip": doer(
            "write",
            "write tree",
            "-m,--move:anywhere -T,--test,--unzip-command:run -O,--out=:file",
            preview=Program("-sf,--show-files:query -q,--quiet", single_dash=True),
        )._replace(check="zip"),
        "7z 7za 7zr 7zz": family(
            "",
            {
                "l t": Program("-slt -ba -bd -r -y", "read text", single_dash=True),
                "e x": doer("anywhere run", preview=Program("-so:query -bd -y", queried="read text", single_dash=True)),
                "h": Program("", "tree", default="always"),
                "*": doer("anywhere run"),
            },
        ),
        "unrar": family("", {"l v t lb": Program("", "read text"), "*": doer("anywhere run")}),
        "jar": family("", {"tf tvf tfv vtf -tf -tvf": _LISTING, "*": doer("anywhere run")}),
        "ar": family("", {"t tv vt tO p pv -t -tv -p": _LISTING, "*": doer("anywhere run")}),
        "cpio": Program(
            """-t,--list:query --to-stdout:query -i,--extract -v,--verbose -n,--numeric-uid-gid -c -H,--format= --quiet
            -F,--file=:read+host -I=:read+host""",
            "text",
            does="anywhere",
            queried="text",
        ),
    }
)
