"""Markdown as chat messages. Text is cut before its markup is written, so no cut can fall inside a tag or a fence."""

from bridge.chat.formatting.dialects import utf16_length
from bridge.chat.formatting.spans import read_markdown
from bridge.chat.formatting.splitting import split
from bridge.chat.transport import Dialect

__all__ = ["pieces", "utf16_length"]


def pieces(markdown: str, dialect: Dialect, most_characters: int) -> list[str]:
    """Each piece is valid by itself, and fits with its markup counted, in UTF-16 units. Blank text gives none."""
    # JSON can carry half of a surrogate pair, which no service accepts.
    whole = markdown.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return list(split(read_markdown(whole), dialect, most_characters))
