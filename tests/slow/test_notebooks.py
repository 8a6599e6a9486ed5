import nbformat
import pytest
from nbclient import NotebookClient

from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def pictures(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return sum("image/png" in output.get("data", {}) for output in outputs)


def test_there_are_four():
    assert len(NOTEBOOKS) == 4


@each_notebook
def test_a_notebook_runs_and_was_saved_with_its_pictures(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    saved = pictures(notebook)
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert pictures(notebook) == saved > 0


def test_human_mode_redraws_one_picture(tmp_path):
    code = """
import gymnasium, osotrio.envs
env = gymnasium.make("osotrio/Otrio-v0", seat=0, render_mode="human")
env.reset(seed=0)
env.step(13);
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook).execute(cwd=tmp_path)
    (output,) = notebook.cells[0].outputs
    assert output.data["image/svg+xml"].count('stroke-width="9"') == 2
