import numpy as np
import pytest

from osotrio.agents import Agent, evaluate, grade, make_agent, solve
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS
from osotrio.agents.search.exact.book import book_values
from osotrio.agents.search.exact.data_files import position_keys
from osotrio.agents.search.exact.positions import grading_positions, held_out_positions
from osotrio.agents.search.greedy import move_ranks
from osotrio.envs import InputError, make_game
from support import SOME_VARIANTS, moves_chosen, position

TWO_COLORS = "otrio:colors_per_player=2"
GRADED = ["otrio", TWO_COLORS, "oso", "oso:diagonals=true"]


def test_perfect_wins_every_game_that_it_starts_in_two_colour_otrio():
    result = evaluate("perfect", "minimax:depth=2", TWO_COLORS, games=6, first_player=1)
    assert result.seats[1].wins == 3


def test_perfect_picks_every_equal_move_and_no_other():
    state = position(TWO_COLORS, "Lc1 Sc2 Lc2 Lc3 Sb3 Mb3 La3")
    solution = solve(state)
    best = {move for move, value in solution.action_values.items() if value == solution.value}
    assert 1 < len(best) < len(state.legal_actions())
    assert moves_chosen(make_agent("perfect", state.game, 0), state) == set(
        map(state.game.format_move, best)
    )


def test_perfect_still_blocks_when_it_is_lost():
    state = position("otrio", "Mb2 Sb1 Ma1")
    assert solve(state).value == -1
    assert moves_chosen(make_agent("perfect", state.game, 0), state, 20) == {"Mc3"}


@pytest.mark.parametrize("spec", [TWO_COLORS, f"{TWO_COLORS},ban_center=true"])
def test_the_book_has_every_early_move_whoever_starts(spec):
    rng = np.random.default_rng(0)
    for first_player in (0, 1) * 10:
        state = make_game(spec).new_state(first_player)
        for _ in range(3):
            values = book_values(state)
            assert list(values) == state.legal_actions()
            action = int(rng.choice(state.legal_actions()))
            state.apply(action)
        assert values[action] == -solve(state).value


def test_expert_is_greedy_until_the_end_and_then_perfect():
    expert, greedy = (make_agent(name, "oso", 5) for name in ("expert", "greedy"))
    state = expert.game.new_state()
    for _ in range(64 - 12):
        action = expert.act(state)
        ranks = move_ranks(state.game, state.array[None])[0]
        assert ranks[action] == ranks[state.legal_actions()].max()
        state.apply(action)
    late = [each for each in grading_positions(expert.game) if len(each.values) <= 2 * 12]
    assert all(values[expert.act(state)] == max(values.values()) for state, values in late)
    assert any(values[greedy.act(state)] < max(values.values()) for state, values in late)


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [
        ("perfect", "oso", "too large for perfect: expert plays the end"),
        ("perfect", "otrio:num_players=3", "three or four sides"),
        ("expert", "oso:claims=manual", "claims=manual"),
    ],
)
def test_a_game_beyond_them_is_refused(spec, game, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, game)


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_mcts_beats_random_in_every_variant(spec):
    assert evaluate("mcts:simulations=200", "random", spec, games=24).total.score.value > 0.7


@pytest.mark.parametrize("playouts", ["greedy", "random"])
def test_mcts_proves_small_endings(playouts):
    agent = make_agent(f"mcts:simulations=100000,playouts={playouts}", "oso", 0)
    late = [each for each in grading_positions(agent.game) if len(each.values) <= 2 * 5]
    assert len(late) > 10
    assert all(values[agent.act(state)] == max(values.values()) for state, values in late)


def test_mcts_blocks_the_next_of_three_seats():
    state = position("otrio:num_players=3", "Sa1 Ma2 La3 Sb1 Lc2")
    assert moves_chosen(make_agent("mcts", state.game, 0), state, 10) == {"Sc1"}


@pytest.mark.parametrize("spec", GRADED)
def test_shipped_positions_are_distinct_decisive_and_right(spec):
    positions = grading_positions(make_game(spec))
    count = 566 if spec == "otrio" else 600
    assert len(set(position_keys([state for state, _ in positions]))) == len(positions) == count
    assert all(len(set(values.values())) > 1 for _, values in positions)
    for state, values in sorted(positions, key=lambda each: len(each.values))[:400:40]:
        assert solve(state).action_values == values


@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_training_is_denied_none_of_the_first_three_moves(spec):
    assert min(len(state.moves) for state, _ in held_out_positions(make_game(spec))) >= 3


class Scripted(Agent):
    """Plays a worst move in won positions, and a best one in drawn positions."""

    def __init__(self, game):
        super().__init__(game, "scripted")
        self.values = {str(state): values for state, values in held_out_positions(self.game)}

    def choose(self, state):
        values = self.values[str(state)]
        return (min if 1 in values.values() else max)(values, key=values.get)


def test_a_grade_counts_wins_and_draws_apart():
    result = grade(Scripted(TWO_COLORS))
    for phase in (*result.phases, result.total):
        assert (phase.wins_thrown, phase.draws_thrown) == (phase.wins, 0)
        assert (
            0 < phase.blunder_rate.low < phase.wins / phase.positions < phase.blunder_rate.high < 1
        )
    early, middle, late = result.phases
    assert early.last_move < middle.first_move <= middle.last_move < late.first_move
    assert early.positions + middle.positions + late.positions == result.total.positions == 600


def test_a_variant_without_shipped_positions_gets_its_own():
    perfect, careless = (grade(name, "oso:rows=3,cols=3").total for name in ("perfect", "random"))
    assert perfect.positions == careless.positions > 50
    assert perfect.blunder_rate.value == 0 < careless.blunder_rate.low
