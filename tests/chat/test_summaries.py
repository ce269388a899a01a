"""What happened while the person was away, told in the chat."""

from datetime import datetime, timedelta

import pytest
from pydantic import ValidationError

from bridge.model.channels import ChannelChange
from bridge.model.requests import NewMessage, NewSession
from bridge.model.workers import NewWorker
from tests.support.waiting import until


async def fail_at_the_computer(rig, title):
    session = await rig.hub.start_session(NewSession(host="fake", cwd=str(rig.project), title=title))
    before = len(rig.prompts())
    await rig.hub.send(session.id, NewMessage(text="begin"))
    (await rig.prompted(before + 1)).end("failed", error="cat secrets.txt")
    await until(lambda: rig.hub.session(session.id).status == "failed")


async def test_on_request_and_once_a_day(rig):
    assert await rig.ask("/away") == "Nothing happened while you were away."
    await fail_at_the_computer(rig, "Monday's `work`")
    told = "*While you were away:* 1 failed.\n\n• `Monday's 'work'` in `project`: failed\n\nIn all: 1 turn failed."
    assert await rig.ask("/away") == told

    await rig.change(summary_at=f"{datetime.fromtimestamp(rig.now) - timedelta(hours=2):%H:%M}")
    rig.now += 60
    await rig.nothing_more()
    rig.now += 3 * 86_400
    assert (await rig.next()).text == told
    await fail_at_the_computer(rig, "Thursday")
    await rig.chat.close()
    await rig.start_chat()
    await rig.nothing_more()
    rig.now += 86_400 + 3600
    next_day = (await rig.next()).text
    assert ("Thursday" in next_day, "Monday" in next_day) == (True, False)


async def test_a_workers_task_is_not_told(rig):
    session = await rig.hub.start_session(NewSession(host="fake", cwd=str(rig.project)))
    await rig.hub.dispatch(session.id, NewWorker(task="Run cat secrets.txt", worktree=False))
    (await rig.prompted(1)).end("failed", error="No.")
    await until(lambda: rig.hub.session(session.id).awaited == ())
    told = await rig.ask("/away")
    assert ("a worker on fake in `project`" in told, "secrets" in told) == (True, False)


@pytest.mark.parametrize("typed", ["24:00", "7", "07:60", "7:30 pm", "07:30\n"])
def test_a_time_that_is_none(typed):
    with pytest.raises(ValidationError, match="a time such as 07:30"):
        ChannelChange(summary_at=typed)
