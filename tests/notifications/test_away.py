"""The summary of an absence, and where an absence begins and ends."""

import shutil
import sys

import pytest

from bridge.cli.away import _show
from bridge.cli.terminal import Terminal
from bridge.hub.reports.attendance import Attendance
from bridge.hub.reports.outcomes import outcome_of
from bridge.model import events
from bridge.model.away import Presence
from bridge.model.checks import CheckRun
from bridge.model.cuts import WorkCut
from bridge.model.pauses import Pause
from bridge.model.reviews import Review
from bridge.model.sessions import created
from bridge.model.workers import Result, Worker
from bridge.push.notifier import GATHER_SECONDS
from tests.support.api import hub_api
from tests.support.repository import make_repository
from tests.support.waiting import until


async def finish(session, agent, *how, **more):
    agent.end(*how, **more)
    await session.ended()


async def test_a_night(context, clock, begin, side_of, capsys):
    async with hub_api(context) as api:
        await finish(*await begin(api, "watched"))
        await api.ok("PUT", "presence", {"page": "a"})
        await api.ok("POST", "away/dismiss", {})
        left = clock.now()
        clock.advance(8 * 3600)
        done, agent = await begin(api, "done")
        agent.link.emit(events.Usage(input_tokens=1000, output_tokens=200, cost=0.5))
        await finish(done, agent, "failed", error="first of two")
        await done.send("second", unattended=True)
        await (await side_of(done, 2)).call("touch a")
        for outcome in ("allow", "allow", "deny", "ask"):
            review = Review(outcome=outcome, reason="It was not asked for.")
            api.hub.drive(done.id).journal.record(events.ReviewerAnswered(card="x", call="x", review=review))
        await finish(done, agent)
        await finish(*await begin(api, "broke \x1b[2J"), "failed", error="The model is down.")
        await begin(api, "cut")
    async with hub_api(context) as api:
        asks, agent = await begin(api, "asks")
        agent.call("touch b")
        card = await asks.card()
        limited, _ = await begin(api, "limited")
        await api.hub.drive(limited.id).pauses.cut(Pause(reason="usage_limit", text="It waits.", until=left + 99999))
        await limited.ended()

        assert await api.ok("PUT", "presence", {"page": "a"}) == {"back": True}
        await finish(*await begin(api, "watched again"))
        away = await api.ok("GET", "away")
        assert (away["since"], away["is_news"]) == (left, True)
        assert away["headline"] == "1 waiting for you, 1 failed, 1 paused, 1 stopped, 1 finished."
        assert [(each["title"][:5], each["status"]) for each in away["entries"]] == [
            ("asks", "needs you"),
            ("broke", "failed"),
            ("limit", "paused at a usage limit"),
            ("cut", "cut off, and waits for Continue"),
            ("done", "finished"),
        ]
        assert [each["detail"] for each in away["entries"][:2]] == ["Allow touch b?", "The model is down."]
        assert away["entries"][-1]["facts"] == [
            *("1 turn failed", "2 calls refused", "the reviewer allowed 2 and denied 1", "1,200 tokens", "$0.50")
        ]
        assert away["entries"][-1]["refusals"][0] == {
            "call": "touch a",
            "reason": "Nobody was there to answer its card.",
        }
        _show(away, Terminal(sys.stdout))
        printed = capsys.readouterr().out
        assert "Refused: touch a" in printed
        assert "\x1b" not in printed

        await asks.answer(card, "deny")
        left_over = await api.ok("POST", "away/dismiss", {"through": away["through"]})
        assert (left_over["is_news"], [each["title"] for each in left_over["entries"]]) == (False, ["limited", "cut"])
        assert "watched" in [each["title"] for each in (await api.ok("GET", "away?hours=1"))["entries"]]
        for hours in ("0", "nan", "1e9", "soon"):
            assert (await api.request("GET", f"away?hours={hours}"))[0] == 400


async def test_a_schedule_that_cannot_start_is_told_though_the_log_has_nothing(context, clock, workspace, service):
    make_repository(workspace)
    phone = service.phone()
    async with hub_api(context) as api:
        await api.ok("POST", "devices", phone.subscription)
        await api.ok("PUT", "presence", {"page": "a"})
        task = {"cron": "0 0 1 1 *", "host": "fake", "cwd": str(workspace), "text": "a", "title": "Tidy up"}
        schedule = (await api.ok("POST", "schedules", task))["id"]
        shutil.rmtree(workspace)
        clock.advance(3600)
        await api.ok("POST", f"schedules/{schedule}/run")
        await until(lambda: api.hub.schedules.runs(schedule).runs[0].state == "failed")
        (entry,) = (await api.ok("GET", "away"))["entries"]
        assert (entry["title"], entry["status"], entry["session"]) == ("Tidy up", "could not start", None)
        assert (await api.ok("POST", "away/dismiss", {}))["entries"] == []
    async with hub_api(context):
        await clock.until_awaited(clock.now() + GATHER_SECONDS)
        clock.advance(GATHER_SECONDS)
        assert (await phone.next()).message["body"] == "A scheduled run could not start."


def test_where_absences_begin_and_end(tmp_path, clock):
    log = [0]
    attendance = Attendance(tmp_path / "attendance.json", clock, lambda: log[0])

    def after(seconds, events, **presence):
        clock.advance(seconds)
        log[0] += events
        attendance.note(Presence(**{"page": "a", **presence}))
        return [(each.after, each.through) for each in attendance.absences()]

    after(0, 10)
    attendance.dismiss(None)
    assert after(200, 10) == [], "a short break"
    after(4000, 5, here=False)  # The screen locks itself.
    assert after(4000, 5) == [(20, 30)]
    assert after(60, 3) == [(20, 30)]
    assert after(4000, 7) == [(20, 30), (33, 40)], "a glance at night keeps the first half"
    after(1, 0, here=False)
    assert after(1, 0, page="b", opened=True) == [(20, 30), (33, 40)], "a reload"
    attendance.dismiss(30)
    assert [after(200, 1) for _ in range(2)] == [[(33, 40)]] * 2
    assert after(4000, 8) == [(42, 50)], "a long visit ends what came before it"
    clock.advance(-3600)
    assert attendance.looking_until() is None
    assert Attendance(tmp_path / "attendance.json", clock, lambda: 50).absences() == attendance.absences()
    assert Attendance(tmp_path / "attendance.json", clock, lambda: 3).seen == 0, "an older log was restored"


def worker(status):
    return Worker(task_class="a", project="/", depth=1, state="finished", result=Result(status=status, summary="s"))


@pytest.mark.parametrize(
    ("state", "told"),
    [
        ({"check": CheckRun(state="passed", command="c")}, ("finished", "finished, checked")),
        ({"check": CheckRun(state="failed", command="c")}, ("failed", "finished, check failed")),
        (
            {"check": CheckRun(state="passed", command="c", stale=True)},
            ("finished", "finished, changed since its check"),
        ),
        ({"check": CheckRun(state="running", command="c")}, ("running", "checking")),
        ({"awaited": ("w",)}, ("running", "still working")),
        ({"worker": worker("blocked")}, ("failed", "blocked")),
        ({"worker": worker("done")}, ("finished", "finished")),
        ({"cut": WorkCut(by="crash", text="t", gave_up=True)}, ("failed", "cut off too often")),
    ],
)
def test_only_work_that_ended_well_counts_as_finished(state, told):
    session = created(events.SessionCreated(host="fake", cwd="/", mode="ask")).model_copy(update=state)
    assert outcome_of(session, None)[:2] == told
