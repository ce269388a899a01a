"""What a person should know before trusting a session."""

from bridge.cli.client import Client, Json
from bridge.cli.hints import runnable
from bridge.cli.terminal import Terminal


async def show_caveats(client: Client, session: Json, terminal: Terminal) -> None:
    hub = await client.call("GET", "hub")
    if hub["demo"]:
        terminal.line("Demo: the model is scripted. The host and the gate are real.", fg="yellow")
    if session["capped"]:
        terminal.line(f"Mode: {session['mode']}, not {session['requested_mode']}. {session['capped']}", fg="yellow")
    if not hub["sandbox"]["available"] and session["mode"] != "full":
        terminal.line(runnable(f"Running {hub['sandbox']['summary']}. `bridge doctor` has the remedy."), fg="yellow")
    elif hub["sandbox"].get("gaps") and session["mode"] != "full":
        terminal.line(runnable(f"Sandbox: {hub['sandbox']['summary']}. `bridge doctor` lists its limits."), dim=True)
