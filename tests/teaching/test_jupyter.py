"""The playground and the typeset formulas in a live JupyterLab."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest

from tests.support.browser import PATIENCE, Visitor, chromium

pytestmark = pytest.mark.notebooks
CELLS = [
    """import robustsep as rs
X = [[1, 5], [2, 7], [4, 5], [6, 7], [7, 5.5], [6, 9]]
data = rs.Dataset(X, ["fail"] * 3 + ["pass"] * 3, feature_names=["hours", "sleep"])
board = rs.playground(data, problem="soft margin")""",
    'print("now", board.solution.data.n, board.solution.data.X[2].round(1), *board.solution.predict(X[:3]))',
    'rs.describe("sphere")',
]


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook in a JupyterLab of this test's own."""
    pytest.importorskip("jupyterlab")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS], metadata=kernel)
    nbformat.write(notebook, tmp_path / "class.ipynb")
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    token = secrets.token_hex(16)
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders) as process:
        try:
            deadline = time.monotonic() + PATIENCE / 1000
            while not (found := [path for path in tmp_path.glob("RUNTIME/jpserver-*.json") if path.stat().st_size]):
                assert process.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield f"{json.loads(found[0].read_text())['url']}lab/tree/class.ipynb?token={token}"
        finally:
            process.terminate()


def test_the_widget_edits_the_kernels_board(lab):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(PATIENCE)
        user = Visitor(page)
        page.goto(lab)

        def run(cell):
            page.locator(".jp-Notebook .cm-content").nth(cell).click()
            page.keyboard.press("Control+Enter")

        user.expect(page.get_by_text("| Idle")).to_be_visible()
        run(0)
        user.sees("#headline", "Optimal, proved")
        notebook, dual = page.locator(".jp-Notebook").bounding_box(), page.locator("#dual").bounding_box()
        assert dual["x"] + dual["width"] <= notebook["x"] + notebook["width"]

        user.drags((4, 5), (3, 6))
        page.mouse.click(*user.at((7, 8)))
        for key in ("a", "a", "Control+z"):  # JupyterLab must not take these as commands
            page.keyboard.press(key)
        user.waits()
        assert page.locator(".jp-Cell").count() == len(CELLS)
        run(1)
        user.expect(page.get_by_text("now 8 [3. 6.] fail fail fail")).to_be_visible()

        run(2)
        user.expect(page.locator(".jp-OutputArea mjx-container")).to_have_count(2)
        assert page.locator("mjx-merror").count() == 0
