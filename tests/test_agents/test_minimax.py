import functools
import itertools

import numpy as np
import pytest

from osotrio.agents import make_agent
from osotrio.agents.players.agent import Positions
from osotrio.agents.search import minimax
from osotrio.envs import State, make_game
from osotrio.envs.core.header import PLACED
from support import moves_chosen, position, random_game
from support.reference import is_otrio_win, otrio_slot

LINES = [
    set(triple)
    for triple in itertools.combinations(range(27), 3)
    if is_otrio_win([otrio_slot(action) for action in triple])
]


def open_lines(state):
    """For each side, from what seat 0 observes."""
    game = state.game
    planes, colors = state.observation(0).transpose(2, 0, 1), game.rules.num_colors
    free = set(planes[6 * colors : 6 * colors + 3].ravel().nonzero()[0].tolist())
    counts = dict.fromkeys(game.sides, 0)
    for color in range(colors):
        rings = set(planes[3 * color : 3 * color + 3].ravel().nonzero()[0].tolist())
        for line in LINES:
            if line <= rings | free:
                sizes = [slot // 9 for slot in rings | line]
                counts[color % len(counts)] += max(map(sizes.count, sizes)) <= 3
    return counts


def best_moves(root, depth):
    """By plain exhaustive search. A value is (result, quickness, lead or open lines)."""
    game, seat = root.game, root.current_player
    side = game.sides[seat]

    def children(state, depth):
        for action in state.legal_actions():
            child = state.clone()
            child.apply(action)
            changed = child.current_player != state.current_player
            yield action, value(child.array.tobytes(), depth - changed)

    @functools.cache
    def value(packed, depth):
        state = State(game, np.frombuffer(packed, np.int32).copy())
        lead = 2 * state.scores()[seat] - sum(state.scores())
        if state.is_over:
            result = int(np.sign(state.returns()[seat]))
            return result, -result * int(state.array[PLACED]), lead
        if depth == 0 and game.name == "otrio":
            lines = open_lines(state)
            return 0, 0, 2 * lines[side] - sum(lines.values())
        if depth == 0:
            return 0, 0, lead
        choose = max if game.sides[state.current_player] == side else min
        return choose(result for _, result in children(state, depth))

    values = dict(children(root, depth))
    return {action for action in values if values[action] == max(values.values())}


def careful_positions(game, seed):
    """From greedy play, which lasts long enough to reach skips and chains."""
    agent, state = make_agent("greedy", game, seed=seed), game.new_state()
    while not state.is_over:
        yield state.clone()
        state.apply(agent.act(state))


@pytest.mark.parametrize(
    ("spec", "placed", "depth"),
    [
        ("otrio", 4, 2),
        ("otrio", 11, 4),
        ("otrio", 13, 18),
        ("otrio:num_players=3,ban_center=true", 17, 4),
        ("otrio:num_players=3", 20, 27),
        ("otrio:num_players=4", 20, 5),
        ("otrio:colors_per_player=2", 19, 4),
        ("otrio:colors_per_player=2", 20, 27),
        ("otrio:num_players=4,teams=true", 12, 3),
        ("oso:rows=4,cols=4", 8, 1),
        ("oso:rows=4,cols=4,diagonals=true", 9, 2),
        ("oso:rows=3,cols=4,reward=points", 6, 3),
        ("oso:rows=3,cols=4,diagonals=true", 6, 12),
        ("oso:rows=3,cols=3,diagonals=true,claims=manual", 4, 3),
        ("oso:rows=1,cols=7,first_word_wins=true", 1, 7),
    ],
)
def test_agrees_with_exhaustive_search(spec, placed, depth):
    game = make_game(spec)
    agent, compared = make_agent(f"minimax:depth={depth}", game, seed=0), 0
    for seed in range(4):
        careless = (state for state, _ in random_game(game, seed))
        for state in itertools.chain(careful_positions(game, seed), careless):
            if state.array[PLACED] == placed:
                assert {agent.act(state) for _ in range(120)} == best_moves(state, depth)
                compared += 1
    assert compared >= 2


def test_agrees_with_exhaustive_search_across_skips():
    game = make_game("otrio:num_players=4")
    agent, skips = make_agent("minimax:depth=3", game, seed=0), 0
    for seed in range(100):
        states = list(careful_positions(game, seed))
        for before, state, following in zip(states, states[2:], states[3:], strict=False):
            if following.current_player != (state.current_player + 1) % 4:
                assert agent.act(before) in best_moves(before, 3)
                skips += 1
    assert skips >= 5


def test_sees_a_whole_chain_at_depth_one():
    state = position("oso:rows=1,cols=9", "Oa1 Sb1 Sd1 Sf1 Sh1")
    agent, mover = make_agent("minimax:depth=1", state.game, seed=0), state.current_player
    while not state.is_over:
        assert state.current_player == mover
        state.apply(agent.act(state))
    assert state.scores()[mover] == 4


@pytest.mark.parametrize("spec", ["minimax:depth=6", "minimax:seconds=5"])
def test_takes_the_quickest_win(spec):
    state = position("otrio", "Mb2 Sa1 Ma2 Lc3")
    assert moves_chosen(make_agent(spec, "otrio", seed=0), state, tries=10) == {"Mc2"}


def test_still_blocks_when_it_is_lost():
    state = position("otrio", "Mb2 Sa1 Ma2")
    assert moves_chosen(make_agent("minimax:depth=8", "otrio", seed=0), state, tries=10) == {"Mc2"}


def test_stops_deepening_when_its_time_is_up(monkeypatch):
    agent, ticks = make_agent("minimax:seconds=20", "oso", seed=0), itertools.count()
    monkeypatch.setattr(minimax, "monotonic", lambda: next(ticks))
    assert agent.act(position("oso", "Oa1 Sb1")) == 2
    assert 20 < next(ticks) < 25


def test_gives_no_word_away_when_only_depth_1_is_finished():
    agent = make_agent("minimax:depth=1,seconds=60", "oso:rows=1,cols=6", seed=0)
    chosen = moves_chosen(agent, position("oso:rows=1,cols=6", "Oa1 Od1"), tries=20)
    assert chosen <= {"Oe1", "Sf1"}


def test_a_position_with_countless_chains_still_gets_a_scoring_move():
    game = make_game("oso:rows=16,cols=16,diagonals=true")
    state = next(state for state, _ in random_game(game, 0) if state.array[PLACED] == 128)
    mover, before = state.current_player, state.scores()
    state.apply(make_agent("minimax", game, seed=0).act(state))
    assert state.scores()[mover] > before[mover]


@pytest.mark.parametrize("spec", ["oso:diagonals=true", "oso:rows=12,cols=12,claims=manual"])
def test_a_move_visits_a_bounded_number_of_positions_and_a_seed_fixes_it(spec):
    game = make_game(spec)
    states = [state for state, _ in random_game(game, 0)][20::9]
    limit, plays = minimax.position_limit(game, game.search_depth), []
    for order in (states, states[::-1]):
        agent, arrays = make_agent("minimax", game), np.stack([each.array for each in order])
        plays.append(
            agent.choose_many(Positions.bare(agent.game, arrays), np.full(len(order), 0.5)).tolist()
        )
    assert plays[0] == plays[1][::-1]
    visits = []
    for state in states:
        agent.act(state)
        visits.append(agent.algorithm._own.search.nodes)
    assert 0 < max(visits) <= limit + agent.algorithm._slice


def test_otrio_has_no_such_bound():
    assert minimax.position_limit(make_game("otrio:colors_per_player=2"), 4) > 10**18
