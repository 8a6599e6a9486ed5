"""A recorded game under a slider, with its mistakes marked."""

from typing import Any

import traitlets

from osotrio.agents.play.advice import Adviser
from osotrio.agents.play.review import DEFAULT_SECONDS, Review, pick_record
from osotrio.agents.players.factory import Player
from osotrio.agents.widgets.position import PositionWidget, script
from osotrio.envs import State
from osotrio.util.progress import quietly


class Replay(PositionWidget):
    """A game under a slider in a notebook, with its mistakes marked.

    Args:
        source: A state or a record; or a list, a file or a tournament's folder of records.
        number: Which of several games, counted from 1. By default the last.
        seconds: For the solver, which works back from the end.
        analyst: As for `Board`.
        overlay: As for `Board`, and also an attribute.
        quiet: Whether to show no progress.
    """

    _esm = script("replay.js")
    move = traitlets.Int(0).tag(sync=True)
    """How many moves have been played in the position on show."""

    def __init__(
        self,
        source: object,
        number: int | None = None,
        *,
        seconds: float = DEFAULT_SECONDS,
        analyst: Player = None,
        overlay: str = "off",
        quiet: bool = False,
    ) -> None:
        with quietly(quiet):
            self._review = review = Review(pick_record(source, number), seconds)
        mistakes = [
            {"number": number, "mark": step.mark, "caption": review.caption(number)}
            for number, step in enumerate(review.steps, start=1)
            if step.mark
        ]
        super().__init__(
            Adviser(review.game, analyst),
            overlay=overlay,
            move=len(review.steps),
            _setup={
                "length": len(review.steps),
                "seating": review.seating(),
                "mistakes": mistakes,
                "coverage": review.coverage,
            },
        )
        self.observe(lambda change: self._refresh(), "move")

    @property
    def state(self) -> State:
        """A copy of the position on show."""
        return self._review.positions[self.move].clone()

    @property
    def mistakes(self) -> dict[int, str]:
        """What was wrong with each marked move, by its number."""
        numbered = enumerate(self._review.steps, start=1)
        return {number: step.comment for number, step in numbered if step.mark}

    @traitlets.validate("move")
    def _within_the_game(self, proposal: Any) -> int:
        return int(min(max(proposal.value, 0), len(self._review.steps)))

    def _describe(self) -> dict[str, Any]:
        return {"status": self._review.caption(self.move)}
