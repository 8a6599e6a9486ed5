"""OpenSpiel's own MCTS in our games: python examples/openspiel_mcts.py [GAME]

The adapter gives OpenSpiel the moves and the returns, which is all that its searches ask for.
"""

import sys

import numpy as np
import pyspiel
from open_spiel.python.algorithms import mcts

from osotrio.agents import Agent, evaluate
from osotrio.envs import Game, State


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, game: Game) -> None:
        kind = pyspiel.GameType(
            short_name="osotrio",
            long_name=game.spec,
            dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
            chance_mode=pyspiel.GameType.ChanceMode.DETERMINISTIC,
            information=pyspiel.GameType.Information.PERFECT_INFORMATION,
            utility=pyspiel.GameType.Utility.ZERO_SUM,
            reward_model=pyspiel.GameType.RewardModel.TERMINAL,
            max_num_players=game.num_players,
            min_num_players=game.num_players,
            provides_information_state_string=False,
            provides_information_state_tensor=False,
            provides_observation_string=False,
            provides_observation_tensor=False,
        )
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=0,
            num_players=game.num_players,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=2 * game.num_actions,  # An upper bound.
        )
        super().__init__(kind, info, {})
        self.start = game.new_state()

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self.start)


class SpielState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: SpielGame, state: State) -> None:
        super().__init__(game)
        self.state = state.clone()

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.TERMINAL) if self.state.is_over else self.state.current_player

    def _legal_actions(self, player: int) -> list[int]:
        return self.state.legal_actions()

    def _apply_action(self, action: int) -> None:
        self.state.apply(action)

    def _action_to_string(self, player: int, action: int) -> str:
        return self.state.game.format_move(action)

    def is_terminal(self) -> bool:
        return self.state.is_over

    def returns(self) -> list[float]:
        """Paid at the end. A margin of points counts as a win, so that 1 is the most to get."""
        returns = np.clip(self.state.returns(), -1, 1) * self.state.is_over
        return [float(each) for each in returns]

    def __str__(self) -> str:
        return str(self.state)


class OpenSpielMcts(Agent):
    def __init__(self, game: Game | str, simulations: int = 200, seed: int | None = None) -> None:
        super().__init__(game, f"openspiel-mcts:simulations={simulations}")
        self._spiel_game, rng = SpielGame(self.game), np.random.RandomState(seed)
        rollouts = mcts.RandomRolloutEvaluator(n_rollouts=1, random_state=rng)
        self._bot = mcts.MCTSBot(self._spiel_game, 2.0, simulations, rollouts, random_state=rng)

    def choose(self, state: State) -> int:
        return int(self._bot.step(SpielState(self._spiel_game, state)))


if __name__ == "__main__":
    agent = OpenSpielMcts(sys.argv[1] if sys.argv[1:] else "otrio", seed=0)
    for opponent in ("random", "greedy"):
        print(evaluate(agent, opponent, games=40))
