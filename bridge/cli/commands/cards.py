"""The cards that wait for a person."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@json_option
def cards(as_json: bool) -> None:
    """List the open cards, of every machine."""
    from bridge.cli.cards import list_cards

    finish(list_cards(as_json))


@click.command()
@click.argument("card")
@click.argument("words", nargs=-1)
def answer(card: str, words: tuple[str, ...]) -> None:
    """Show a card, and answer it.

    WORDS are what you would type at its prompt, such as `y` or `n too risky`. Without them, it asks.
    """
    from bridge.cli.cards import answer

    finish(answer(card, text_of(" ".join(words)).strip()))
