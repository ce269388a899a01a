"""`bridge rules`."""

import shlex
from typing import get_args

import click

from bridge.cli.commands.common import (
    finish,
    json_option,
)

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True)
_cwd = click.option("--cwd", type=_FOLDER, default=".", help="The project. The current folder if left out.")


@click.group()
def rules() -> None:
    """Say once what agents may do. Deny beats ask, and ask beats allow."""


@rules.command("list")
@_cwd
@json_option
def list_rules(cwd: str, as_json: bool) -> None:
    """List your rules, and those that came with the project. Exits 1 if a file is broken or a rule is unclear."""
    from bridge.cli.rules import list_rules

    finish(list_rules(cwd, as_json))


@rules.command(context_settings={"allow_extra_args": True})
@click.argument("decision", type=click.Choice(["allow", "ask", "deny"], case_sensitive=False))
@click.option("--prefix", multiple=True, metavar="WORDS", help="A command that starts with these words.")
@click.option("--command", multiple=True, metavar="LINE", help="Exactly this command.")
@click.option("--edit", multiple=True, metavar="PATH", help="Changing this path. A relative one is in the workspace.")
@click.option("--read", multiple=True, metavar="PATH", help="Reading this path.")
@click.option("--mcp", multiple=True, metavar="SERVER.TOOL", help="An MCP tool. TOOL can hold *.")
@click.option("--domain", multiple=True, metavar="HOST", help="A host, or *.example.com for it and all below it.")
@click.option("--project", type=_FOLDER, help="Only in this project, such as `.`.")
@click.option("--session", metavar="SESSION", help="Only in this session and its workers.")
@click.option("--note", metavar="TEXT", help="Your own remark.")
@click.option("--dry-run", is_flag=True, help="Show how it is understood and what it would catch, and save nothing.")
def add(
    decision: str,
    project: str | None,
    session: str | None,
    note: str | None,
    dry_run: bool,
    **patterns: tuple[str, ...],
) -> None:
    """Add a rule for each pattern given. It holds in all projects unless you name one, or a session."""
    from bridge.cli.rules import add_rules
    from bridge.model.rules import RuleKind

    named = [(kind, pattern) for kind in get_args(RuleKind) for pattern in patterns[kind]]
    if words := " ".join(click.get_current_context().args):
        # To guess the kind, or which option lost its quotes, could save a rule that allows more or denies less.
        if named:
            raise click.UsageError(f"{words!r} is left over. Put a pattern of several words in quotes.")
        raise click.UsageError(
            f"Say what {words!r} is: --prefix {shlex.quote(words)} for a command, or --edit, --read, --mcp or --domain."
        )
    if not named:
        raise click.UsageError(
            "Say what the rule is about, with --prefix, --command, --edit, --read, --mcp or --domain."
        )
    if project and session:
        raise click.UsageError("Give --project or --session, not both.")
    finish(add_rules(decision, named, {"project": project, "session": session, "note": note}, dry_run))


@rules.command()
@click.argument("ids", metavar="RULE...", nargs=-1, required=True)
def remove(ids: list[str]) -> None:
    """Remove rules, by their ids in `bridge rules list`."""
    from bridge.cli.rules import remove_rules

    finish(remove_rules(ids))


@rules.command()
@click.argument("ids", metavar="RULE...", nargs=-1, required=True)
def restore(ids: list[str]) -> None:
    """Put back rules that you removed, by their ids."""
    from bridge.cli.rules import restore_rules

    finish(restore_rules(ids))


@rules.command()
@click.argument("folder", type=_FOLDER, default=".")
@click.option("--revoke", is_flag=True, help="Take the trust back.")
@click.option("--yes", is_flag=True, help="Show the rules, but do not ask.")
def trust(folder: str, revoke: bool, yes: bool) -> None:
    """Put a project's own allow rules in force. They are in its .bridge/rules.toml, and hold until they change."""
    from bridge.cli.rules import revoke_trust, trust_project

    finish(revoke_trust(folder) if revoke else trust_project(folder, yes))


@rules.command("import")
@_cwd
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Only this host's rules. Can be repeated.")
@click.option(
    "--trust-project", is_flag=True, help="Take the project's allow rules even if its host has not trusted it."
)
@click.option("--dry-run", is_flag=True, help="Report, and save nothing.")
def import_rules(cwd: str, hosts: tuple[str, ...], trust_project: bool, dry_run: bool) -> None:
    """Copy the rules in the hosts' own settings. It reads yours and the project's, and reports what it skips."""
    from bridge.cli.rules import import_rules

    finish(import_rules(cwd, hosts, trust_project, dry_run))
