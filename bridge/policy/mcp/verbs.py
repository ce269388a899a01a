"""The verbs of tool names. Data only."""

from bridge.policy.mcp.words import word_set

# Verbs that read.

READS = word_set("""
    get describe retrieve find show inspect lookup explain summarize summarise compare analyze analyse calculate
    estimate explore locate enumerate discover recall peek examine detect identify diagnose recommend geocode
    scrape ls cat grep rg glob whoami pwd exists think hget hgetall mget lrange smembers zrange xrange llen
""")
"""Never nouns, so they are the verb wherever they stand."""

READS_OR_NOUNS = word_set("""
    list read search fetch view query count check diff preview browse tail head stat validate aggregate ping blame
""")
"""Also things that another verb can act on: `update_list`, `mark_read`, `view_refresh`."""

READING = READS | READS_OR_NOUNS

QUESTIONS = word_set("is has can who what which where when why how")
"""A name that opens with one of these is a question."""

# Verbs that change something.

EDITS = word_set("""
    write edit replace insert append prepend patch overwrite rewrite reformat refactor save modify multiedit substitute
""")
"""Change the contents of their object, which is most often a file."""

FILE_VERBS = EDITS | word_set("""
    create update delete remove rm del add move mv copy cp rename make new put push upload touch truncate trash
    apply format fix undo redo revert restore set clear merge unmerge duplicate upsert organize sort change erase
    compress decompress zip unzip unpack generate scaffold sync chmod chown convert split protect unprotect
    highlight align indent reorder cut paste
""")
"""Write files when their object is a file or a piece of one."""

FILE_COMMANDS = word_set("""
    mkdir rmdir chmod chown unzip untar symlink sed refactor reformat autofix multiedit codemod scaffold
""")
"""Write files whatever their object."""

PRODUCES = word_set("""
    download export save dump render generate convert print capture record backup extract compress zip screenshot
""")
"""Make something that an output path would store."""

SAVES = word_set("download export save dump screenshot")
"""Even a plain `path` given to one of these is where the result goes."""

MOVES = word_set("move mv rename copy cp duplicate")
KEEPS_SOURCE = PRODUCES | word_set("copy cp duplicate unzip unpack decompress")
TRANSFERS = word_set("upload attach import download export save")
"""Carry a file between this machine and a service."""

EXECUTES = word_set("run execute exec eval evaluate")

RUNS = EXECUTES | word_set("""
    invoke spawn launch compile install uninstall reinstall rebuild rerun debug
    build test interact
""")

CHANGES_REPOSITORY = word_set("commit checkout rebase cherrypick stash unstage amend squash")
"""Change a repository whatever their object."""

CHANGES = (
    FILE_VERBS
    | FILE_COMMANDS
    | (PRODUCES - {"screenshot"})
    | RUNS
    | CHANGES_REPOSITORY
    | word_set("""
    abandon abort accept ack acknowledge acquire activate adjust advance alter annotate answer approve archive ask
    assign associate assume attach authenticate authorize ban bind block book bookmark boot broadcast bump burn buy
    call cancel charge checkin choose claim clean cleanup click clone close comment compact complete compose configure
    confirm connect consume continue cordon deactivate decline decr decrement demote deny deploy deposit deprecate
    dequeue deregister destroy detach disable discard disconnect dismiss dispatch dispose downgrade draft drag drain
    draw drop embed emit empty emulate enable end enqueue enroll enter escalate evict expire expunge favorite fill
    finalize finish flag flush follow force forget fork forward freeze grant handle hide hover ignore import incr
    increment index ingest init initialize initiate inject invalidate invite join keep kick kill label leave like
    link load lock login logout manage mark memorize migrate mint moderate mount mutate mute notify open optimize order
    pause pay perform persist pin place play pop populate post press promote propose provision prune publish pull
    purchase purge queue raise react reassign reboot receive redeem refresh refund register reindex reject release
    reload remember renew reopen reorder repair replay reply report request reschedule reserve reset resize resolve
    respond restart resume retry revoke roll rollback rollout rotate scale schedule seed select sell send setup share
    ship shutdown sign skip snooze stage star start stop store submit subscribe suspend swap swipe switch tag take tap
    terminate toggle track trade train transfer transform transition trigger turn tweet type upgrade use vacuum void
    vote wake watch wipe withdraw
    bundle enrich mirror nuke prepare redact scrub shelve silence strip suppress tidy trim
    hset hdel hmset mset lpush rpush lpop rpop lrem sadd srem zadd zrem xadd xdel getset getdel setex
""")
)

