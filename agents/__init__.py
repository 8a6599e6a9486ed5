"""Whatever picks a move, and matches between such agents."""

import importlib
from typing import TYPE_CHECKING, Any

from osotrio.agents.arena.deviations import NashConv, nash_conv
from osotrio.agents.arena.evaluation import evaluate
from osotrio.agents.arena.grading import Grade, grade
from osotrio.agents.arena.records import GameRecord, read_records, write_records
from osotrio.agents.arena.results import Evaluation
from osotrio.agents.arena.rungs import ladder
from osotrio.agents.arena.tournaments.payoffs import CrossPlay
from osotrio.agents.arena.tournaments.results import Tournament
from osotrio.agents.arena.tournaments.round_robin import crossplay, tournament
from osotrio.agents.arena.worst_case import exploit
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import make_agent
from osotrio.agents.search.exact.coalitions import can_force_win
from osotrio.agents.search.exact.dataset import solved_positions
from osotrio.agents.search.exact.solution import Solution, solve
from osotrio.agents.search.guided.results import SearchResult
from osotrio.agents.search.guided.search import Search
from osotrio.util import SolveLimitError

if TYPE_CHECKING:
    from osotrio.agents.gym.sb3 import Sb3VecEnv
    from osotrio.agents.gym.self_play import SelfPlayCallback

__all__ = [
    "Agent",
    "CrossPlay",
    "Evaluation",
    "GameRecord",
    "Grade",
    "NashConv",
    "Sb3VecEnv",
    "Search",
    "SearchResult",
    "SelfPlayCallback",
    "Solution",
    "SolveLimitError",
    "Tournament",
    "can_force_win",
    "crossplay",
    "evaluate",
    "exploit",
    "grade",
    "ladder",
    "make_agent",
    "nash_conv",
    "read_records",
    "solve",
    "solved_positions",
    "tournament",
    "write_records",
]

_NEED_TORCH = {"Sb3VecEnv": "sb3", "SelfPlayCallback": "self_play"}  # Its import takes seconds.


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"osotrio.agents.gym.{_NEED_TORCH[name]}"), name)
