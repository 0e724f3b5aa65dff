"""The example notebook, run in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ensemble_lab import compare

NOTEBOOK = Path(__file__).parents[2] / "docs" / "example.ipynb"


def list_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_example_stores_no_outputs():
    assert [cell.outputs for cell in list_code_cells(nbformat.read(NOTEBOOK, 4))] == [[], [], []]


@pytest.mark.slow
def test_the_example_shows_a_table_a_number_and_a_view(tmp_path):
    client = NotebookClient(nbformat.read(NOTEBOOK, 4), timeout=120)
    executed_notebook = client.execute(cwd=tmp_path)
    table, number, view = (cell.outputs[-1].data for cell in list_code_cells(executed_notebook))
    score = compare(dataset="moons", noise=0.3, seed=17).summary()["forest"]["test"]

    assert f"<td>Random forest</td><td>{score:.1%}" in table["text/html"]
    assert float(number["text/plain"]) == score
    assert view["text/html"].startswith("<iframe")
    assert 'sandbox="allow-scripts allow-popups allow-popups-to-escape-sandbox"' in view["text/html"]
    assert "srcdoc=" in view["text/html"]
