"""Whether a database statement (SQL, Cypher or GraphQL) only reads. What is not understood does not."""

import re

from bridge.policy.mcp.words import word_set

_OPENERS = word_set("select with show describe desc explain values table match return unwind optional from")

_CHANGES = word_set("""
    insert update delete merge upsert create alter drop truncate grant revoke into set call exec execute copy load
    attach detach vacuum remove foreach lock pragma do shutdown kill backup restore dbcc reconfigure nextval
    begin commit rollback deny disable enable use next refresh install checkpoint updatetext writetext waitfor
""")

# Any other function might be one that changes something, such as `setval` or `pg_terminate_backend`.
_BEFORE_PARENTHESIS = _OPENERS | word_set("""
    all and any as between by case distinct else except exists filter group having in intersect join lateral like not
    on or over some then union using when where
    abs array array_agg avg cast ceil char char_length coalesce collect concat convert count date date_add date_diff
    date_format date_part date_sub date_trunc datediff datetime decimal dense_rank extract first_value floor format
    greatest group_concat id if ifnull isnull json_agg json_extract jsonb_agg keys labels lag last_value lead least
    left len length lower ltrim max min mod month now nullif numeric percentile_cont position power rank replace right
    round row_number rtrim size split_part sqrt stddev strftime string_agg substr substring sum to_char to_date top
    trim type unnest upper varchar version year
""")

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
# Dialects disagree on where these end a string or start a comment, so they could hide a second statement.
_UNCLEAR = re.compile(r"""\\|--|/\*|//|#|\$\w*\$|'''|\"\"\"|\[[^\][]*['"`]|\]\]|\bq'""", re.I)
_GRAPHQL_QUERY = re.compile(r"\s*(?:\{|query\b[^{;]*\{)")
_STATEMENT = re.compile(
    r"""(?:^|;)[\s(]*(?:
        select\b.*?(?:\bfrom\b|\binto\b|\w\() | with\s+\w+\s+as\s*\( | (?:insert|merge|replace)\s+(?:\w+\s+){0,2}into\b
        | update\s+\S+\s+set\b | delete\s+from\b | truncate\s+table\b | (?:match|create|merge)\s*\( | mutation\b[^{]*\{
        | (?:create|drop|alter)\s+(?:table|database|schema|index|view|user|role|function)\b
    )""",
    re.I | re.S | re.X,
)
_LONGEST = 20_000


def looks_like_statement(text: str) -> bool:
    """Tells a statement from the words of a search."""
    return _STATEMENT.search(text[:_LONGEST]) is not None


def only_reads(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    if _GRAPHQL_QUERY.match(text):
        return not re.search(r"\b(?:mutation|subscription|call)\b|;|[\"']\s*:", text, re.I)
    if _UNCLEAR.search(text):
        return False
    bare = _QUOTED.sub(" _quoted ", text.lower())
    statements = [part for part in bare.split(";") if part.strip()]
    return bool(statements) and not re.search("['\"`]", bare) and all(map(_statement_reads, statements))


def _statement_reads(statement: str) -> bool:
    # Digits are left out of the words because some dialects read `1into` as two tokens.
    words = re.findall(r"[^\W\d]\w*", statement)
    called = [name for name, opens in re.findall(r"([\w.]+)\s*(\(?)", statement) if opens]
    return (
        bool(words) and words[0] in _OPENERS and _CHANGES.isdisjoint(words) and _BEFORE_PARENTHESIS.issuperset(called)
    )
