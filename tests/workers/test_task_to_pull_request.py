"""Parallel work from end to end, on the three real hosts."""

import subprocess
import sys

import pytest

from tests.support.journey import Task, from_task_to_pull_request
from tests.support.repository import make_repository


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.timeout(600)
async def test_a_task_goes_to_three_hosts_and_the_only_card_is_the_push(tmp_path, workspace):
    for path, text in {
        ".gitignore": ".venv\nnode_modules\n__pycache__\n",
        "src/shop.py": "PRICE = 1\n",
        "test_shop.py": "import shop\n\nassert shop.PRICE == 1\n",
        "node_modules/lint/index.js": "",
    }.items():
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).write_text(text)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    # As an editable install leaves it: the broken attempt fails only if its own code is imported.
    (next(workspace.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(f"{workspace}/src\n")
    make_repository(workspace)
    task = Task(
        "node -r lint -e 0 && .venv/bin/python test_shop.py", "node -r lint -e 0", "src/shop.py", "TAX = 2", "PRICE = 2"
    )
    await from_task_to_pull_request(tmp_path, workspace, task)
