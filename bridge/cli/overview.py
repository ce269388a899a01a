"""What `bridge --help` lists: the daily commands with their summaries, then the others' names by topic."""

import click

DAILY = {
    "Start": ("doctor", "serve", "new", "run", "dispatch"),
    "Follow": ("ls", "attach", "send", "stop"),
    "Finish": ("diff", "undo", "commit", "merge", "discard", "pr"),
}
TOPICS = {
    "Cards": ("cards", "answer", "overrule", "refuse-cards"),
    "Permissions": ("rules", "grant", "ports", "trust", "keys", "check", "audit", "reviewer"),
    "Sessions": ("fork", "continue", "resume", "handback", "export", "rm"),
    "Their work": ("files", "open", "images", "ps", "preview", "setup", "verify", "revert", "resolve", "push"),
    "While away": ("away", "schedule", "budget", "limits", "service", "chat", "devices"),
    "Agents": ("hosts", "library", "mcp", "memory", "playbooks", "routing", "style", "peers"),
    "Elsewhere": ("machines", "acp"),
    "Data": ("disk", "prune", "backup"),
}
_WHOLE = "bridge.whole_help"


def _show_whole(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        context.meta[_WHOLE] = True
        click.echo(context.get_help())
        context.exit()


help_all_option = click.option(
    "--help-all", is_flag=True, is_eager=True, expose_value=False, callback=_show_whole, help="Describe every command."
)


def list_commands(program: click.Group, context: click.Context, formatter: click.HelpFormatter) -> None:
    described = DAILY | TOPICS if context.meta.get(_WHOLE) else DAILY
    width = max(len(name) for names in described.values() for name in names)
    for title, names in described.items():
        with formatter.section(title):
            room = formatter.width - width - 6
            formatter.write_dl([(name.ljust(width), program.commands[name].get_short_help_str(room)) for name in names])
    if described is DAILY:
        with formatter.section("More"):
            formatter.write_dl([(title, " ".join(names)) for title, names in TOPICS.items()])
    formatter.write_paragraph()
    formatter.write_text("`bridge COMMAND --help` has a command's options.")
