"""Whatever picks a move, and matches between such agents."""

from typing import TYPE_CHECKING, Any

from osotrio.agents.arena.evaluation import evaluate
from osotrio.agents.arena.grading import Grade, grade
from osotrio.agents.arena.records import GameRecord, read_records, write_records
from osotrio.agents.arena.results import Evaluation
from osotrio.agents.arena.tournaments.results import Tournament
from osotrio.agents.arena.tournaments.round_robin import tournament
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import make_agent
from osotrio.agents.search.exact.solution import Solution, solve
from osotrio.envs.util import SolveLimitError

if TYPE_CHECKING:
    from osotrio.agents.gym.sb3 import Sb3VecEnv

__all__ = [
    "Agent",
    "Evaluation",
    "GameRecord",
    "Grade",
    "Sb3VecEnv",
    "Solution",
    "SolveLimitError",
    "Tournament",
    "evaluate",
    "grade",
    "make_agent",
    "read_records",
    "solve",
    "tournament",
    "write_records",
]


def __getattr__(name: str) -> Any:
    if name != "Sb3VecEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from osotrio.agents.gym.sb3 import Sb3VecEnv  # Importing torch takes seconds.

    return Sb3VecEnv
