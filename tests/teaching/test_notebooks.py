"""The notebooks run, their exercises start unsolved, and the checker accepts the answers given."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from robustsep.teaching.demos import DEMOS

ROOT = Path(__file__).parents[2]
each_notebook = pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)


def run(cells):
    notebook = nbformat.v4.new_notebook(cells=cells)
    return NotebookClient(notebook, timeout=300, kernel_name="python3").execute().cells


def shown(cell, kind="text/plain"):
    return "".join(output.get("data", {}).get(kind, "") for output in cell.get("outputs", []))


@each_notebook
def test_it_is_committed_with_clean_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert not any(output.output_type == "error" or output.get("name") == "stderr" for output in outputs)
    assert any(shown(cell, "image/png") for cell in cells) and path.stat().st_size < 300_000


@pytest.mark.notebooks
@each_notebook
def test_it_runs_and_its_answers_are_accepted(path):
    stored, cells, exercises = nbformat.read(path, 4).cells, [], []
    for cell in nbformat.read(path, 4).cells:
        if answer := re.search(r"An answer.*```python\n(.*)\n```", cell.source, re.DOTALL):
            exercises.append(len(cells))
            cell = nbformat.v4.new_code_cell(answer[1] + "\n" + cells[-1].source.split("\n", 1)[1])
        cells.append(cell)
    cells = run(cells)
    assert exercises
    for place in exercises:
        assert shown(cells[place - 1]).startswith("Not yet") and shown(cells[place]).startswith("Correct")
    for old, new in zip(stored, cells):  # the builders' source, as committed, is today's
        assert shown(old, "text/markdown") == shown(new, "text/markdown"), "run python docs/remake.py"


@pytest.mark.notebooks
def test_the_playground_shows_once_in_each_cell_that_asks_for_it():
    codes = ["%matplotlib widget\nimport robustsep as rs\nboard = rs.playground(dpi=100)", "rs.playground()", "board"]
    for cell in run([nbformat.v4.new_code_cell(code) for code in codes]):
        (output,) = cell.outputs
        assert "application/vnd.jupyter.widget-view+json" in output.data


def test_the_gallery_shows_every_demo():
    pictures = set(re.findall(r"images/(\w+)\.png", (ROOT / "docs/plots.md").read_text()))
    assert set(DEMOS) <= pictures and all((ROOT / f"docs/images/{name}.png").exists() for name in pictures)
