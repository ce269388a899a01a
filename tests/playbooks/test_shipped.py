"""The shipped playbooks, held against the tools that workers really have."""

import re
from importlib import resources
from typing import get_args

import pytest

from bridge.hub.playbooks import files as playbook_files
from bridge.hub.playbooks.playbooks import list_playbooks, load_playbook
from bridge.hub.tools.toolbox import TOOLS
from bridge.hub.workers.classes import task_classes
from bridge.hub.workers.results import MAX_IN_SUMMARY
from bridge.model.workers import ReportStatus

TOOLS_NAMED = {
    "code": {"report", "ask_user", "set_todos", "dispatch", "screenshot"},
    "design": {"report", "ask_user", "set_todos", "screenshot", "contrast", "browser"}
    | {"recall", "remember", "style_guide", "style_propose"},
    "explore": {"report"},
    "research": {"report", "ask_user", "git_clone"},
    "review": {"report"},
}


def test_the_classes_name_exactly_the_shipped_playbooks(data):
    shipped = {each.name for each in list_playbooks(data).playbooks}
    assert shipped == {each.playbook for each in task_classes(data).values() if each.playbook} == set(TOOLS_NAMED)


@pytest.mark.parametrize("name", TOOLS_NAMED)
def test_each_quoted_word_is_a_tool_one_of_its_arguments_or_a_status(name, data):
    text = load_playbook(name, data).text
    words = {each for each in re.findall(r"`([^`]+)`", text) if re.fullmatch(r"[\w.-]+", each)}
    assert words & set(TOOLS) == TOOLS_NAMED[name]
    arguments = {argument for tool in TOOLS_NAMED[name] for argument in TOOLS[tool].arguments.model_fields}
    actions = set(get_args(TOOLS["browser"].arguments.model_fields["action"].annotation))
    assert words - set(TOOLS) - arguments - actions == set(get_args(ReportStatus))
    assert f"{MAX_IN_SUMMARY} characters" in text


@pytest.mark.parametrize("name", TOOLS_NAMED)
def test_a_copy_saved_by_windows_as_utf_16_still_loads(name):
    text = (resources.files("bridge_playbooks") / f"{name}.md").read_text("utf-8")
    assert playbook_files.decode(text.replace("\n", "\r\n").encode("utf-16")) == text
