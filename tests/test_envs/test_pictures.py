import gymnasium
import numpy as np
import pettingzoo
import pytest

from osotrio.envs.pictures.shapes import COLORS, FAINT_INK, INK, Loop, Ring
from support import position


def shapes(state, kind):
    return [shape for shape in state.game.draw_picture(state).shapes if isinstance(shape, kind)]


def word_colors(state):
    return [loop.color for loop in shapes(state, Loop)][:-2]  # The last two are the score's.


def test_each_word_is_circled_in_its_scorers_color():
    state = position("oso:rows=1,cols=8", "Oa1 Sb1 Oc1 Sd1 Oe1 Sf1 Og1")
    assert word_colors(state) == [COLORS[0], COLORS[1], COLORS[0]]
    assert word_colors(state.game.parse_position(board=str(state))) == [FAINT_INK] * 3


def test_an_open_word_is_not_given_away():
    state = position("oso:rows=1,cols=5,claims=manual", "Oa1 Sb1 Oc1 pass")
    assert word_colors(state) == []
    state.apply("circle b1 across")
    assert word_colors(state) == [COLORS[1]]


def test_the_winning_three_are_marked():
    marks = [
        ring for ring in shapes(position("otrio", "Sa1 La3 Sb1 Lb3 Sc1"), Ring) if ring.color == INK
    ]
    assert (len({ring.x for ring in marks}), len({ring.y for ring in marks})) == (3, 1)


@pytest.mark.parametrize("env_id", ["osotrio/Otrio-v0", "osotrio/Oso-v0"])
def test_both_kinds_of_environment_draw_the_same_frames(env_id):
    aec = pettingzoo.make("aec", env_id, render_mode="rgb_array")
    single = gymnasium.make(
        env_id, seat=0, opponent=lambda observation, mask: 1, render_mode="rgb_array"
    )
    aec.reset()
    single.reset()
    empty = aec.render()
    aec.step(0)
    aec.step(1)
    single.step(0)
    assert (empty.dtype, empty.shape) == (np.uint8, aec.render().shape)
    assert not np.array_equal(empty, aec.render())
    assert np.array_equal(single.render(), aec.render())
