"""Programs that list, find, describe and change files."""

from bridge.policy.shell.programs.schema import HELP, NO_FILES, Program, doer, reader, table

_COPYING = """-t,--target-directory= -T,--no-target-directory -f,--force -i,--interactive -n,--no-clobber -v,--verbose
    -u --update? --strip-trailing-slashes"""
_OWNERSHIP = "-R,--recursive:deep --reference=:read+script --from="

PROGRAMS = table(
    {
        "ls dir vdir gls": reader(
            "-I,--ignore= --hide= -w,--width= -T,--tabsize= --sort= --time= --time-style= --format= --block-size=",
            default="always",
        ),
        "eza exa lsd": reader("-L,--level= --depth= -I,--ignore-glob= -s,--sort=", default="always"),
        "du": reader(
            "-d,--max-depth= -B,--block-size= -t,--threshold= --exclude= -X,--exclude-from=:read --files0-from=:names",
            default="always",
        ),
        "df": reader("-B,--block-size= -t,--type= -x,--exclude-type="),
        "stat gstat": reader("-c,--format= --printf="),
        "readlink greadlink realpath namei lsattr getfacl getcap mountpoint dircolors": reader(
            "--relative-to= --relative-base="
        ),
        "getfattr": reader("-n,--name= -e,--encoding= -m,--match="),
        "basename dirname pathchk": reader(operands="printed"),
        "which whereis": NO_FILES,
        "locate mlocate plocate": reader("-d,--database=:read -l,-n,--limit=", "text"),
        "mdfind mdls": reader("-onlyin", "mention"),
        "find gfind": Program(check="find"),
        "tree": Program(
            """-adlfxqNQpugshDFvtcUriASnCXJ -LPIHT= -o=:file --gitignore --ignore-case --matchdirs --prune --noreport
            --charset= --filelimit= --si --du --timefmt= --inodes --device --dirsfirst --filesfirst --sort= --info
            --nolinks --metafirst --fromfile --gitfile=:read"""
            + HELP,
            default="always",
            check="tree",
        ),
        "fd fdfind": Program(
            """-H,--hidden -I,--no-ignore --no-ignore-vcs -u,--unrestricted -s,--case-sensitive -i,--ignore-case
            -g,--glob --regex -F,--fixed-strings -a,--absolute-path -l,--list-details -L,--follow -p,--full-path
            -0,--print0 -1 -q,--quiet -d,--max-depth= --min-depth= --exact-depth= -E,--exclude= --prune -t,--type=
            -e,--extension= -S,--size= --changed-within= --changed-before= -o,--owner= -c,--color= -j,--threads=
            --max-results= --show-errors --no-ignore-parent --no-require-git --and= --newer= --older= --strip-cwd-prefix
            --ignore-file=:read --path-separator= --format= --batch-size= --change-newer-than= --change-older-than=
            --no-hidden --ignore --ignore-vcs --no-follow --relative-path
            --one-file-system --search-path=:read --base-directory=:folder
            -x,--exec=:run -X,--exec-batch=:run"""
            + HELP,
            "text read",
            default="always",
            check="fd",
        ),
        "file": Program(
            """-b,--brief -i,--mime -I --mime-type --mime-encoding --extension -L,--dereference -h,--no-dereference
            -k,--keep-going -z,--uncompress -Z -s,--special-files -N,--no-pad -n,--no-buffer -r,--raw -0,--print0 -Ev
            -l,--list -F,--separator= -e,--exclude= -P,--parameter= -f,--files-from=:names -m,--magic-file=:read
            --apple --exclude-quiet= -c,--checking-printout -C,--compile:scatter"""
            + HELP
        ),
        """md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum cksum sum shasum md5 xxhsum
        crc32""": reader("-a,--algorithm= -l,--length= -c,--check:names"),
        "cloc": Program(
            "--by-file --quiet --json --csv --exclude-dir= --include-lang= --exclude-ext=", "tree", check="shell_names"
        ),
        "tokei": Program("-f,--files -C,--compact -e,--exclude= -s,--sort= -t,--types=", "tree", default="always"),
        "mkdir": Program("-p,--parents -v,--verbose -m,--mode=", "write", strict=False, does="write", plain=True),
        "rmdir": Program("", "write", strict=False, does="write", plain=True),
        "touch": Program(
            "-d,--date= -t= -r,--reference=:read --time=", "write", strict=False, does="write", plain=True
        ),
        "rm": Program("-r,-R,--recursive:deep", "write", strict=False, does="write", plain=True, check="remove"),
        "cp": Program(
            _COPYING
            + """ -r,-R,--recursive,-a,--archive:deep -pdHLPxc --preserve? --no-preserve= --reflink? --sparse=
            --dereference --no-dereference --remove-destination""",
            strict=False,
            plain=True,
            check="copy",
        ),
        "mv": Program(_COPYING, strict=False, plain=True, check="move"),
        "ln link": Program(_COPYING + " -s,--symbolic -r,--relative", strict=False, check="copy"),
        "install": Program(
            _COPYING + " -cCDp -d,--directory -m,--mode= -o,--owner= -g,--group= --strip-program=:run", check="copy"
        ),
        "unlink mkfifo mknod trash trash-put dos2unix unix2dos": doer("write", "write"),
        "hardlink": doer(
            "write", "wipe", preview=Program("-n,--dry-run:query -v,--verbose -c,--content", queried="tree")
        ),
        "shred": doer("write", "write", "-n,--iterations= -s,--size="),
        "truncate fallocate": doer("write", "write", "-s,--size= -l,--length= -o= -r,--reference=:read"),
        "chmod": doer("write", "text write", _OWNERSHIP + " -rwxXst:script"),
        "chown chgrp": doer("write", "text write", _OWNERSHIP),
        "chattr setfattr chflags xattr": doer("write", "write", "-R:deep -mxnv="),
        # `--test` covers only the files after it, so options end at the first.
        "setfacl": doer("write", "write", "-R:deep -mx=", preview=Program("--test:query -bkR -mx=", ordered=True)),
        "mktemp": Program(
            "-p= --tmpdir? --suffix=",
            strict=False,
            check="mktemp",
            preview=Program("-u,--dry-run:query -d,--directory -q,--quiet -p= --tmpdir? --suffix=", queried="text"),
        ),
        "tee": Program("-a,--append -i,--ignore-interrupts -p --output-error?" + HELP, "file", complete=True),
        "sponge": doer("", "file"),
        "dd": Program(check="dd"),
        "split": doer("scatter", "read mention", "-abClt= -n,--number= --filter=:run")._replace(check="split"),
        "csplit": doer("scatter", "read mention", "-bnf="),
        "apply_patch applypatch": Program(check="apply_patch"),
        "rename": doer("run anywhere"),
        "patch": doer(
            "scatter",
            "write read",
            "-pFBzD= -i,--input=:read -o,--output=:output -d,--directory=:folder",
            # Not `-o`: even in a dry run it creates its file, or prints the one that the patch names.
            preview=Program(
                """--dry-run:query -p,--strip= -F,--fuzz= -i,--input=:read -R,--reverse -N,--forward -f,--force
                -t,--batch -s,--silent,--quiet -l,--ignore-whitespace -u,--unified --verbose --binary -c,--context
                -n,--normal -E,--remove-empty-files -d,--directory=:folder --no-backup-if-mismatch"""
            ),
        ),
    }
)
