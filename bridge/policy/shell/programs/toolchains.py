"""Compilers, interpreters, package managers and container tools.

A tool is left out of the reads if even its queries run what the project names: cargo and rustc (`rust-toolchain.toml`),
yarn and pnpm (`yarnPath`, `packageManager`), Maven, Gradle and pytest.
"""

from bridge.policy.shell.programs.schema import (
    HELP,
    NO_FILES,
    RUNS,
    RUNS_WITH_NETWORK,
    Program,
    doer,
    family,
    only_asked,
    table,
)

_INSTALLS = doer("net run")
_VERSION = "--version:query"
_NAMES = Program("", "text")
_CONTAINER_LISTING = Program(
    "-a,--all -q,--quiet -s,--size -l,--latest --no-trunc --digests --format= -f,--filter= -n,--last= --type=", "text"
)
_CONTAINER_QUERIES = {
    "inspect history port diff": _CONTAINER_LISTING,
    "logs": Program("-f,--follow -t,--timestamps -n,--tail= --since= --until= --details", "text"),
    "stats": Program("-a,--all --no-stream --no-trunc --format=", "text"),
    # Further operands are handed to `ps`, which podman may run inside the container.
    "top": Program("", "text run"),
    "pull push build": RUNS_WITH_NETWORK,
}
# To openssl a file's name is a URI, which it may fetch.
_OPENSSL_INPUT = "-in=:read+host -inform= -outform= -noout -text -out=:file "
_PIP = family(
    "-V,--version:query -q,--quiet --no-color --disable-pip-version-check",
    {
        "list freeze": Program(
            """-l,--local --user -e,--editable --exclude-editable --not-required --all -v --format= --exclude=
            --disable-pip-version-check -o,--outdated:net -u,--uptodate:net --verbose --no-color --include-editable
            --path=:read""",
            "text",
        ),
        "show check": Program("-f,--files -v,--verbose", "text"),
        "inspect": Program("--local --user", "text"),
        "hash": Program("-a,--algorithm="),
        "help": _NAMES,
        "config": family("", {"list get debug": Program("--user --global --site", "text")}),
        "cache": family("", {"dir info list": _NAMES}),
        "install download wheel index search": _INSTALLS,
    },
)


def _manager(queries: str, fetches: str, options: str = "") -> Program:
    return family(_VERSION, {queries: Program(options, "text"), fetches: _INSTALLS})


def _openssl(options: str) -> Program:
    return Program(_OPENSSL_INPUT + options, "run", single_dash=True)


def _fetcher(subcommands: str) -> Program:
    """Nothing is a read, and these subcommands use the network as well."""
    return Program(strict=False, ordered=True, subcommands=table({subcommands: _INSTALLS}))


