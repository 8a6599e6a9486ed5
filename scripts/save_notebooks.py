"""Run the notebooks, and save them with their pictures. `make saved-notebooks` runs it."""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


def is_worth_saving(data: dict[str, str]) -> bool:
    """A saved widget has no kernel behind it, and a line of progress ends as an empty output."""
    return WIDGET not in data and data != {"text/plain": ""}


def save(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as scratch:
        NotebookClient(
            notebook, coalesce_streams=True, record_timing=False, store_widget_state=False
        ).execute(cwd=scratch)
    for cell in (cell for cell in notebook.cells if "outputs" in cell):
        cell.outputs = [each for each in cell.outputs if is_worth_saving(each.get("data", {}))]
        for output in cell.outputs:
            if png := output.get("data", {}).get("image/png"):
                output.data = {"image/png": png}  # Jupyter shows no SVG that it does not trust.
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        save(Path(name))