CHANGES_OR_NOUNS = word_set("""
    answer archive backup block book bookmark build call capture change charge checkout comment commit compose debug
    deploy deposit download draft dump edit end export favorite fix flag fork format grant import index invite label
    link load lock login merge new open order patch pin place play post pull purchase push queue record refund release
    reply report request rollout run scale schedule set setup share stage star start stash store sync tag test track
    trade transfer transition trash trigger tweet type update upgrade upload use vote watch zip
""")
"""Objects when a reading verb comes first: `get_commit`, `list_open_issues`."""

MOSTLY_NOUNS = word_set("""
    book bookmark build comment commit compose debug label order place release stash tag test type zip
""")
"""Objects even when they come first, if a word that reads follows: `commit_list`, `build_status`."""

OFTEN_HARMLESS = word_set("""
    ask extract load open resolve select convert generate render hover manage index report request prepare
""")
"""Often name a tool that only reads, so a hint may settle it."""

DISPATCHES = word_set("manage request query")
"""Leave it to an argument to say what happens."""

AFTER_OBJECT = word_set("list search read show view")
"""The verb when one of MOSTLY_NOUNS comes before it."""

AFTER_READING = FILE_VERBS | word_set("run download export import")
"""The verb when it ends a name that opens with one of READS_OR_NOUNS: `view_update`."""

BEFORE_OBJECT = word_set("update set edit push")
"""The verb when it directly follows one of READS_OR_NOUNS: `list_set_item`."""

LOOK_UPS = {
    "resolve": word_set("id ids name uri url symbol"),
    "convert": word_set("time timezone currency unit units"),
}
"""Changing verbs, and the objects with which they only read."""

FALSE_READS = {
    "check": word_set("item task todo box checkbox"),
    "show": word_set("notification message dialog toast"),
    "fetch": word_set("origin upstream remote remotes"),
}
"""Reading verbs, and the objects with which they do not."""

STARTS = word_set("start send write call open create new")
"""Run something when their object is a command or a terminal."""

MOVES_REFERENCES = word_set("merge push pull clone fork revert stage tag")
"""Change a repository when the server hosts repositories."""

ON_REPOSITORY = FILE_VERBS | word_set("switch clone fork init reset pull stage")
ON_FILE_PARTS = EDITS | word_set("apply delete format undo fix")
ON_TEXT = EDITS - {"insert", "save"}

UNDOING_PREFIXES = ("un", "re", "de", "auto", "bulk", "batch")
"""Make a changing verb from another: `unassign`, `redeploy`."""

NOT_PREFIXED = word_set("design recall remark")

CONJUNCTIONS = word_set("and or then")

PHRASES = {
    ("pull", "request"): "pr",
    ("pull", "requests"): "prs",
    ("merge", "request"): "pr",
    ("merge", "requests"): "prs",
    ("cherry", "pick"): "cherrypick",
    ("check", "out"): "checkout",
    ("check", "in"): "checkin",
    ("check", "off"): "complete",
    ("log", "in"): "login",
    ("log", "out"): "logout",
    ("look", "up"): "lookup",
    ("go", "to"): "goto",
    ("read", "only"): "readonly",
    ("get", "set"): "getset",
    ("get", "del"): "getdel",
    ("get", "rid"): "remove",
    ("shut", "down"): "shutdown",
    ("take", "screenshot"): "screenshot",
    ("capture", "screenshot"): "screenshot",
    ("screen", "capture"): "screenshot",
}
"""Pairs that mean something other than their words."""

# Browsers.

NAVIGATES = word_set("navigate goto back forward reload refresh wait resize scroll visit")
MOVES_TABS = word_set("open new select switch close activate focus create")
"""Navigation when their object is a page or a tab."""

# Values of `method` and the like.

READING_METHODS = word_set("get head options")
REQUESTS = word_set("fetch http request curl rest")
"""In the name of a tool whose `method` is that of HTTP."""

READING_COMMANDS = word_set("view")
"""Any other `command` that seems to read may be a program, such as `find`."""