PROGRAMS = table(
    {
        "python pypy pypy3": Program(check="python"),
        "node nodejs": Program(check="node"),
        "bun": family("-v,--version:query", {"install i add update remove publish x create": _INSTALLS}),
        "perl": only_asked("-v -V --version"),
        "ruby": only_asked("-v --version"),
        "php": only_asked("-v --version -m -i --ini")._replace(preview=Program("-l:query", ordered=True)),
        "lua luajit": only_asked("-v"),
        "java javac": only_asked("-version --version -help --help"),
        "gcc g++ cc c++ clang clang++ gfortran": only_asked(
            "--version -v -dumpversion -dumpfullversion -dumpmachine -print-search-dirs"
        ),
        "make gmake": only_asked("-v --version"),
        "sqlite3": only_asked("-version --version"),
        """cmake ninja meson ld as gdb lldb valgrind autoconf automake bison flex protoc R Rscript julia ghc
        ocaml swift tsc ruff pandoc gpg bwrap fish ksh""": only_asked("--version"),
        "shellcheck": Program(
            """-a -x,--external-sources -V,--version -C,--color? -e,--exclude= -f,--format= -s,--shell= -S,--severity=
            -i,--include= -o,--enable= --norc --list-optional"""
        ),
        "ffmpeg ffprobe": only_asked("-version"),
        "pip": _PIP,
        "uv": family(
            "-V,--version:query",
            {
                "pip tool python": _fetcher("install sync compile upgrade run"),
                "add remove sync lock publish self": _INSTALLS,
            },
        ),
        "uvx pipx bunx corepack": _INSTALLS,
        "poetry pdm pipenv hatch": _fetcher("install add update lock sync publish"),
        "conda mamba micromamba": family(
            "-V,--version:query",
            {
                "list info": Program("-n,--name= --json -e --export --explicit --envs --base", "text"),
                "env": family("", {"list": Program("--json", "text"), "create update": _INSTALLS}),
                "install create update upgrade search": _INSTALLS,
            },
        ),
        "pyenv rbenv nodenv": _manager("version versions which root prefix", "install", "--bare"),
        "npm": family(
            "-v,--version:query -g,--global",
            {
                "ls list ll la explain why root prefix": Program(
                    """-g,--global -a,--all -l,--long -p,--parseable --json --depth? --omit? --prod --dev --production
                    --include? --link --package-lock-only --workspaces""",
                    "text",
                ),
                "config pkg": family("", {"get list ls": Program("-l,--long -g,--global --json", "text")}),
                "get": _NAMES,
                "version": Program("--json", "run"),
                "run run-script": Program("--json", "run"),
                "query": _NAMES,
                """install i ci add update up upgrade uninstall publish view info show outdated audit search login
                whoami ping create""": _INSTALLS,
            },
        ),
        "yarn": _fetcher("_ install add up upgrade remove publish dlx info outdated audit create"),
        "pnpm": _fetcher("install i add up update remove publish dlx view outdated audit create fetch"),
        "deno": family("-V,--version:query", {"install add cache upgrade publish": _INSTALLS}),
        "go": family(
            "",
            {
                "version": Program("-m -v", single_dash=True),
                "env": Program("-json -changed -w:anywhere -u:anywhere", "text", single_dash=True),
                "help": _NAMES,
                "get install": _INSTALLS,
                "mod": _fetcher("download tidy vendor"),
                "fmt": doer("scatter run"),
            },
        ),
        "gofmt": Program("-l -d -e -s -r= -w", "tree", single_dash=True, ordered=True, check="formatter"),
        "cargo": _fetcher("install fetch add update publish search login vendor"),
        "rustup": _fetcher("install update toolchain component target self"),
        "gem": _manager("list contents which environment env", "install update fetch push search outdated"),
        "bundle bundler composer": _fetcher("_ install update add require outdated"),
        "dotnet": _fetcher("restore add tool nuget"),
        "mise asdf": _fetcher("install use upgrade plugin plugins"),
        "pkg-config pkgconf": Program(
            """--cflags --libs --static --modversion --exists --list-all --variable= --atleast-version= --exact-version=
            --max-version= --cflags-only-I --libs-only-l --libs-only-L --print-requires --print-provides
            --print-variables --print-errors"""
            + HELP,
            "text",
        ),
        "nm": Program(
            """-aABCDglnoprsSuUvP -f,--format= -t,--radix= --demangle? --dynamic --defined-only --undefined-only
            --size-sort --extern-only --numeric-sort --reverse-sort --no-sort --print-size --print-file-name
            --line-numbers --debug-syms"""
            + HELP,
            check="response_files",
        ),
        "objdump": Program(
            """-adDfFghiprRsStTxClwz -j,--section= -M,--disassembler-options= -b,--target= -m,--architecture= -W?
            --disassemble? --demangle? --no-show-raw-insn --disassemble-all --file-headers --section-headers --headers
            --private-headers --all-headers --syms --dynamic-syms --reloc --dynamic-reloc --full-contents --source
            --line-numbers --wide --dwarf? --start-address= --stop-address="""
            + HELP
        ),
        "readelf": Program(
            """-ahlSgtesnrudVAIWCDcz -p,--string-dump= -x,--hex-dump= -w? --debug-dump? --wide --dynamic --symbols
            --syms
            --dyn-syms --headers --all --file-header --program-headers --segments --section-headers --sections --notes
            --relocs --version-info --arch-specific --demangle?"""
            + HELP
        ),
        "addr2line": Program("-afCips -e,--exe=:read --functions --demangle? --inlines --pretty-print" + HELP, "text"),
        "size": Program("-ABGdotx --format= --radix= --totals --common" + HELP),
        "otool": Program("-LlhtvV"),
        "c++filt": NO_FILES,
        "openssl": family(
            "",
            {
                "version": Program("-abdfopv", "text"),
                "x509": _openssl(
                    """-subject -issuer -dates -startdate -enddate -fingerprint -serial -pubkey -modulus -hash -purpose
                    -subject_hash -issuer_hash -email -ocsp_uri -sha1 -sha256 -md5 -ext= -checkend= -checkhost=
                    -nameopt="""
                ),
                "req": _openssl("-subject -verify -pubkey -modulus"),
                "crl": _openssl("-issuer -lastupdate -nextupdate -fingerprint"),
                "rsa ec pkey": _openssl("-pubin -pubout -check -modulus"),
                "asn1parse": _openssl("-i -dump"),
                "verify": Program("-CAfile=:read -untrusted=:read+host -verbose", "read+host", single_dash=True),
                "prime": Program("-hex", "text", single_dash=True),
                "list": Program(
                    "-commands -digest-commands -digest-algorithms -cipher-algorithms", "run", single_dash=True
                ),
                "ciphers": Program("-v -V -s", "text", single_dash=True),
                "dgst md5 sha1 sha224 sha256 sha384 sha512": Program(
                    "-md5 -sha1 -sha224 -sha256 -sha384 -sha512 -sha3-256 -hex -binary -r -c -hmac= -out=:file",
                    single_dash=True,
                ),
                "rand": Program("-hex -base64 -out=:file", "text", single_dash=True),
                "base64 enc": Program("-d -e -a -base64 -A -in=:read -out=:file", "run", single_dash=True),
                "s_client s_server ocsp": RUNS_WITH_NETWORK,
            },
        ),
        "dpkg": Program(
            """-l,--list:query -L,--listfiles:query -s,--status:query -S,--search:query -p,--print-avail:query
            --get-selections:query --print-architecture:query --compare-versions:query --version:query
            --print-foreign-architectures:query -V,--verify:query -C,--audit:query -c,--contents:query
            -I,--info:query -f,--field:query --no-pager""",
            "mention",
            does="system",
            queried="mention",
        ),
        "dpkg-deb": doer(
            "anywhere",
            preview=Program(
                "-c,--contents:query -I,--info:query -f,--field:query -W,--show:query --fsys-tarfile:query",
                queried="read text",
                ordered=True,
            ),
        ),
        "dpkg-query": Program(
            "-lLsSpW --list --listfiles --status --search --show -f,--showformat= --no-pager", "text"
        ),
        "apt-mark": family("", {"showauto showmanual showhold": _NAMES}),
        "apt-config": family("", {"dump": _NAMES}),
        "rpm": Program(
            "-q,--query:query -aflRicd --last --requires --provides --scripts --changelog --whatprovides",
            "mention",
            does="system",
            queried="mention",
            check="rpm",
        ),
        "apt-cache": family(
            "",
            {
                "search show showpkg showsrc policy depends rdepends madison pkgnames stats": Program(
                    "-n,--names-only -f,--full --installed --recurse", "text"
                )
            },
        ),
        "apt apt-get": Program(
            "-y,--yes -q " + _VERSION,
            ordered=True,
            subcommands=table(
                {
                    "list show search policy depends rdepends": Program(
                        "-a,--all-versions --installed --upgradable --upgradeable --manual-installed --names-only",
                        "text",
                    ),
                    "*": _INSTALLS,
                }
            ),
        ),
        "brew": family(
            "--version:query --prefix:query --cellar:query",
            {"list ls leaves": Program("-1 --versions --formula --cask", "text"), "*": _INSTALLS},
        ),
        "pacman": doer("net run", preview=Program("-Q,--query:query -deiklmnoqstu", queried="text")),
        "yum dnf zypper apk snap flatpak port nix nix-env cpan cpanm luarocks opam cabal": _INSTALLS,
        "docker podman": family(
            "-v,--version:query",
            {
                **_CONTAINER_QUERIES,
                "ps images version info": _CONTAINER_LISTING,
                "container": family("", {**_CONTAINER_QUERIES, "ls list ps": _CONTAINER_LISTING}),
                "image volume network": family(
                    "", {"ls list inspect history": _CONTAINER_LISTING, "pull push build": RUNS_WITH_NETWORK}
                ),
                "context": family("", {"ls list show inspect": _CONTAINER_LISTING}),
                "system": family("", {"df info": Program("-v,--verbose --format=", "text")}),
                "login search buildx": RUNS_WITH_NETWORK,
                # The others load the compose file, which can include one from another machine.
                "compose": family(
                    "",
                    {
                        "version": Program("--short -f,--format=", "run"),
                        "ls": Program("-a,--all -q,--quiet --format= --filter=", "run"),
                        "pull push build": _INSTALLS,
                    },
                ),
            },
        ),
        "kubectl helm oc": RUNS_WITH_NETWORK,
        "terraform tofu": _fetcher("init plan apply destroy import refresh"),
        "hg svn": _fetcher("clone pull push checkout co update up commit ci"),
        "npx rustc mvn gradle pytest tox nox just black mypy": RUNS,
    }
)
