"""Run the notebooks, and save them with their pictures. `make saved-notebooks` runs it."""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

# A saved widget has no kernel behind it, and Jupyter shows no SVG that it does not trust.
DROPPED = ("application/vnd.jupyter.widget-view+json", "image/svg+xml")


def save(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as scratch:
        NotebookClient(
            notebook, coalesce_streams=True, record_timing=False, store_widget_state=False
        ).execute(cwd=scratch)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            for kind in DROPPED:
                output.get("data", {}).pop(kind, None)
        if "outputs" in cell:  # A line of progress ends as an empty output.
            cell.outputs = [each for each in cell.outputs if each.get("data") != {"text/plain": ""}]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        save(Path(name))
