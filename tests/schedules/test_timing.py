"""When a timing is due, across daylight saving."""

import itertools
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bridge.hub.schedules.timing import timetable_of
from bridge.model.errors import InvalidInput
from bridge.model.schedules import ScheduleTiming

NEW_YORK, PARIS = "America/New_York", "Europe/Paris"


def times(now, zone, count=3, **timing):
    now = datetime.fromisoformat(now).timestamp()
    found = timetable_of(ScheduleTiming(**timing), now, {"TZ": zone}).upcoming(now).times[:count]
    return " ".join(f"{datetime.fromtimestamp(each, ZoneInfo(zone)):%d %H:%M%z}"[:-2] for each in found)


@pytest.mark.parametrize(
    ("zone", "now", "cron", "expected"),
    [
        (NEW_YORK, "2027-03-13T00:00-05", "30 2 * * *", "13 02:30-05 14 03:00-04 15 02:30-04"),
        (NEW_YORK, "2027-03-14T00:00-05", "*/20 2,3 * * *", "14 03:00-04 14 03:20-04 14 03:40-04"),
        (NEW_YORK, "2027-03-14T00:10-05", "0 */2 * * *", "14 03:00-04 14 04:00-04 14 06:00-04"),
        (NEW_YORK, "2027-11-07T00:00-04", "30 1 * * *", "07 01:30-04 08 01:30-05 09 01:30-05"),
        (NEW_YORK, "2027-11-07T01:10-05", "30 1 * * *", "08 01:30-05 09 01:30-05 10 01:30-05"),
        (PARIS, "2027-10-31T01:00+02", "*/30 2 * * *", "31 02:00+02 31 02:30+02 01 02:00+01"),
        (PARIS, "2027-10-31T01:30+02", "@hourly", "31 02:00+02 31 02:00+01 31 03:00+01"),
        ("America/Havana", "2027-03-13T12:00-05", "@daily", "14 01:00-04 15 00:00-04 16 00:00-04"),
        (PARIS, "2027-01-01T09:00+01", "\t0 9  * * MON-fri\r\n", "04 09:00+01 05 09:00+01 06 09:00+01"),
    ],
)
def test_a_skipped_or_repeated_hour_runs_once(zone, now, cron, expected):
    assert times(now, zone, cron=cron) == expected


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("2027-03-14T02:30", "14 03:00-04"),
        ("2027-11-07 01:30", "07 01:30-04"),
        ("2027-11-07T01:30-05:00", "07 01:30-05"),
        ("2027-03-14t12:00z", "14 08:00-04"),
        ("23:30", "13 23:30-05"),
        ("9:00", "14 09:00-04"),
        ("2027-03-13T22:59:30", "13 22:59-05"),
    ],
)
def test_one_time_is_read_on_the_user_s_clock(at, expected):
    assert times("2027-03-13T23:00-05", NEW_YORK, at=at) == expected


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        *(({"at": a}, {"at": b}) for a, b in [("2am", "02:00"), ("12:30 AM", "00:30"), ("12pm", "12:00")]),
        ({"at": "2030-01-05 02:00 UTC"}, {"at": "2030-01-05T02:00Z"}),
        ({"cron": "daily", "timezone": "europe/paris"}, {"cron": "@daily", "timezone": PARIS}),
        ({"cron": "0 9 * January Saturday-Sunday"}, {"cron": "0 9 * 1 6,0"}),
        ({"cron": "0 9 * * sun-sun"}, {"cron": "0 9 * * 0"}),
    ],
)
def test_a_timing_as_people_type_it(typed, plain):
    now = 1_800_000_000
    one, other = (timetable_of(ScheduleTiming(**each), now, {"TZ": "UTC"}).upcoming(now) for each in (typed, plain))
    assert (one.times, one.timezone) == (other.times, other.timezone)


def test_the_times_do_not_depend_on_when_one_asks():
    chance = random.Random(1)
    for _ in range(60):
        zone, start = chance.choice([(PARIS, "03-27"), (PARIS, "10-30"), ("Australia/Lord_Howe", "10-02")])
        cron = f"{chance.choice(['0', '*/20', '15,45'])} {chance.choice(['*', '2', '1-3', '*/2'])} * * *"
        now = datetime.fromisoformat(f"2027-{start}T12:00Z").timestamp()
        table = timetable_of(ScheduleTiming(cron=cron, timezone=zone), now, {})
        for one, following in itertools.pairwise(itertools.islice(table.after(now), 20)):
            assert next(table.after(one)) == next(table.after(chance.uniform(one, following - 1))) == following > one


@pytest.mark.parametrize(
    ("timing", "said"),
    [
        ({}, "either `at`"),
        ({"at": "02:00", "cron": "@daily"}, "either `at`"),
        ({"at": "2020-01-01T00:00Z"}, "has passed"),
        ({"at": "tomorrow"}, "no ISO 8601 time"),
        ({"at": "9999-12-31T23:59-12:00"}, "the year 2200"),
        ({"cron": "0 0 9 * * *"}, "minute, hour, day"),
        ({"cron": "@reboot"}, "minute, hour, day"),
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "0 0 30 2 *"}, "Bad day-of-month"),
        ({"cron": "0 0 * * mon#1/2"}, "`cron`: Bad"),
        ({"cron": "0 0 */20 * mon#2"}, "never run"),
        *(({"cron": "@daily", "timezone": each}, "no zone") for each in ("Mars/Base", "../etc/passwd", "Europe", "\0")),
    ],
)
def test_a_timing_that_cannot_run_is_refused(timing, said):
    with pytest.raises(InvalidInput, match=said):
        timetable_of(ScheduleTiming(**timing), 1_800_000_000, {"TZ": "UTC"})


@pytest.mark.parametrize("named", [PARIS, f":{PARIS}", f":/usr/share/zoneinfo/{PARIS}"])
def test_the_machine_s_zone_is_stored_by_name(named):
    assert timetable_of(ScheduleTiming(cron="@daily"), 0, {"TZ": named}).timezone == PARIS
