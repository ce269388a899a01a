from bridge_adapters.claude.notices import Notices


def told(*frames):
    notices = Notices()
    return [notice.text for frame in frames for notice in notices.of(frame)]


def retry(status, attempt, delay=500):
    fields = {"error_status": status, "attempt": attempt, "max_retries": 10, "retry_delay_ms": delay}
    return {"type": "system", "subtype": "api_retry", **fields}


def test_a_run_of_retries_is_told_once_with_its_wait():
    assert told(retry(429, 1, 49_500), retry(429, 2), retry(529, 3), retry(429, 4), retry(401, 1), retry(429, 1)) == [
        "The model's API answered 429. Claude Code tries again in 50 s, up to 10 times.",
        "The model's API answered 529. Claude Code tries again, up to 10 times.",
        "The model's API answered 429. Claude Code tries again, up to 10 times.",
    ]


def test_a_swap_that_the_host_does_not_announce_is_told():
    def answer(model, agent=None):
        return {"event": {"type": "message_start", "message": {"model": model}}, "parent_tool_use_id": agent}

    frames = (answer("big"), answer("tiny", "call"), answer("big"), answer("small"), answer("small"))
    assert told(*frames) == ["Claude Code switched from big to small."]


def test_billed_extra_usage_is_told_once():
    frame = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "isUsingOverage": True}}
    [text] = told(frame, frame)
    assert "billed" in text
