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
    "-a,--all -q,--quiet -s,--size --no-trunc --digests --format= -f,--filter= -n,--last=", "text"
)
_CONTAINER_QUERIES = {"ls list ps inspect history": _CONTAINER_LISTING, "pull push build": RUNS_WITH_NETWORK}
_PIP = family(
    "-V,--version:query -q,--quiet --disable-pip-version-check",
    {
        "list freeze": Program(
            """-l,--local --user -e,--editable --exclude-editable --not-required --all -v --format= --exclude=
            --disable-pip-version-check -o,--outdated:net -u,--uptodate:net""",
            "text",
        ),
        "show check": Program("-f,--files -v,--verbose", "text"),
        "config": family("", {"list get": _NAMES}),
        "cache": family("", {"dir info list": _NAMES}),
        "install download wheel index search": _INSTALLS,
    },
)


def _manager(queries: str, fetches: str, options: str = "") -> Program:
    return family(_VERSION, {queries: Program(options, "text"), fetches: _INSTALLS})


def _fetcher(subcommands: str) -> Program:
    """Nothing is a read, and these subcommands use the network as well."""
    return Program(strict=False, ordered=True, subcommands=table({subcommands: _INSTALLS}))


PROGRAMS = table(
    {
        "python pypy pypy3": Program(check="python"),
        "node nodejs": Program(check="node"),
        "bun": family("-v,--version:query", {"install i add update remove publish x create": _INSTALLS}),
        "perl": only_asked("-v -V --version"),
        "ruby php": only_asked("-v --version"),
        "lua luajit": only_asked("-v"),
        "java javac": only_asked("-version --version"),
        "gcc g++ cc c++ clang clang++ gfortran": only_asked("--version -v -dumpversion -dumpmachine"),
        """make gmake cmake ninja meson ld as gdb lldb valgrind autoconf automake bison flex protoc R Rscript julia ghc
        ocaml swift tsc ruff sqlite3 pandoc gpg bwrap fish ksh""": only_asked("--version"),
        "shellcheck": Program(
            "-a -x,--external-sources -V,--version -C,--color? -e,--exclude= -f,--format= -s,--shell= -S,--severity="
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
        "conda mamba micromamba": _manager("list info", "install create update upgrade search", "-n,--name= --json"),
        "pyenv rbenv nodenv": _manager("version versions which root prefix", "install", "--bare"),
        "npm": family(
            "-v,--version:query",
            {
                "ls list ll la explain why root prefix": Program(
                    "-g,--global -a,--all -l,--long -p,--parseable --json --depth? --omit? --prod --dev", "text"
                ),
                "config pkg": family("", {"get list ls": Program("-l,--long --json", "text")}),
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
        "gem": _manager("contents which environment", "install update fetch push search outdated"),
        "bundle bundler composer": _fetcher("_ install update add require outdated"),
        "dotnet": _fetcher("restore add tool nuget"),
        "mise asdf": _fetcher("install use upgrade plugin plugins"),
        "pkg-config pkgconf": Program(
            "--cflags --libs --static --modversion --exists --list-all --variable= --atleast-version=" + HELP, "text"
        ),
        "nm": Program(
            "-aACDglnoprSuUP --demangle? --dynamic --defined-only --undefined-only --size-sort" + HELP,
            check="response_files",
        ),
        "objdump": Program("-adDfhprRsStTxClw -j,--section= -M= --disassemble? --demangle? --no-show-raw-insn" + HELP),
        "readelf": Program("-ahlSgtesnrudVAIW -px= --wide --dynamic --symbols --dyn-syms --headers" + HELP),
        "size": Program("-ABdotx" + HELP),
        "otool": Program("-LlhtvV"),
        "c++filt": NO_FILES,
        "openssl": family(
            "",
            {
                "version": Program("-a", "text"),
                "x509": Program(
                    "-in=:read -inform= -noout -text -subject -issuer -dates -enddate -fingerprint -serial -out=:file",
                    "run",
                    single_dash=True,
                ),
                "dgst md5 sha1 sha256 sha512": Program("-md5 -sha1 -sha256 -sha512 -hex -binary -r", single_dash=True),
                "rand": Program("-hex -base64 -out=:file", "text", single_dash=True),
                "base64": Program("-d -e -A -in=:read -out=:file", "run", single_dash=True),
                "s_client s_server ocsp": RUNS_WITH_NETWORK,
            },
        ),
        "dpkg": Program(
            """-l,--list:query -L,--listfiles:query -s,--status:query -S,--search:query -p,--print-avail:query
            --get-selections:query --print-architecture:query --compare-versions:query --version:query""",
            "mention",
            does="system",
            queried="text",
        ),
        "dpkg-query": Program("-lLsSpW --list --listfiles --status --search --show -f,--showformat=", "text"),
        "rpm": Program("-q,--query:query -aflR", "mention", does="system", queried="mention", check="rpm"),
        "apt-cache": family(
            "", {"search show showpkg policy depends rdepends madison pkgnames": Program("-n", "text")}
        ),
        "apt apt-get": Program(
            "-y,--yes -q " + _VERSION,
            ordered=True,
            subcommands=table(
                {"list show search policy": Program("-a --installed --upgradable", "text"), "*": _INSTALLS}
            ),
        ),
        "brew": family(
            "--version:query --prefix:query --cellar:query",
            {"list ls leaves": Program("-1 --versions --formula --cask", "text"), "*": _INSTALLS},
        ),
        "yum dnf zypper apk pacman snap flatpak port nix nix-env cpan cpanm luarocks opam cabal": _INSTALLS,
        "docker podman": family(
            "-v,--version:query",
            {
                "ps images inspect history version info port": _CONTAINER_LISTING,
                "logs": Program("-f,--follow -t,--timestamps -n,--tail= --since= --until=", "text"),
                "container image volume network": family("", _CONTAINER_QUERIES),
                "pull push login search build buildx": RUNS_WITH_NETWORK,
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
