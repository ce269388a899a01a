"""The data folder and what lives where in it."""

import hashlib
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bridge.model.errors import StorageError
from bridge.model.textfiles import write_atomically


@dataclass(frozen=True, slots=True)
class DataFolder:
    root: Path

    @classmethod
    def locate(cls, env: Mapping[str, str]) -> "DataFolder":
        named = env.get("BRIDGE_HOME")
        return cls(Path(os.path.realpath(os.path.expanduser(named or platformdirs.user_data_dir("bridge")))))

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.runs.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"Cannot use the data folder {self.root}: {error.strerror}. Set BRIDGE_HOME to a folder you can write."
            ) from error

    def share_hosts_of(self, other: "DataFolder") -> None:
        """Makes a temporary data folder that has the tested copies of the hosts that `other` has."""
        self.root.mkdir(mode=0o700, parents=True)
        self.hosts.symlink_to(other.hosts)

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def rules(self) -> Path:
        return self.root / "rules.toml"

    @property
    def playbooks(self) -> Path:
        return self.root / "playbooks"

    @property
    def classes(self) -> Path:
        return self.root / "classes.toml"

    @property
    def database(self) -> Path:
        return self.root / "bridge.db"

    @property
    def spending(self) -> Path:
        """Holds what the log cannot tell of today's spending."""
        return self.control / "spending.json"

    @property
    def routing(self) -> Path:
        """Holds when a route opens a card, and the pinned routes."""
        return self.control / "routing.json"

    @property
    def token_file(self) -> Path:
        return self.root / "token"

    @property
    def runs(self) -> Path:
        """Holds a private folder for each running bridge process, and the address of the one that serves."""
        return self.root / "run"

    @property
    def replies(self) -> Path:
        """Holds the replies to requests that had an idempotency key. The dot tells it from a process's folder."""
        return self.runs / ".replies"

    @property
    def usage_limits(self) -> Path:
        """Holds what each host last said of its usage limits."""
        return self.runs / ".limits"

    @property
    def pending(self) -> Path:
        """Holds a record of each piece of git work that is under way. No run's folder has a name with a dot."""
        return self.runs / ".pending"

    @property
    def hosts(self) -> Path:
        """The npm prefix of `bridge hosts install`."""
        return self.root / "hosts"

    @property
    def proofs(self) -> Path:
        """Holds a file for each host program whose gate was tried, with the outcome."""
        return self.root / "proofs"

    @property
    def chat(self) -> Path:
        """Holds a folder for each chat channel, with its tokens, keys and messages."""
        return self.root / "chat"

    @property
    def push(self) -> Path:
        """Holds the key that signs push messages, and a file for each device that gets them."""
        return self.root / "push"

    @property
    def machines(self) -> Path:
        """Holds a file for each other machine. Whoever could write one could make the hub run ssh."""
        return self.root / "machines"

    @property
    def attendance(self) -> Path:
        """Says when the person was last at the panel, and what they have yet to read about."""
        return self.root / "attendance.json"

    @property
    def conversations(self) -> Path:
        """Holds each host's `HostContext.store`."""
        return self.root / "conversations"

    @property
    def lending(self) -> Path:
        """Holds, for each session, the remotes and git settings that its project had when it began."""
        return self.root / "lending"

    @property
    def control(self) -> Path:
        """Holds the control files that were set aside, whose each commit is, and which projects are trusted."""
        return self.root / "control"

    @property
    def provenance(self) -> Path:
        """Holds, for each session, marks of the addresses that it was given, and the names of its saved files."""
        return self.root / "provenance"

    @property
    def checkpoints(self) -> Path:
        """Holds copies of the projects' files, their keys among them."""
        return self.root / "checkpoints"

    @property
    def open_spans(self) -> Path:
        """Holds, for each session, what a start after a crash needs in order to record the work that was under way."""
        return self.runs / ".spans"

    @property
    def schedules(self) -> Path:
        """Holds a file for each schedule, with its runs. Whoever could write one could start work in any mode."""
        return self.root / "schedules"

    @property
    def memory(self) -> Path:
        """Whoever could write here could plant instructions in later sessions. The first memory makes it."""
        return self.root / "memory"

    @property
    def memories(self) -> Path:
        return self.memory / "memories.db"

    @property
    def style(self) -> Path:
        """Holds the revisions of each project's style guide, and the proposals."""
        return self.root / "style"

    @property
    def style_proposals(self) -> Path:
        """Holds a folder for each session that has proposed a change to a style guide."""
        return self.style / "proposals"

    @property
    def service_env(self) -> Path:
        """The user's own variables for `bridge service`, such as API keys."""
        return self.root / "service.env"

    @property
    def kept(self) -> Path:
        """Holds what was set aside when a worktree was removed."""
        return self.root / "kept"

    @property
    def deleted(self) -> Path:
        """Holds a record of each deleted session until all that it left is gone."""
        return self.root / "deleted"

    @property
    def backup_list(self) -> Path:
        """Names the backups that were made, with a NUL after each. They hold all that this folder does."""
        return self.root / "backups.list"

    def backups(self) -> tuple[Path, ...]:
        try:
            return tuple(Path(os.fsdecode(each)) for each in self.backup_list.read_bytes().split(b"\0") if each)
        except (FileNotFoundError, NotADirectoryError):
            return ()

    @property
    def of_sessions(self) -> tuple[Path, ...]:
        """Each of these has a folder for every session."""
        return tuple(self.root / name for name in ("scratch", "attachments", "worktrees", "workspaces"))

    def installs(self, workspace: str) -> Path:
        """Holds what a workspace's files point to and no layer may take away, such as a Python that uv downloaded."""
        return self.root / "installs" / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]

    def scratch(self, session: str) -> Path:
        return self.root / "scratch" / session

    def drafts(self, session: str) -> Path:
        return self.runs / f"{session}.drafts"

    def worktree(self, session: str) -> Path:
        return self.root / "worktrees" / session

    def temporary_workspace(self, session: str) -> Path:
        return self.root / "workspaces" / session

    def attachments(self, session: str) -> Path:
        return self.root / "attachments" / session

    @property
    def secrets(self) -> tuple[Path, ...]:
        beside = self.rules.with_name("rules.*.toml"), Path(f"{self.database}-*"), self.conversations
        folders = (
            self.runs,
            self.chat,
            self.push,
            self.machines,
            self.lending,
            self.control,
            self.provenance,
            self.style,
            self.checkpoints,
            self.schedules,
            self.memory,
        )
        files = self.config, self.rules, self.database, *beside, self.token_file, self.service_env
        return *files, *folders, *self.backups()

    def token(self) -> str:
        """The API's token, made on first use. Deleting its file gives a new one at the next start."""
        if not (self.token_file.is_file() and self.token_file.read_text().strip()):
            write_atomically(self.token_file, secrets.token_urlsafe(32))
        return self.token_file.read_text().strip()
