"""Programs that search, compare and transform text."""

from bridge.policy.shell.programs.schema import HELP, NO_FILES, RUNS, Program, reader, table

_GREP = """-e,--regexp=:script -f,--file=:read+script -r,-R,--recursive,--dereference-recursive:deep
    -d,--directories=:deep -A,--after-context= -B,--before-context= -C,--context= -m,--max-count= -D,--devices=
    --include= --exclude= --exclude-dir= --exclude-from=:read --label= --binary-files= --binary --group-separator="""
_GREP_FLAGS = " -#EFGPiyvwxcLlosqbHhnTZzaIU --color? --ignore-case --line-number --count --files-with-matches"

PROGRAMS = table(
    {
        "cat gcat rev": reader(),
        "tac": reader("-s,--separator="),
        "head ghead": reader("-n,--lines= -c,--bytes="),
        "tail gtail": reader("-n,--lines= -c,--bytes= -s,--sleep-interval= --pid="),
        "wc": reader("--files0-from=:names"),
        "nl": reader("-bdfhilnsvw= --body-numbering= --number-width= --number-separator= --number-format="),
        "cut gcut": reader("-b,--bytes= -c,--characters= -d,--delimiter= -f,--fields= --output-delimiter="),
        "paste": reader("-d,--delimiters="),
        "join": reader("-aejotv12="),
        "comm tsort col colrm": reader("--output-delimiter="),
        "fold fmt expand unexpand": reader("-w,--width= -t,--tabs= -p,--prefix= -g,--goal="),
        "pr": reader("-h,--header= -l,--length= -w,--width= -o,--indent= -NWD="),
        "ptx": Program("-ArRfOT -w=", "read run"),
        "column": reader("-s,--separator= -o,--output-separator= -c,--output-width= -N,--table-columns= -RHWTEO="),
        "od": reader("-A,--address-radix= -j,--skip-bytes= -N,--read-bytes= -t,--format= -S="),
        "hexdump hd": reader("-e,--format= -f,--format-file=:read -n,--length= -s,--skip="),
        "strings": reader("-n,--bytes= -t,--radix= -e,--encoding="),
        "base32 basenc": reader("-w,--wrap="),
        "base64": Program("-d,-D,--decode -i,--ignore-garbage -w,--wrap= -o,--output=:output" + HELP),
        "look": reader("-t=", "text read"),
        "tr seq expr factor numfmt sleep cal ncal banner figlet": NO_FILES,
        "envsubst": NO_FILES,
        "bc": reader(),
        "cmp": reader("-i,--ignore-initial= -n,--bytes="),
        "diff colordiff": reader(
            """-r,--recursive:deep -C= -U= -W,--width= -x,--exclude= -X,--exclude-from=:read -I,--ignore-matching-lines=
            -F,--show-function-line= -L,--label= -D,--ifdef= -S,--starting-file= --from-file=:tree --to-file=:tree""",
            "tree",
        ),
        "diff3": Program("-AeE3xXimaT -L,--label= --merge --diff-program=:run"),
        "sdiff": Program("-iEZbWBalstdH -w,--width= -I= --suppress-common-lines -o,--output=:file --diff-program=:run"),
        "diffstat": Program("-bcCklmqstuv -fnprw= -o=:file"),
        "grep egrep fgrep ggrep": reader(_GREP, "text read", default="deep"),
        "rgrep": reader(_GREP, "text tree", default="always"),
        "zgrep zegrep zfgrep bzgrep xzgrep zstdgrep": Program(_GREP + _GREP_FLAGS, "text read"),
        "rg": Program(
            """-e,--regexp=:script -f,--file=:read+script --files:query --type-list:query -V,--version:query
            -h,--help:query --pre=:run --hostname-bin=:run -z,--search-zip --ignore-file=:read
            -A,--after-context= -B,--before-context= -C,--context= -g,--glob= --iglob= -t,--type= -T,--type-not=
            -m,--max-count= -M,--max-columns= -d,--max-depth,--maxdepth= -j,--threads= -r,--replace= -E,--encoding=
            --type-add= --type-clear= --color= --colors= --sort= --sortr= --max-filesize= --engine= --path-separator=
            --context-separator= --field-match-separator= --field-context-separator= --regex-size-limit=
            --dfa-size-limit= -abcFHiIlLnNopPqsSuUvwx0. --text --byte-offset --count --count-matches --fixed-strings
            --with-filename --no-filename --ignore-case --files-with-matches --files-without-match --follow
            --line-number --no-line-number --only-matching --pretty --pcre2 --quiet --case-sensitive --smart-case
            --unrestricted --multiline --multiline-dotall --invert-match --word-regexp --line-regexp --null --null-data
            --hidden --no-hidden --heading --no-heading --column --no-column --json --vimgrep --stats --trim --passthru
            --binary --crlf --no-ignore --no-ignore-vcs --no-ignore-dot --no-ignore-global --no-ignore-parent
            --no-ignore-exclude --no-ignore-files --no-messages --no-config --no-require-git --no-unicode --no-mmap
            --one-file-system --line-buffered --block-buffered --max-columns-preview --glob-case-insensitive
            --include-zero --no-context-separator --sort-files --pcre2-version:query --no-pcre2 --no-follow --no-text
            --no-multiline --no-trim --ignore --unicode --mmap
            --debug --stop-on-nonmatch --no-pre""",
            "text tree",
            default="always",
        ),
        "ag": Program(
            """-acfFilLnoQrsStuUvwz0 -ABCm? -G= -g=:script --ignore= --ignore-dir= --depth= --hidden --nocolor
            --noheading --nogroup --column --literal --python --go --js --pager=:run"""
            + HELP,
            "text tree",
            default="always",
        ),
        "sort gsort": Program(
            """-b,--ignore-leading-blanks -d,--dictionary-order -f,--ignore-case -g,--general-numeric-sort
            -i,--ignore-nonprinting -M,--month-sort -h,--human-numeric-sort -n,--numeric-sort -R,--random-sort
            -r,--reverse -V,--version-sort -cC --check? -m,--merge -s,--stable -u,--unique -z,--zero-terminated --debug
            -k,--key= -t,--field-separator= -S,--buffer-size= --sort= --parallel= --batch-size= --random-source=:read
            --files0-from=:names -o,--output=:file -T,--temporary-directory=:write --compress-program=:run"""
            + HELP,
            complete=True,
        ),
        "uniq": Program(
            """-c,--count -d,--repeated -D --all-repeated? --group? -i,--ignore-case -u,--unique -z,--zero-terminated -#
            -f,--skip-fields= -s,--skip-chars= -w,--check-chars="""
            + HELP,
            "read output",
            complete=True,
        ),
        "shuf": Program(
            """-e,--echo:query -i,--input-range= -n,--head-count= -r,--repeat -z,--zero-terminated
            --random-source=:read -o,--output=:file"""
            + HELP,
            queried="printed",
            complete=True,
        ),
        "iconv": Program("-f,--from-code= -t,--to-code= -l,--list -cs --verbose -o,--output=:output" + HELP),
        "xxd": Program(
            """-a -b -C -d -E -e -i -p -ps -plain -r -rp -u -h -v -c,-cols= -g= -l,-len= -n= -o= -s,-seek=
            -g1 -g2 -g4 -c1 -c8 -c16 -c32 -l8 -l16 -l32 -l64 -l128 -l256""",
            "read output",
            single_dash=True,
            ordered=True,
        ),
        "sed gsed": Program(
            """-n,--quiet,--silent -E,-r,--regexp-extended -s,--separate -u,--unbuffered -z,--null-data -b,--binary
            --zero-terminated --posix --debug --sandbox --follow-symlinks --line-length= -e,--expression=
            -f,--file=:read+run -i,--in-place?"""
            + HELP,
            complete=True,
            plain=True,
            check="sed",
        ),
        "awk gawk mawk nawk": Program(
            "-F,--field-separator= -v,--assign= -f,--file=:read+run+script --posix --re-interval --csv" + HELP,
            ordered=True,
            check="awk",
        ),
        "jq gojq": reader(
            "--arg== --argjson== --slurpfile==:read --rawfile==:read --indent= -L=:tree -f,--from-file=:read+script",
            "text read",
        ),
        "yq": Program(
            """-rPCMNenjycS -o,--output-format= -p,--input-format= -I,--indent= --raw-output --prettyPrint --no-colors
            -i,--inplace,--in-place:anywhere -s,--split-exp:scatter"""
            + HELP,
            check="yq",
        ),
        "xmllint": Program(
            "--format --noout --nonet --html --recover --noblanks --xpath= -o,--output=:output --version",
            check="local_only",
        ),
        "less more zless zmore": Program(
            "-cdeEfFgGiIJKmMnNqQrRsSuUwX -# --chop-long-lines --no-init --quit-if-one-screen", check="pager"
        ),
        "bat batcat": Program(
            """-p,--plain -n,--number -A,--show-all -P,--no-pager -l,--language= -r,--line-range= -H,--highlight-line=
            --style= --color= --paging= --theme= --wrap= --tabs= --pager=:run"""
            + HELP,
            check="pager",
        ),
        "pdftotext": Program("-layout -raw -q -nopgbrk -f= -l= -enc=", single_dash=True, check="pdftotext"),
        "pv": Program("-abelnpqrt -s,--size= -L,--rate-limit="),
        "pdfinfo pdffonts": reader(),
        "ed ex vi vim nvim view nano emacs code dc m4": RUNS,
    }
)
