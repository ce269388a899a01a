"""Running the hub and looking after its hosts."""

import click

from bridge.cli.commands.common import cwd_option, finish, json_option


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="0 picks a free one.  [default: 8787]")
@click.option("--listen", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="The address to listen on.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option("--demo", is_flag=True, help="Need no account: play a scripted model on a sample project.")
@click.option("--service", is_flag=True, help="Run as `bridge service` does: read service.env, and print no token.")
def serve(port: int | None, listen: str, no_open: bool, demo: bool, service: bool) -> None:
    """Run the hub until Ctrl-C."""
    from bridge.cli.serve import serve

    finish(serve(listen, port, open_browser=not (no_open or service), demo=demo, as_service=service))


@click.command()
@click.option("--prove", is_flag=True, help="Make each host try to write in each mode, with a scripted model.")
@click.option("--live", is_flag=True, help="After asking, run one short turn on each of your own logins.")
@click.option("--yes", is_flag=True, help="With --live, do not ask.")
@click.option(
    "--host", "names", multiple=True, metavar="HOST", help="With --prove or --live, only this host. Can be repeated."
)
@json_option
def doctor(prove: bool, live: bool, yes: bool, names: list[str], as_json: bool) -> None:
    """Check the hosts, their logins and the sandbox. Exits 1 if no host is ready.

    --prove needs no account and works in a scratch home. It exits 1 on a leak, or if nothing could be proved.

    --live uses your plan or key, in a scratch project. It exits 1 if a step failed, or if no host is ready.
    """
    if prove and live:
        raise click.UsageError("Choose one of --prove and --live.")
    if yes and not live:
        raise click.UsageError("--yes goes with --live.")
    if live:
        from bridge.cli.live import check_live, confirm

        if not yes:
            confirm(names)
        finish(check_live(names, as_json))
    if prove:
        from bridge.cli.prove import run

        finish(run.prove(names, as_json))
    if names:
        raise click.UsageError("--host goes with --prove or --live.")
    from bridge.cli.doctor import doctor

    finish(doctor(as_json))


@click.group()
def hosts() -> None:
    """Install hosts and list their models and agents."""


@hosts.command()
@click.argument("names", metavar="[HOST[@VERSION]]...", nargs=-1)
def install(names: list[str]) -> None:
    """Put the tested versions in the data folder, with npm. All hosts if none is named.

    Where two major versions are tested, you keep the one that you have used. HOST@2 names another.
    """
    from bridge.cli.hosts import install_named

    finish(install_named(names))


@hosts.command()
@click.argument("host")
def models(host: str) -> None:
    """List a host's models, with their levels of effort."""
    from bridge.cli.hosts import list_models

    finish(list_models(host))


@hosts.command()
@cwd_option
@click.argument("host")
def agents(host: str, cwd: str) -> None:
    """List the host's own agents that a session can run as."""
    from bridge.cli.agents import list_agents

    finish(list_agents(host, cwd))
