import graphlib
import re
from collections import Counter

import grimp
import pytest

from tests.support.hosts import HOST_NAMES, ROOT


def sources():
    paths = [path for package in ("bridge", "adapters") for path in (ROOT / package).rglob("*.py")]
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def test_no_modules_import_each_other_in_a_cycle():
    """grimp counts imports under TYPE_CHECKING and inside functions too. A `CycleError` names the cycle."""
    graph = grimp.build_graph("bridge", "bridge_adapters", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("bridge.hub.workers.crew") < order.index("bridge.hub.hub")


def test_at_most_ten_modules_lie_loose_in_the_hub():
    assert 0 < len(list((ROOT / "bridge" / "hub").glob("[!_]*.py"))) <= 10


def test_no_two_classes_share_a_name():
    """A private class is never seen outside its module, so it does not count."""
    names = Counter(
        name for text in sources().values() for name in re.findall(r"^class ([A-Z]\w*)", text, re.MULTILINE)
    )
    assert names["Hub"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_one_place_builds_a_sessions_first_event():
    building = [path for path, text in sources().items() if re.search(r"SessionCreated\(\s*\w+=", text)]
    assert building == ["bridge/hub/session/creation.py"]


@pytest.mark.parametrize("package", ["policy", "hub", "model", "sandbox", "store", "server"])
def test_the_core_names_no_host(package):
    paths = list((ROOT / "bridge" / package).rglob("*.py"))
    assert paths
    assert [path for path in paths if re.search("|".join(HOST_NAMES), path.read_text(), re.IGNORECASE)] == []


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, as on Debian 12, `(?:a|b)*+` can match too much. `(?>(?:a|b)*)` means the same and works.

    With it, the shell classifier took `ls a#; rm a` for a read.
    """
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]*\})\+")
    assert [bool(possessive.search(each)) for each in ("(?:a|b)*+", "(?>(?:a|b)*)", r"\)*+")] == [True, False, False]
    assert [path for path, text in sources().items() if possessive.search(text)] == []


def test_only_the_task_scopes_start_a_task_that_no_group_owns():
    loose = re.compile(r"(?:asyncio|loop(?:\(\))?)\.create_task\(|ensure_future\(|import .*\bcreate_task\b")
    assert [path for path, text in sources().items() if loose.search(text)] == ["bridge/model/tasks.py"]


def test_processes_are_started_and_listed_in_the_ways_that_hold_on_a_busy_machine():
    plain = re.compile(r"create_subprocess_(?:exec|shell)\(|process_iter\(")
    found = [path for path, text in sources().items() if plain.search(text)]
    assert sorted(found) == ["bridge/cli/hosts.py", "bridge/sandbox/processes.py"]


def test_only_the_messenger_puts_a_message_in_a_queue():
    hub = {path: text for path, text in sources().items() if path.startswith("bridge/hub/")}
    assert [path for path, text in hub.items() if ".receive(" in text] == ["bridge/hub/lifecycle/sending.py"]


def test_no_door_reaches_into_the_hubs_parts():
    reaching = re.compile(r"hub\.(?:_\w|drive\()")
    assert [path for path, text in sources().items() if reaching.search(text)] == []


def test_chat_knows_the_hub_only_through_its_port():
    """What it does import from the hub are facts about the machine, which know nothing of sessions."""
    graph = grimp.build_graph("bridge", cache_dir=None)
    imported = {
        each
        for module in graph.find_descendants("bridge.chat")
        for each in graph.find_modules_directly_imported_by(module)
    }
    folders = {each.split(".")[2] for each in imported if each.startswith("bridge.hub.")}
    assert folders == {"context", "hosts", "machine", "settings"}
