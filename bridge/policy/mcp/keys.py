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

ALWAYS_OUTPUTS = word_set("output out outfile outdir save saveas export download write dump")
"""Name a file even with no word such as `path` after them, and whatever the value looks like."""

OUTPUTS = ALWAYS_OUTPUTS | word_set("dest destination dst")
SOURCES = word_set("source src from input in template original")
PLACES = word_set("cwd workdir root project workspace working repo repository base vault")
"""Where a tool works, as opposed to what it changes."""

FORMATS = word_set("""
    json yaml yml text txt plain markdown md html xml csv tsv table wide name raw base64 png jpeg pdf full summary
    compact concise detailed content files count stdout inline - true false
""")
"""Values of `output` that are not a file."""

FREE_TEXT = with_plurals("""
    content text body string str code line pattern regex query search find replace replacement repl old new value data
    message comment description title source patch diff
""")
"""A key that ends in one of these may hold anything, so a value like `/x` shows nothing."""

CONTAINERS = word_set("arguments args params parameters options edits operations actions steps pipeline")
"""Servers often accept these, and lists of paths, as JSON in a string."""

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

ACTIONS = word_set("action operation")
"""Selectors that are seldom a mere filter, so a value that is not understood counts against a read."""

STEPS = word_set("actions operations steps")
"""Lists whose items choose their action by `type`."""

LOOSE_SELECTORS = word_set("mode")
"""Sometimes choose that too, but cannot show that a call only reads."""

CODE = word_set("script initscript javascript js shell shellcommand commandline exec eval")
"""Hold code that the tool would run."""

STATEMENTS = word_set("sql statement statements stmt cypher sqlquery graphql gql")
QUERIES = word_set("query queries q")

SWITCHES = word_set(
    "fix autofix write apply save delete remove overwrite inplace create update commit persist ack consume"
)
"""A true value turns a check into a change."""

SWITCH_PREFIXES = word_set("create delete save write mark")
"""The same as a key's first word: `create_if_missing`."""

EDITING_SWITCHES = word_set("fix autofix write save overwrite inplace")

BODIES = word_set("body payload data formdata")

REPLACEMENTS = word_set("replacement replacewith rewrite newstr newstring newtext")

PATCHES = word_set("patch diff input patchtext patchcontent unifieddiff")

WRITING_STAGES = frozenset({"$out", "$merge"})
"""Aggregation stages that store their result."""

COMMAND_LINES = CODE | STATEMENTS | word_set("command commands cmd args arguments argv code query")
"""Text whose single words may be paths."""
