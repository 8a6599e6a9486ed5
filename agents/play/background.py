"""An opponent that gets ready while a person thinks."""

import concurrent.futures
import functools
import importlib
import subprocess
import sys
import weakref
from typing import Any

from osotrio.agents.networks.shipped import SHIPPED, has_pretrained
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import make_agent, unready_agent
from osotrio.envs import Game, State
from osotrio.util.progress import progress

_COMPILE = "import sys; from osotrio.agents import make_agent; make_agent(*sys.argv[1:])"


class BackgroundAgent(Agent):
    """The agent of a spec, whose code another process compiles into the cache.

    A thread would hold up the person's own moves, and could not be stopped when they leave.
    """

    def __init__(self, spec: str, game: Game, seed: int) -> None:
        needs_no_check = spec in SHIPPED and has_pretrained(game)
        super().__init__(game, spec if needs_no_check else unready_agent(spec, game).name)
        self._make = functools.partial(make_agent, spec, game, seed)
        self._compiler = subprocess.Popen(
            [sys.executable, "-P", "-c", _COMPILE, spec, game.spec],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        weakref.finalize(self, _end, self._compiler)
        if needs_no_check:  # Then torch is still to import, which takes seconds.
            concurrent.futures.ThreadPoolExecutor(1).submit(importlib.import_module, "torch")

    @functools.cached_property
    def ready(self) -> Agent:
        with progress(f"{self.name} is getting ready; the next start will be quick"):
            self._compiler.wait()
            return self._make()

    def choose(self, state: State) -> int:
        return self.ready.act(state)


def when_ready(agent: Agent | None) -> Agent | None:
    return agent.ready if isinstance(agent, BackgroundAgent) else agent


def _end(process: "subprocess.Popen[Any]") -> None:
    process.kill()
    process.wait()
