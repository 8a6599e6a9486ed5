"""Any input gives a result or an `InputError`, and what we write reads back the same."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osotrio.agents import GameRecord, make_agent, read_records, write_records
from osotrio.agents.networks.model_file import encode_model, read_model
from osotrio.envs import InputError, make_game
from osotrio.train.api import TrainConfig
from osotrio.train.runs.config_file import format_config
from osotrio.train.trainer.plan import resolve
from support import DATA, SOME_VARIANTS, VARIANTS, random_game

many = settings(max_examples=150)
ODD = ["", " ", "\0", "\n", "\x1b", "\ud800", "²", "٣", "9" * 5000, "1e999", "nan", "-1", "1.000"]
ODD += [*"=,:.[]{}\"'#@|-", "true", "null", "[[", "0x10", "1_0", "İ"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(ODD) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


def load_model(path):
    stored = read_model(path)
    return stored.for_game(stored.game)


@st.composite
def damaged(draw, texts):
    """A good text with a few pieces cut out or put in, which gets further than noise would."""
    text = draw(texts)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        piece = draw(st.sampled_from(ODD) | st.text(max_size=3))
        text = text[:start] + piece + text[start + draw(st.integers(0, 4)) :]
    return text


@st.composite
def positions(draw):
    game = make_game(draw(st.sampled_from(SOME_VARIANTS)))
    return draw(st.sampled_from([each for each, _ in random_game(game, draw(st.integers(0, 99)))]))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers") / "file"


@many
@given(damaged(st.sampled_from(VARIANTS)))
def test_game_specs(text):
    with contextlib.suppress(InputError):
        game = make_game(text)
        assert make_game(game.spec).options == game.options


@many
@given(damaged(st.sampled_from(["minimax:depth=2", "expert:empties=9", "greedy", "file:a:b=1"])))
def test_agent_specs(text):
    with contextlib.suppress(InputError):
        name = make_agent(text, "oso").name
        assert make_agent(name, "oso").name == name


@many
@given(st.sampled_from(SOME_VARIANTS), st.data())
def test_moves(spec, data):
    game = make_game(spec)
    action = data.draw(st.integers(0, game.num_actions - 1))
    assert game.parse_move(game.format_move(action)) == action
    text = data.draw(damaged(st.just(game.format_move(action))))
    with contextlib.suppress(InputError):
        assert 0 <= game.parse_move(text) < game.num_actions


@many
@given(positions(), st.data())
def test_typed_moves_and_boards(state, data):
    game = state.game
    moves = ", ".join(map(game.format_move, state.moves))
    assert str(game.parse_position(moves)) == str(state)
    if "manual" not in game.spec:
        assert game.parse_position(board=str(state)).legal_actions() == state.legal_actions()
    for form, text in (("moves", moves), ("board", str(state))):
        with contextlib.suppress(InputError):
            parsed = game.parse_position(**{form: data.draw(damaged(st.just(text)))})
            assert parsed.is_over or parsed.legal_actions()


@many
@given(positions(), st.text(), st.data())
def test_records(file, state, name, data):
    record = GameRecord.of(state, [name] * state.game.num_players, data.draw(st.integers(0, 2**60)))
    write_records(file, record)
    assert read_records(file) == [record]
    fields = json.loads(file.read_text())
    changed = json.dumps(fields | {data.draw(st.sampled_from(list(fields))): data.draw(VALUES)})
    for text in (changed, data.draw(damaged(st.just(file.read_text())))):
        file.write_bytes(text.encode(errors="surrogatepass"))
        with contextlib.suppress(InputError):
            records = read_records(file)
            write_records(file, records)
            assert read_records(file) == records


CONFIGS = [
    format_config(resolve(TrainConfig(game="oso", algo=algo))[0].stored_values()).decode()
    for algo in ("ppo", "alphazero")
]


@many
@given(damaged(st.sampled_from(CONFIGS)))
def test_configs(file, text):
    file.write_bytes(text.encode(errors="surrogatepass"))
    try:
        plan, _ = resolve(TrainConfig(config=file))
    except InputError:
        return
    file.write_bytes(format_config(plan.stored_values()))
    assert resolve(TrainConfig(config=file))[0] == plan


@many
@given(st.data())
def test_model_headers(file, data):
    content = (DATA / "format-1" / "otrio" / "model.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    table = header[data.draw(st.sampled_from(["__metadata__", "__metadata__", *sorted(header)]))]
    key = data.draw(st.sampled_from(sorted(table)))
    table[key] = data.draw(damaged(st.just(str(table[key]))) | VALUES)
    text = json.dumps(header).encode()
    file.write_bytes(len(text).to_bytes(8, "little") + text + content[end:])
    try:
        written = encode_model(load_model(file))
    except InputError:
        return
    file.write_bytes(written)
    assert encode_model(load_model(file)) == written
