"""A channel's level and switches. They are held in memory too, so that lowering works when the disk does not."""

from collections.abc import Callable

from bridge.chat.store import Store
from bridge.model.channels import MAX_WORKSPACE_HOURS, Level
from bridge.model.errors import InvalidInput
from bridge.model.modes import Ceiling, Mode
from bridge.model.records import Record


class Standing(Record):
    configured: Level
    """This is what config.toml said when `level` was chosen. A later edit there wins."""
    level: Level
    raised: Level | None = None
    until: float = 0
    hours: float = 1
    paused: bool = False
    notices: bool = False
    summary_at: str = ""
    summary_set: float = 0
    """When `summary_at` was chosen."""
    risk_accepted: bool = False


class Levels:
    def __init__(self, store: Store, configured: Level, clock: Callable[[], float]) -> None:
        self._store = store
        self._clock = clock
        fresh = {"configured": configured, "level": configured}
        self.standing = Standing.model_validate(store.fact("standing", fresh))
        if self.standing.configured != configured:
            self.change(**fresh, raised=None)

    def change(self, **changes: object) -> None:
        self.standing = self.standing.model_copy(update=changes)
        self._store.set_fact("standing", self.standing.model_dump())

    def changes_for(self, level: Level, hours: float | None) -> dict[str, object]:
        if level == "read-only" and hours is not None:
            raise InvalidInput("`hours` is for raising a level. read-only lasts until you raise it.")
        if level != "workspace" and hours is None:
            return {"level": level, "raised": None}
        hours = hours or 1
        # A level cannot run out into itself.
        after = "read-only" if level == self.standing.level else self.standing.level
        return {"level": after, "raised": level, "hours": hours, "until": self._clock() + hours * 3600}

    @property
    def until(self) -> float | None:
        # The upper bound is for a clock that was set back.
        running = self.standing.raised and 0 < self.standing.until - self._clock() <= MAX_WORKSPACE_HOURS * 3600 + 1
        return self.standing.until if running else None

    @property
    def level(self) -> Level:
        return self.standing.raised if self.standing.raised and self.until else self.standing.level

    def forget_lapsed(self) -> None:
        if self.standing.raised and not self.until:
            self.change(raised=None)

    def ceiling(self) -> Ceiling:
        if self.standing.paused:
            return Ceiling(mode=Mode.READ_ONLY, reason="Its chat channel is paused.")
        reason = f"Its chat channel is at {self.level}, which only the panel or `bridge chat level` can raise."
        return Ceiling(mode=Mode(self.level), reason=reason)
