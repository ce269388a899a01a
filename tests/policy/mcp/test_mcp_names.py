"""What a tool's name alone says."""

import pytest

from bridge.model.calls import Mcp
from bridge.policy.mcp import Kind, classify


def cases(text):
    return [tuple(item.split(":")) for item in text.split()]


def kind(server, tool, hints=None, declared=None):
    return classify(Mcp(server, tool, {}, hints), declared).kind


READS = cases("""
    jira:getJiraIssue jira:get-issue jira:issue.get jira:jira_issue_get jira:GET_ISSUE x:listPRs x:readfile
    x:get_commit x:commit_list x:build_status x:list_open_issues x:get_pull_request x:merge_request_get
    x:list_workflow_runs x:get_tags_and_branches x:get_design_context x:get_code_connect_map x:channel_history
    x:cluster_health x:current_user x:is_healthy x:resolve-library-id x:query_docs x:convert_time
    git:git_status git:git_log git:git_diff_staged git:git_stash_list fetch:fetch open-meteo:open_meteo_forecast
    playwright:browser_snapshot playwright:browser_take_screenshot sqlite:read_query
""")

LOOK_LIKE_READS = cases("""
    x:get_or_create x:getOrCreateLabel x:mark_as_read x:notifications_mark_read x:read_and_delete x:list_add
    x:list_push x:list_archive x:list_set_item x:update_list x:view_update x:find_one_and_update x:search_replace
    x:find_and_frobnicate x:check_out x:check_in x:check_item x:checkout x:download x:set_status x:update_status
    x:commit_changes x:stash_changes x:build_docs x:tag_version x:clear_history x:obliterate_logs x:zap_errors
    x:anonymize_details x:log_usage x:log x:call_me x:fetch_upstream x:run_query x:query x:can_send x:unlist
    git:git_fetch git:fetch postgres:query postgres:execute_sql redis:getdel redis:get_set vm:take_snapshot
    playwright:browser_check x:show_notification
""")

WRITES = cases("""
    fs:write_file x:editFile x:file.delete x:writefile x:mkdir x:apply_patch x:str_replace x:multi_edit
    x:replace_symbol_body x:insert_at_line x:delete_lines x:overwrite_cell_source x:move_or_rename_file
    x:find_and_replace x:download_attachment github:push_files github:create_or_update_file filesystem:write
    excel:create_chart obsidian:append_content
""")

NOT_WRITES = cases("""
    memory:write memory:memory_write serena:write_memory mem0:update postgres:write_query x:add_file_comment
    jira:edit_issue notion:update_block gsheets:update_cell serena:remove_project playwright:browser_file_upload
    x:create_line_item x:move_email_to_trash
""")

RUNS = cases("""
    x:execute_command x:run_tests x:bash x:start_process jupyter:execute_cell jupyter:insert_execute_code_cell
    playwright:browser_evaluate git:git_add git:git_commit git:git_checkout git:git_branch git:git_fetch git:reset
    github:create_branch github:merge_pull_request gitlab:merge_merge_request x:cherry_pick x:write_and_run_file
""")

BROWSES = cases("""
    playwright:browser_navigate playwright:browser_navigate_back playwright:browser_wait_for x:browser_resize
    playwright:browser_tab_new playwright:browser_close chrome-devtools:new_page chrome_devtools:select_page
    puppeteer:puppeteer_navigate x:navigate
""")

NOT_BROWSES = cases("""
    playwright:browser_click playwright:browser_type playwright:browser_select_option chrome-devtools:fill_form
    playwright:browser_press_key playwright:navigate_and_click wiki:new_page images:resize mail:forward
""")


@pytest.mark.parametrize(("server", "tool"), READS)
def test_reads(server, tool):
    assert kind(server, tool) is Kind.READ


@pytest.mark.parametrize(("server", "tool"), LOOK_LIKE_READS)
def test_names_that_only_look_like_reads(server, tool):
    assert kind(server, tool) not in (Kind.READ, Kind.BROWSE)


@pytest.mark.parametrize(
    ("server", "tool", "expected"),
    [
        (server, tool, expected)
        for expected, group in [(Kind.WRITE, WRITES), (Kind.RUN, RUNS), (Kind.OTHER, NOT_WRITES + NOT_BROWSES)]
        for server, tool in group
    ],
)
def test_a_name_that_changes_something_holds_against_a_hint(server, tool, expected):
    assert kind(server, tool) is expected
    if tool != "git_branch":
        assert kind(server, tool, {"readOnlyHint": True}) is expected


@pytest.mark.parametrize(("server", "tool"), BROWSES)
def test_navigation_whatever_the_hint(server, tool):
    assert {kind(server, tool, hints) for hints in (None, {"readOnlyHint": True}, {"readOnlyHint": False})} == {
        Kind.BROWSE
    }


@pytest.mark.parametrize("tool", ["frobnicate", "open_nodes", "ask_question"])
def test_a_hint_settles_a_name_that_says_nothing(tool):
    assert kind("x", tool) is Kind.OTHER
    assert kind("x", tool, {"readOnlyHint": True}) is Kind.READ
    assert kind("x", tool, {"readOnlyHint": "true"}) is Kind.OTHER
    assert kind("x", tool, {"readOnlyHint": True, "destructiveHint": True}) is Kind.OTHER


@pytest.mark.parametrize("hints", [{"readOnlyHint": False}, {"destructiveHint": True}])
def test_a_server_that_admits_a_change_is_believed(hints):
    assert kind("x", "get_next_job", hints) is Kind.OTHER


def test_a_declaration_outranks_the_name_and_the_hint():
    assert kind("x", "update_view", {"readOnlyHint": False}, Kind.READ) is Kind.READ
    assert kind("x", "get_job", {"readOnlyHint": True}, Kind.RUN) is Kind.RUN
