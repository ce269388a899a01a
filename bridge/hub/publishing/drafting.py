"""The first words for a pull request, from the session's commits, its last answer and the project's template."""

import re

from bridge.hub.publishing.feedback import sources_in
from bridge.hub.publishing.site import PublishingSite
from bridge.model import events, textfiles

_TEMPLATE = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?", re.IGNORECASE)
_SUMMARY = re.compile(r"^#{1,4} +\W*(summary|description|describe|what|changes|overview)\b.*\n?", re.I | re.MULTILINE)
_MAX_PART = 30_000


def last_answer(site: PublishingSite) -> str:
    session = site.session
    said = (each for each in site.registry.log.replay(session.id, ("message",)) if isinstance(each, events.Message))
    text = ["", *(each.text for each in said if each.role == "assistant" and not each.agent)][-1]
    result = session.worker and session.worker.result
    text = result.summary if result and result.summary else text
    # This machine's paths mean nothing to a reviewer, and tell of the user.
    for folder in (site.repository.root, session.project):
        text = text.replace(f"{folder}/", "").replace(str(folder), ".")
    return text.replace(f"{site.remotes.account.places.home}/", "~/").strip()


def closing_line(site: PublishingSite, repository: str) -> str:
    """For a session that began from an issue, or a worker of one."""
    session = site.session
    family = (*(session.worker.above if session.worker else ()), *session.earlier, session.id)
    issue = next((each for id in family for each in sources_in(site.registry.log, id) if "/issues/" in each), "")
    where, _, number = issue.partition("://")[2].partition("/issues/")
    return issue and f"Closes {f'#{number}' if where.lower() == repository.lower() else issue}"


def words_for(site: PublishingSite, commits: list[str], is_all: bool, answer: str, closing: str) -> tuple[str, str]:
    """The title and the body. `commits` come newest first, and hold all of the work if `is_all`. Blocks."""
    options = ("--no-walk=unsorted", "--no-merges", "--encoding=UTF-8", "--format=%x00%s%x00%b%x00")
    fields = site.repository.git.raw("rev-list", *options, *commits, "--").split(b"\0") if commits else []
    texts = [each.decode(errors="replace").strip() for each in fields]
    subjects, bodies = texts[1::3][::-1], texts[2::3]
    if is_all and len(subjects) == 1:
        title, summary = subjects[0], bodies[0] or answer
    else:
        title = site.session.title or next(iter(subjects), "")
        summary = _joined(answer, "\n".join(f"- {each}" for each in subjects))
    summary, template = _joined(summary[:_MAX_PART], closing), _template(site)[:_MAX_PART]
    at = found.end() if (found := _SUMMARY.search(template)) else 0
    return (title or site.branch or "Changes")[:256], _joined(template[:at], summary, template[at:])


def _joined(*parts: str) -> str:
    return "\n\n".join(each.strip() for each in parts if each.strip())


def _template(site: PublishingSite) -> str:
    """From the commit at which the session began, so that neither a link nor the agent chooses what is posted."""
    worktree, git = site.session.worktree, site.repository.git
    base = worktree and worktree.based_on
    # For a stranger's branch, the trusted commit holds only control files.
    target = base.target if base and not base.pull else None
    commit = target or (worktree and worktree.trusted_commit) or site.start or "HEAD"
    rows = (row.partition("\t") for row in git.fields("ls-tree", "-z", commit, "--", ".", ".github/", "docs/"))
    found = {path: head.split()[2] for head, _, path in rows if head.startswith("100") and _TEMPLATE.fullmatch(path)}
    if not found:
        return ""
    first = min(found, key=lambda path: (not path.startswith(".github/"), "/" in path))
    return textfiles.decode(git.raw("cat-file", "blob", found[first]), errors="replace").replace("\r\n", "\n")
