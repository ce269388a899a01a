"""The nouns of tool names, and the names of kinds of server. Data only."""

from bridge.policy.mcp.words import with_plurals, word_set

STATES = with_plurals("status info detail stat history log")
"""Make a noun of the word before them: `build_status`."""

REPORTS = with_plurals("""
    status info information detail stat statistic summary overview health usage diagnostic outline hierarchy help
    capability forecast direction distance elevation price trend insight instruction reflog shortlog
""") | word_set("top thinking sequentialthinking screenshot callers callees news weather about analytics")
"""A name with no verb that ends in one of these returns it: `cluster_health`."""

RECORDS = with_plurals("""
    history log metadata schema version metric definition reference tree structure documentation balance quote activity
""") | word_set("""
    docs problems errors warnings dependencies dependents symbols replies messages requests events results changes
    implementations discussions
""")
"""The same, but a verb that the lists lack could act on these, so each word before must be known as a subject."""

INFORMATION = REPORTS | RECORDS

SUBJECTS = with_plurals("""
    account api app browser build call chat cluster code commit company console container conversation deployment
    document git hover index job kubectl library network node order package page pipeline server service stock system
    table test thread transaction type workflow workspace
""")

VIEWS = word_set("current recent latest my")
"""A name with no verb that opens with one of these returns something: `current_user`."""

FILLERS = word_set("tool mcp v api multi batch bulk all local")

WHOLE_FILES = with_plurals("file directory dir folder notebook workbook codebase docx xlsx pdf pptx ipynb gitignore")
FILES = WHOLE_FILES | with_plurals("symbol cell worksheet") | word_set("fs filesystem")

FILE_PARTS = with_plurals("line code regex patch diff edit hunk import function class method source refactoring")
"""Parts of a file when the verb edits, but common in other senses too."""

TEXT = with_plurals("text content string str block range")

BESIDE_FILES = with_plurals("""
    comment permission link label tag member collaborator metadata watcher request lock webhook
""")
"""After a file noun these are the real object: `add_file_comment`."""

NOT_FILES = with_plurals("""
    memory observation entity relation issue ticket comment message email mail review task todo event record item
    user channel process terminal session config configuration setting breakpoint kernel clipboard query secret
    database collection pod resource dashboard alert invoice order contact label pr policy cache key project plan
""")
"""Objects that are not files, even on a server that mostly edits files."""

GIT = word_set("git")
PULL_REQUESTS = word_set("pr prs")
REPOSITORY = with_plurals("branch commit repository repo worktree submodule stash")

GIT_LISTINGS = word_set("branch branches tag tags remote remotes worktree worktrees config")
"""Git commands that list when given nothing and change when given more."""

COMMANDS = word_set("command cmd shell bash sh zsh powershell terminal script repl process ssh sudo cli")

STATEMENTS = word_set("sql query queries cypher graphql statement ddl dml gql")

DATABASE_OBJECTS = word_set("sql cypher graphql gql database db")

PROSE = word_set("docs documentation knowledge web")
"""A query of these is words, even if it quotes a statement."""

TABS = with_plurals("page tab window url browser")

BROWSER_VIEWS = word_set("snapshot screenshot")

# Kinds of server, by a word in the server's name or the tool's.

BROWSERS = word_set("""
    browser playwright puppeteer chrome chromium devtools selenium firefox webdriver browserbase browsermcp stagehand
    safari cdp
""")

FILE_SERVERS = word_set("""
    filesystem fs file files editor serena jetbrains intellij pycharm webstorm vscode neovim nvim vim emacs xcode ide
    lsp languageserver desktopcommander excel word powerpoint ppt docx xlsx obsidian jupyter notebook
""")
"""Whatever these edit is a file on this machine."""

MEMORIES = word_set("memory memories mem mem0 knowledge knowledgegraph scratchpad graphiti zep")

DATABASES = word_set("""
    sql postgres postgresql pg mysql mariadb sqlite mssql sqlserver oracle duckdb motherduck clickhouse snowflake
    bigquery redshift athena trino databricks supabase neon planetscale cockroach cockroachdb turso libsql d1 neo4j
    cassandra couchbase db database dbhub graphql singlestore tidb
""")

FORGES = word_set("github gitlab gitea forgejo bitbucket gitee codeberg azuredevops ado gerrit sourcegraph gh")

HOSTED = FORGES | word_set("""
    gdrive drive googledrive dropbox box onedrive sharepoint s3 gcs r2 minio nextcloud webdav ftp sftp ssh slack notion
    confluence jira atlassian linear figma gmail google gsheets gdocs sentry huggingface e2b daytona
    kubernetes k8s
""")
"""The paths that these take are paths on the service."""
