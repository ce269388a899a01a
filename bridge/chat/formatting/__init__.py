"""Markdown as chat messages. Text is cut before its markup is written, so no cut can fall inside a tag or a fence."""

from bridge.chat.formatting.dialects import utf16_length
from bridge.chat.formatting.spans import read_markdown
from bridge.chat.formatting.splitting import split
from bridge.chat.transport import Dialect
from bridge.model.jsontext import well_formed

__all__ = ["pieces", "utf16_length"]


def pieces(markdown: str, dialect: Dialect, most_characters: int) -> list[str]:
    """Each piece is valid by itself, and fits with its markup counted, in UTF-16 units. Blank text gives none."""
    return list(split(read_markdown(well_formed(markdown)), dialect, most_characters))
