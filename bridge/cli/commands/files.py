"""A session's files."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@click.option("--name", metavar="TEXT", help="List the files whose paths match.")
@click.option("--search", metavar="TEXT", help="List the lines that hold TEXT, in PATH or in all files.")
@click.option("--case", is_flag=True, help="With --search, tell upper from lower case.")
@click.option("--word", is_flag=True, help="With --search, match only whole words.")
@json_option
@click.argument("session")
@click.argument("path", default="")
def files(session: str, path: str, name: str | None, search: str | None, case: bool, word: bool, as_json: bool) -> None:
    """List, print or search a session's files, with keys masked.

    PATH starts at the session's folder. A search that finds nothing exits with 1.
    """
    from bridge.cli import files

    if name is not None and (search is not None or path):
        raise click.UsageError("--name goes with neither --search nor PATH.")
    if search is None and (case or word):
        raise click.UsageError("--case and --word go with --search.")
    if name is not None:
        finish(files.find_names(session, text_of(name), as_json))
    if search is not None:
        finish(files.find_text(session, {"q": text_of(search), "path": path, "case": case, "word": word}, as_json))
    finish(files.show(session, path, as_json))


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the whole path and the line, and open nothing.")
@click.argument("session")
@click.argument("place", metavar="PATH[:LINE]")
def open_file(session: str, place: str, only_print: bool) -> None:
    """Open a session's file in $VISUAL or $EDITOR.

    PATH can be as an answer gives it: app.ts:95 will do if only one file has that name.
    """
    from bridge.cli.files import open_place

    finish(open_place(session, place, only_print))


@click.command()
@click.option("--save", "save_in", metavar="DIR", help="Save them in this folder, and print their paths.")
@json_option
@click.argument("session")
def images(session: str, save_in: str | None, as_json: bool) -> None:
    """List or save the images that a session and its workers made.

    No file is replaced. With no image, it exits with 1.
    """
    from bridge.cli.images import images

    finish(images(session, save_in, as_json))
