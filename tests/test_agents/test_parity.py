import pytest

from osotrio.agents import evaluate, make_agent, solve
from osotrio.envs import InputError, make_game
from support import moves_chosen, position
from support.endings import late_position


def test_it_picks_a_symmetry_for_each_game_and_keeps_to_it():
    game, picked = make_game("oso"), set()
    mirror, greedy = (make_agent(name, game, seed=0) for name in ("mirror", "greedy"))
    for _ in range(30):
        state, possible = game.new_state(), {1, 2, 3}
        for _ in range(3):
            state.apply(move := greedy.act(state))
            state.apply(reply := mirror.act(state))
            possible &= {
                n for n, each in enumerate(game.symmetries()) if each.action(move) == reply
            }
        picked.add(tuple(possible))
    assert picked - {()} == {(1,), (2,), (3,)}


def test_it_takes_a_word_and_makes_no_unsafe_copy():
    mirror = make_agent("mirror:symmetry=1", "oso", seed=0)
    assert moves_chosen(mirror, position("oso", "Ob2")) == {"Og2"}
    assert moves_chosen(mirror, position("oso", "Oa1 Oh1 Sb1")) == {"Oc1"}
    assert "Oe1" not in moves_chosen(mirror, position("oso", "Sf1 Sh8 Od1"))


@pytest.mark.parametrize("name", ["mirror", "spoiler"])
def test_it_ends_perfectly(name):
    agent = make_agent(name, "oso", seed=0)
    for seed in range(1, 9, 2):
        solution = solve(state := late_position("oso", seed, places_left=14))
        assert solution.action_values[agent.act(state)] == solution.value


@pytest.mark.parametrize("spec", ["oso:rows=1,cols=7", "oso:rows=5,cols=7,claims=manual"])
@pytest.mark.parametrize("name", ["mirror", "spoiler"])
def test_it_plays_other_variants(name, spec):
    assert evaluate(name, "random", spec, games=10).total.score.value > 0.5


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [("mirror", "otrio", "it plays oso"), ("mirror:symmetry=4", "oso:rows=3", "from 1 to 3")],
)
def test_what_it_cannot_do_is_refused(spec, game, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, game)


@pytest.mark.parametrize(
    ("game", "moves", "best"),
    [
        ("oso", "", {f"S{col}{row}" for col in "cdef" for row in "3456"}),
        ("oso:rows=2,cols=20", "Oa1", {"Sc1"}),
        ("oso:claims=manual", "Oa1 Sb1", {"Oc1"}),
    ],
)
def test_the_spoiler_ends_the_most_words_unless_one_is_on_offer(game, moves, best):
    assert moves_chosen(make_agent("spoiler", game, seed=0), position(game, moves)) == best
