"""A model that does each task in steps which must not be repeated, knowing only what its request says.

So a step is done twice, or not at all, if the hub's account of a cut turn is wrong or incomplete.
"""

import json
import re

STEPS = 3
_TASK = re.compile(r"Do soak task (\w+) on (\w+)\.")
_UNSEEN = "most likely never began"
_HEADINGS = {"outcome is unknown": "unknown", "They did not run": "waiting", "had succeeded, even if": "finished"}


def task_text(task, host):
    return f"Do soak task {task} on {host}."


def expected_lines(task):
    return [f"{task}.{step}." for step in range(STEPS)]


def next_step(request, refuse_at_limit):
    text = json.dumps(request)
    if not (named := _TASK.search(text)) or "<untrusted>" in text:
        return {"say": "Noted."}  # It is a parent that was given a result.
    if not request.get("tools") and "messages" in request:
        return {"say": "A title."}
    task, host = named.groups()
    refuse_at_limit(host)
    for line in expected_lines(task):
        command = f"echo {line} >> {task}.txt; sleep 0.5"
        match _state_of(line, text):
            case "new" | "waiting":
                return {"shell": command}
            case "unknown":
                return {"shell": f"grep -qsxF {line} {task}.txt || {command}"}
    return {"say": "Finished."}


def _state_of(line, text):
    """The last mention of a step decides. It is in a call of the model's own, or in a list of the hub's note."""
    if (at := text.rfind(f"echo {line} ")) < 0:
        return "new"
    *above, own = text[:at].split("\\n")
    if not re.match(r"- [\w.-]+: ", own) or len(own) > 200:
        sequel = re.split(r"echo \w+\.\d\. ", text[at:])[1]
        is_in_doubt = _UNSEEN in sequel or ('"is_error": true' in sequel and _UNSEEN in text[at:])
        return "unknown" if is_in_doubt else "finished"
    heading = next(each for each in reversed(above) if not each.startswith("- "))
    return next((state for words, state in _HEADINGS.items() if words in heading), "finished")
