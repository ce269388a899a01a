"""The names of arguments. Data only."""

from bridge.policy.mcp.words import with_plurals, word_set

PATHS = with_plurals("""
    path file filename filepath pathname dir directory dirname folder cwd workdir root attachment notebook workbook
""")
"""A key that ends in one of these holds a path."""

PATH_SUFFIXES = word_set("name names list")
"""Skipped at the end of a key: `file_name`, `file_list`."""

QUALIFIERS = word_set("in within under relative")
"""A key's head is the word before these: `pathInProject`."""

ENDS = with_plurals("source src destination dest dst target from to output out input location")
"""The ends of a move or a copy: paths for a tool that handles files, or when the value looks like one."""

OUTPUTS = word_set("output out outfile outdir save saveas export download dest destination dst write dump")
SOURCES = word_set("source src from input in template original")
PLACES = word_set("cwd workdir root project workspace working repo repository base vault")
"""Where a tool works, as opposed to what it changes."""

NOT_ON_DISK = word_set("""
    json xml key field property url uri api http request endpoint route remote object import module package class
    symbol element heading node exclude ignore
""")
"""`json_path` and `import_path` are not files."""

SYMBOL_PATHS = frozenset({("name", "path")})

LOCAL = word_set("local")

ADDRESSES = with_plurals("url uri href link endpoint website site domain")

REMOTE = word_set("""
    owner bucket bucketname projectid repoid repositoryid reposlug driveid fileid folderid siteid sandboxid
    containerid pod podname
""")
"""Keys, with their words joined, that place the call's relative paths on a service."""

SELECTORS = word_set("action operation op method command subcommand cmd verb httpmethod requestmethod tool toolname")
"""Choose what a multiplexed tool does."""

LOOSE_SELECTORS = word_set("mode")
"""Sometimes choose that too, but cannot show that a call only reads."""

CODE = word_set("script initscript javascript js shell shellcommand commandline exec eval")
"""Hold code that the tool would run."""

STATEMENTS = word_set("sql statement statements cypher sqlquery graphql gql")
QUERIES = word_set("query queries q")

SWITCHES = word_set("fix autofix write apply save delete remove overwrite inplace create update commit persist")
"""A true value turns a check into a change. Only as a key's first word."""

EDITING_SWITCHES = word_set("fix autofix write save overwrite inplace")

MARKS = frozenset({"markread", "markasread", "markseen", "markasseen", "ack", "consume"})

REPLACEMENTS = word_set("replacement replacewith rewrite newstr newstring newtext")

PATCHES = word_set("patch diff input patchtext patchcontent unifieddiff")

WRITING_STAGES = frozenset({"$out", "$merge"})
"""Aggregation stages that store their result."""

COMMAND_LINES = CODE | STATEMENTS | word_set("command commands cmd args arguments argv code query")
"""Text whose single words may be paths."""
