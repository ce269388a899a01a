"""How a program is described.

`options` is a list of entries such as `-o,--output=:output`: the spellings, what the option takes, and its roles.
`-abc` stands for three options, and `-#` for any digit. `=` takes a value, `==` two, and `?` one only if attached.

`operands` gives the roles of each operand in turn, and the last stands for all the rest. Roles are joined with `+`:

    text, printed     not a file; `printed` may reach another command, so it is searched for secrets if need be
    read, tree        a file or a listing that is read; the contents of everything below a folder
    names             a file that lists other files to read
    url, host         is fetched instead if it is a URL; if it has the form `host:path`
    mention           may name a file
    revision          a git revision, or a path after `--`; `compared` may be a path anywhere
    here, folder      reads the current folder; moves to this one first
    file, output      a file that is written to; for `output`, `-` is standard output
    write, wipe       a file that is changed; a folder with everything below it
    scatter, anywhere writes files of unknown names below the current folder; anywhere
    repo, config, userconfig    changes a git repository, its configuration or the user's
    net, run, system  uses the network; runs other code; changes processes or the system
    deep              makes `read` and `write` operands recursive
    script            stands in for the first operand, as `grep -e` does
    query             turns `does` off, and puts `queried` in place of `operands`
"""

from collections.abc import Mapping
from typing import NamedTuple


class Program(NamedTuple):
    options: str = ""
    operands: str = "read"
    strict: bool = True
    """Only the listed options are vouched for. False only if no option at all could do more than is listed."""
    does: str = ""
    """The roles that apply whatever the arguments."""
    queried: str = "read"
    default: str = ""
    """When the current folder stands in for a missing operand: "always", or only if "deep"."""
    complete: bool = False
    """Every long option is listed, so an abbreviation can be trusted."""
    ordered: bool = False
    """Options end at the first operand."""
    single_dash: bool = False
    """`-name` is one option, not a cluster."""
    plain: bool = False
    """Its writes count as plain file operations."""
    subcommands: "Mapping[str, Program] | None" = None
    """"" is the program with no subcommand, and "*" any that is not listed."""
    check: str = ""
    """The function in `checks/` that judges what a table cannot."""
    preview: "Program | None" = None
    """A writer's listing or dry run. It stands in if one of its `query` options is given, and none that it lacks."""


def table(entries: Mapping[str, Program]) -> dict[str, Program]:
    """Each key holds one or more names. `.` is kept for the shell's own; `_` stands for no subcommand."""
    return {"" if name == "_" else name: program for names, program in entries.items() for name in names.split()}


def reader(options: str = "", operands: str = "read", default: str = "") -> Program:
    """A program that only reads, whatever its arguments. Options are listed only to tell operands from values."""
    return Program(options, operands, strict=False, default=default)


def doer(does: str, operands: str = "mention", options: str = "", *, preview: Program | None = None) -> Program:
    """A program that is never a read, except as its `preview`."""
    return Program(options, operands, strict=False, does=does, preview=preview)


def family(options: str, subcommands: Mapping[str, Program], *, single_dash: bool = False) -> Program:
    return Program(options, ordered=True, single_dash=single_dash, subcommands=table(subcommands))


def only_asked(options: str, otherwise: str = "run") -> Program:
    """A program that is a read only with one of these options, such as `--version`, and nothing else."""
    queries = " ".join(f"{option}:query" for option in options.split())
    return Program(queries, "mention", does=otherwise, queried=otherwise.replace(" ", "+"), single_dash=True)


HELP = " --help --version"
NO_FILES = reader(operands="text")
RUNS = doer("run")
CHANGES_SYSTEM = doer("system")
USES_NETWORK = doer("net")
RUNS_WITH_NETWORK = doer("net run")
