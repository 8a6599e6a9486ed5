import copy
import itertools
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pettingzoo
import pytest
from PIL import ImageColor

from osotrio.envs import make_game
from osotrio.envs.render.shapes import COLORS, FAINT_INK, INK, PAPER, Label, Loop, Picture, Ring
from osotrio.envs.render.svg import to_svg
from support import SOME_VARIANTS, position, random_game


def shapes(state, kind):
    return [shape for shape in state.game.render_picture(state).shapes if isinstance(shape, kind)]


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


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_the_svg_has_an_element_for_each_shape(spec):
    state, action = list(random_game(make_game(spec), seed=0))[-1]
    state.apply(action)
    picture, root = state.game.render_picture(state), ElementTree.fromstring(state.to_svg())
    assert len(root) == len(picture.shapes) + 1
    assert state.status in root.itertext()
    assert state.to_rgb().shape == (int(root.get("height")), int(root.get("width")), 3)


def test_text_stays_text_in_svg():
    name = '</text><script>"&'
    root = ElementTree.fromstring(to_svg(Picture(9, 9, [Label(0, 0, f"{name}\0", 9)]), name))
    assert (root[1].text, root.get("aria-label")) == (f"{name}\\x00", name)


# Machado, Oliveira and Fernandes (2009): full protanopia, deuteranopia and tritanopia.
@pytest.mark.parametrize(
    "sight",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
)
def test_the_colors_differ_for_color_blind_readers(sight):
    linear = (np.array([ImageColor.getrgb(color) for color in (*COLORS, PAPER)]) / 255) ** 2.2
    seen = 255 * np.clip(linear @ np.transpose(sight), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 50


def test_human_mode_prints_where_there_is_no_display(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = pettingzoo.make("aec", "osotrio/Otrio-v0", render_mode="human")
    env.reset()
    env = copy.deepcopy(env)
    env.step("Mb2")
    env.close()
    assert capsys.readouterr().out.endswith(f"{env.unwrapped.game_state}\n\n")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")  # moviepy's
def test_gymnasium_records_a_video(tmp_path):
    env = gymnasium.make("osotrio/Oso-v0", rows=3, cols=4, render_mode="rgb_array")
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorded:
        (observation, _), frames, terminated = recorded.reset(seed=0), 1, False
        while not terminated:
            observation, _, terminated, _, _ = recorded.step(observation["action_mask"].argmax())
            frames += 1
    from imageio_ffmpeg import count_frames_and_secs

    assert count_frames_and_secs(next((tmp_path / "videos").glob("*.mp4")))[0] == frames
