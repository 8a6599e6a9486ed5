"""A user's `on_progress`, which may ask for the current agent."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from osotrio.agents import Agent
from osotrio.agents.players.arguments import can_take, named_parameters
from osotrio.train.runs.metrics import Row
from osotrio.util import InputError, quote

OnProgress = Callable[[float, Sequence[Row]], Any]


def with_agent(callback: Callable[..., Any], current: Callable[[], Agent]) -> OnProgress:
    """The callback, given the agent too if it needs a third argument or has a free `agent`."""
    wanted = named_parameters(callback, after=2).get("agent")
    if wanted and (wanted.default is None or wanted.default is inspect.Parameter.empty):
        return lambda done, rows: callback(done, rows, agent=current())
    if can_take(callback, 2):
        return callback
    if can_take(callback, 3):
        return lambda done, rows: callback(done, rows, current())
    raise InputError(
        f"on_progress must take (done, rows) or (done, rows, agent), and {quote(callback)} does not"
    )
