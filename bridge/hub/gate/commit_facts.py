"""Looking at the repositories in which a call would commit or push, before the policy decides on it."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from bridge.hub.checkouts.placing import with_shared_start
from bridge.hub.git import sensitive
from bridge.hub.journal.journal import Journal
from bridge.model.calls import Action
from bridge.model.files import FileFacts
from bridge.policy.facts import Facts
from bridge.policy.guards.commits import commits_or_pushes, steps_by_folder
from bridge.policy.shell.programs import find_program
from bridge.policy.touches import touches


async def with_repositories(
    files: FileFacts, action: Action, facts: Facts, journal: Journal, env: Mapping[str, str]
) -> FileFacts:
    """Runs no git for a call that can neither commit nor push."""
    steps, aliases, git = steps_by_folder(action, facts, {}), {}, find_program("git")
    if any(git and step.name not in (git.subcommands or ()) for _, step in steps):
        aliases = await asyncio.to_thread(sensitive.aliases_in, facts.places.workspace, env)
        steps = steps_by_folder(action, facts, aliases)
    if not any(commits_or_pushes(step) for _, step in steps):
        return files
    session = with_shared_start(journal.state, journal.log)
    known = (each.worktree for each in journal.log.sessions() if each.worktree)
    worktrees = {each.path: each for each in known if each.state == "open"}
    pushes = [step for _, step in steps if step.name == "push"]
    written = (each.path for each in touches(action, facts) if each.access == "write")
    line = sensitive.Line(
        pushed=[word for step in pushes for word in step.words] if pushes else None,
        created=[path for path in written if not facts.disk.exists(path)],
        inits=any(step.name == "init" for _, step in steps),
    )
    repositories = {
        folder: await asyncio.to_thread(sensitive.facts_of, folder, line, session, worktrees, env)
        for folder in dict.fromkeys(folder for folder, _ in steps)
    }
    return replace(files, repositories=repositories, git_aliases=aliases)
