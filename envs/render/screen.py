"""Where `render_mode="human"` shows a game."""

import contextlib
import time
from typing import Any

from osotrio.envs.render.shapes import Renderable
from osotrio.util.notebook import NotebookOutput, in_notebook


class Screen:
    """A picture in a notebook. Anywhere else it is text, and also a window if one can be opened."""

    def __init__(self, env: Any) -> None:
        """The environment's `metadata["render_fps"]` sets the pace."""
        self._env = env
        self._output = NotebookOutput()
        self._window: Any = None
        self._wants_window = True
        self._next_frame = 0.0

    def show(self, state: Renderable) -> None:
        if in_notebook():
            self._wait_for_frame()
            self._output.show(state)
            return
        print(state, end="\n\n")
        if self._wants_window:
            self._wants_window = self._show_in_window(state)

    def close(self) -> None:
        if self._window is not None:
            import tkinter

            with contextlib.suppress(tkinter.TclError):
                self._window.master.destroy()
        self._window = None

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return Screen, (self._env,)

    def _show_in_window(self, state: Renderable) -> bool:
        """Show it, or return False if there is no Tk or display, or the window was closed."""
        try:
            import tkinter
        except ImportError:
            return False
        try:
            if self._window is None:
                self._window = tkinter.Label(tkinter.Tk(className="osotrio"), borderwidth=0)
                self._window.master.title(self._env.game.spec)
                self._window.pack()
            self._image = tkinter.PhotoImage(master=self._window, data=state._repr_png_())
            self._wait_for_frame()
            self._window.configure(image=self._image)
            self._window.update()
        except (tkinter.TclError, RuntimeError):
            return False
        return True

    def _wait_for_frame(self) -> None:
        time.sleep(max(self._next_frame - time.monotonic(), 0))
        self._next_frame = time.monotonic() + 1 / self._env.metadata["render_fps"]
