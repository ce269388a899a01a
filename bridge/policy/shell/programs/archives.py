"""Archivers and compressors."""

from bridge.policy.shell.programs.schema import Program, doer, family, reader, table

_COMPRESSOR = """-c,--stdout,--to-stdout:query -t,--test:query -h,--help:query -V,--version:query -k,--keep
    -d,--decompress,--uncompress -f,--force -q,--quiet -v,--verbose -# --fast --best """


def _compressor(options: str) -> Program:
    return Program(_COMPRESSOR + options, "read+write", check="compress")


_LISTING = Program("", "read text", check="response_files")

PROGRAMS = table(
    {
        "gzip gunzip pigz unpigz": _compressor("-l,--list:query -nN -r,--recursive:deep -S,--suffix="),
        "bzip2 bunzip2 pbzip2 compress uncompress": _compressor("-zs"),
        "xz unxz lzma unlzma": _compressor("-l,--list:query -ze -T,--threads= -F,--format= --robot"),
        "zstd unzstd": _compressor("-l,--list:query -zT -r:deep -o=:file"),
        "zcat gzcat bzcat xzcat lzcat": reader("-r,--recursive:deep -S,--suffix="),
        "zstdcat lz4cat": Program("-dfqv"),
        "zdiff zcmp bzdiff xzdiff": Program("-abciqsuwy"),
        "zipinfo": reader(operands="read text"),
        "tar gtar bsdtar": Program(
            """-t,--list -x,--extract,--get -c,--create -r,--append -u,--update -d,--diff,--compare --delete
            -O,--to-stdout -f,--file= -C,--directory= -v,--verbose -z,--gzip,--gunzip -j,--bzip2 -J,--xz --zstd --lzma
            -a,--auto-compress -p,--preserve-permissions -k,--keep-old-files -h,--dereference -moZ -P,--absolute-names
            --exclude= --exclude-vcs -X,--exclude-from=:read -T,--files-from=:names+run --null --wildcards --anchored
            --no-anchored --strip-components= --numeric-owner --no-same-owner --owner= --group= --mtime= --sort=
            --full-time --utc --totals --overwrite --no-recursion --remove-files -I,--use-compress-program=:run
            --to-command=:run --checkpoint-action=:run -F,--info-script=:run --index-file=:file --help --version""",
            check="tar",
        ),
        "unzip": Program("-lptvzcZ:query -qoajnCL1 -d=:wipe", "read text", ordered=True, check="unzip"),
        "zip": doer(
            "write",
            "write tree",
            "-m,--move:anywhere -T,--test,--unzip-command:run -O,--out=:file",
            preview=Program("-sf,--show-files:query -q,--quiet", single_dash=True),
        ),
        "7z 7za 7zz": family(
            "", {"l t": Program("-slt -ba", "read text", single_dash=True), "*": doer("anywhere run")}
        ),
        "unrar": family("", {"l v t lb": Program("", "read text"), "*": doer("anywhere run")}),
        "jar": family("", {"tf tvf -tf -tvf": _LISTING, "*": doer("anywhere run")}),
        "ar": family("", {"t tv p -t -tv": _LISTING, "*": doer("anywhere run")}),
        "cpio": Program("-t,--list:query -iv --quiet", "text", does="anywhere", queried="text"),
    }
)
