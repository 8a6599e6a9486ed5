"""Output in a Jupyter notebook."""

import sys
from typing import Any


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class NotebookOutput:
    """One output that changes in place. Shown from another cell, it begins anew under that one."""

    def __init__(self) -> None:
        self._cell = None
        self._handle: Any = None

    def show(self, content: object, raw: bool = False) -> None:
        from IPython.core.getipython import get_ipython
        from IPython.display import display

        cell = getattr(get_ipython(), "execution_count", None)
        if self._handle is not None and cell == self._cell:
            self._handle.update(content, raw=raw)
        else:
            self._cell, self._handle = cell, display(content, raw=raw, display_id=True)

    def clear(self) -> None:
        if self._handle is not None:
            self.show({"text/plain": ""}, raw=True)
