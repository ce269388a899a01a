"""Programs that search, compare and transform text."""

from bridge.policy.shell.programs.schema import HELP, NO_FILES, RUNS, Program, reader, table

_GREP = """-e,--regexp=:script -f,--file=:read+script -r,-R,--recursive,--dereference-recursive:deep
    -d,--directories=:deep -A,--after-context= -B,--before-context= -C,--context= -m,--max-count= -D,--devices=
    --include= --exclude= --exclude-dir= --exclude-from=:read --label= --binary-files= --binary --group-separator="""
_GREP_FLAGS = """ -#EFGPiyvwxcLlosqbHhnTZzaIU --color? --ignore-case --line-number --count --files-with-matches
    --extended-regexp --fixed-strings --invert-match --word-regexp --only-matching --quiet --no-filename"""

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
        "comm tsort col colrm colcrt ul": reader("--output-delimiter="),
        "fold fmt expand unexpand": reader("-w,--width= -t,--tabs= -p,--prefix= -g,--goal="),
        "pr": reader("-h,--header= -l,--length= -w,--width= -o,--indent= -NWD="),
        "ptx": Program("-ArRfOT -wgFSW= -bio=:read", "read run"),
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
        "diff3": Program(
            """-A,--show-all -e,--ed -E,--show-overlap -3,--easy-only -x,--overlap-only -Xi -m,--merge -a,--text
            -T,--initial-tab -L,--label= --strip-trailing-cr --diff-program=:run"""
        ),
        "sdiff": Program(
            """-EZH -i,--ignore-case -b,--ignore-space-change -W,--ignore-all-space -B,--ignore-blank-lines -a,--text
            -l,--left-column -s,--suppress-common-lines -t,--expand-tabs -d,--minimal -w,--width= --tabsize=
            -I,--ignore-matching-lines= --strip-trailing-cr -o,--output=:file --diff-program=:run"""
        ),
        "diffstat": Program("-bcCklmqstuv -fnprw= -o=:file", check="shell_names"),
        "grep egrep fgrep ggrep": reader(_GREP, "text read", default="deep"),
        "rgrep": reader(_GREP, "text tree", default="always"),
        "zgrep zegrep zfgrep bzgrep bzegrep bzfgrep xzgrep xzegrep xzfgrep zstdgrep": Program(
            _GREP + _GREP_FLAGS, "text read"
        ),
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
            --debug --stop-on-nonmatch --no-pre --pre-glob= --no-search-zip --no-binary --no-crlf --no-stats --no-json
            --auto-hybrid-regex --no-fixed-strings --no-invert-match --no-encoding --ignore-vcs --require-git --messages
            --ignore-file-case-insensitive --hyperlink-format= --trace --passthrough --generate=:query""",
            "text tree",
            default="always",
        ),
        "ag": Program(
            """-acfFilLnoQrsStuUvwz0 -ABCm? -G= -g=:script --ignore= --ignore-dir= --depth= --hidden --nocolor
            --noheading --nogroup --column --literal --python --go --js --count --ignore-case --case-sensitive
            --smart-case --files-with-matches --files-without-matches --word-regexp --invert-match --only-matching
            --unrestricted --skip-vcs-ignores --stats --vimgrep --numbers --nofilename --pager=:run"""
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
        "iconv": Program("-f,--from-code= -t,--to-code= -l,--list -c -s,--silent --verbose -o,--output=:output" + HELP),
        "xxd": Program(
            """-a,-autoskip -b,-bits -C,-capitalize -d -E -e -i,-include -p,-ps,-plain,-postscript -r,-revert -rp -u -h
            -v,-version -c,-cols= -g,-groupsize= -l,-len= -n= -o= -s,-seek=""",
            "read output",
            single_dash=True,
            ordered=True,
            check="xxd",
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
            """-F,--field-separator= -v,--assign= -f,--file=:read+run+script --posix --re-interval --csv --sandbox
            --traditional --lint? --bignum --characters-as-bytes --non-decimal-data"""
            + HELP,
            ordered=True,
            check="awk",
        ),
        "jq gojq": reader(
            "--arg== --argjson== --slurpfile==:read --rawfile==:read --indent= -L=:tree -f,--from-file=:read+script",
            "text read",
        ),
        "yq": Program(
            """-rPCMNenjycS -o,--output-format= -p,--input-format= -I,--indent= --raw-output --prettyPrint --no-colors
            -Y --yaml-output --compact-output --sort-keys --exit-status --null-input --no-doc --tojson --colors
            --unwrapScalar? -i,--inplace,--in-place:anywhere -s,--split-exp:scatter"""
            + HELP,
            check="yq",
        ),
        "xmllint": Program(
            """--format --noout --nonet --html --recover --noblanks --xpath= --pretty= --encode= --nowarning --nsclean
            --nocdata --dropdtd --huge --xmlout --stream --debug --pedantic -o,--output=:output --version""",
            "read+url",
        ),
        "less more zless zmore bzless bzmore xzless xzmore zstdless": Program(
            """-cdeEfFgGiIJKLmMnNqQrRsSuUwWX -# --chop-long-lines --no-init --quit-if-one-screen --quit-at-eof
            --RAW-CONTROL-CHARS --LINE-NUMBERS --ignore-case --squeeze-blank-lines --no-lessopen""",
            check="pager",
        ),
        "bat batcat": Program(
            """-p,--plain -n,--number -A,--show-all -P,--no-pager -l,--language= -r,--line-range= -H,--highlight-line=
            --style= --color= --paging= --theme= --wrap= --tabs= --decorations= --terminal-width= --file-name=
            -L,--list-languages --list-themes -f,--force-colorization -m,--map-syntax= --pager=:run"""
            + HELP,
            check="pager",
        ),
        "pdftotext": Program(
            """-layout -raw -q -nopgbrk -nodiag -bbox -bbox-layout -tsv -htmlmeta -f= -l= -r= -x= -y= -W= -H=
            -enc= -eol=""",
            single_dash=True,
            check="pdftotext",
        ),
        "pv": Program("-abelnpqrt -s,--size= -L,--rate-limit="),
        "pdfinfo pdffonts": reader(operands="read+url"),
        "pdfimages pdfdetach": Program(
            "-list:query -f= -l=", "read+url mention", does="anywhere", queried="read+url", single_dash=True
        ),
        "json_pp": Program("-json_opt=", single_dash=True),
        "ed ex vi vim nvim view nano emacs code dc m4": RUNS,
    }
)
