"""Whatever picks a move, and matches between such agents."""

from osotrio.agents.agent import Agent
from osotrio.agents.factory import make_agent
from osotrio.agents.matches.evaluation import evaluate
from osotrio.agents.matches.results import Evaluation

__all__ = ["Agent", "Evaluation", "evaluate", "make_agent"]
