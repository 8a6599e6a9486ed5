"""Awkward agents get the same treatment wherever they play."""

import time
import warnings

import gymnasium
import numpy as np
import pytest

from osotrio.agents import Agent, GameRecord, Sb3VecEnv, evaluate, grade, make_agent, tournament
from osotrio.agents.widgets import Board
from osotrio.envs import IllegalMoveError

GAME, ID = "otrio", "osotrio/Otrio-v0"


class Awkward(Agent):
    def __init__(self, answer=lambda state: state.legal_actions()[0]):
        super().__init__(GAME, "awkward")
        self.answer = answer

    def choose(self, state):
        return self.answer(state)


# Each seats the agent against a random player, and says whether the agent forfeited.


def in_evaluation(agent, **rules):
    return evaluate(agent, "random", games=6, **rules).total.forfeits > 0


def in_tournament(agent, illegal="forfeit", **rules):
    results = tournament([agent, "random"], games=2, workers=1, **rules)
    return any(each.forfeits for each in results.standings if each.agent != "random")


def in_single_env(agent, illegal="raise", **rules):
    env = gymnasium.make(ID, opponent=agent, seat=0, illegal=illegal, **rules).unwrapped
    env.reset(seed=0)
    while not env.step(env.action_masks().argmax())[2]:
        pass
    return env.game_state.forfeiter == 1


def in_vector_env(agent, illegal="raise", **rules):
    env = gymnasium.make_vec(ID, 3, opponent=agent, seat=0, illegal=illegal, **rules)
    env.reset(seed=0)
    ends = [env.step(env.action_masks().argmax(axis=1))[2] for _ in range(2)]
    return bool(ends[0].all())


def in_sb3_env(agent, illegal="raise", **rules):
    env = Sb3VecEnv(GAME, 3, opponent=agent, seat=0, illegal=illegal, **rules)
    env.reset()
    ends = [env.step(env.action_masks().argmax(axis=1))[2] for _ in range(2)]
    return bool(ends[0].all())


def on_board(agent):
    board = Board(GAME, ["person", agent])
    while not board.state.is_over:
        board.play(board.state.legal_actions()[0])
    return board.state.forfeiter == 1


WITH_RULES = [in_evaluation, in_tournament, in_single_env, in_vector_env, in_sb3_env]
EVERYWHERE = [*WITH_RULES, on_board]
THAT_RAISE = [play for play in EVERYWHERE if play is not in_tournament]
NONSENSE = ["hello", None, 27, -1, 1.5, True, [3, 4], "Sz9"]


@pytest.mark.parametrize("play", EVERYWHERE)
def test_it_may_read_its_history(play):
    lengths = []

    def from_record(state):
        record = GameRecord.of(state)
        assert np.array_equal(record.final_state().array, state.array)
        lengths.append(len(record.moves))
        return state.legal_actions()[0]

    assert not play(Awkward(from_record))
    assert max(lengths) >= 3


@pytest.mark.parametrize("play", EVERYWHERE)
def test_it_may_answer_in_words_and_spoil_its_copy(play):
    def careless(state):
        state.apply(action := state.legal_actions()[0])
        return state.game.format_move(action)

    assert not play(Awkward(careless))


@pytest.mark.parametrize("play", [*EVERYWHERE, grade])
@pytest.mark.parametrize("kind", ["act", "act_many", "act over act_many", "patched"])
def test_an_override_is_called(play, kind):
    calls = []

    def first(state):
        calls.append(state)
        return state.legal_actions()[0]

    class Acts(Awkward):
        def act(self, state):
            return first(state)

    class ActsMany(Awkward):
        def act_many(self, states):
            return list(map(first, states))

    class Hidden(Awkward):
        def act_many(self, states):
            return [None] * len(states)

    classes = {"act": Acts, "act_many": ActsMany}
    classes["act over act_many"] = type("Later", (Hidden,), {"act": Acts.act})
    if kind == "patched":
        agent = make_agent("greedy", GAME)
        agent.act = first
    else:
        agent = classes[kind](answer=lambda state: None)
    assert play(agent) is not True
    assert len(calls) > 1


def test_many_positions_go_to_act_many_at_once():
    sizes = []

    class Batched(Awkward):
        def act_many(self, states):
            sizes.append(len(states))
            return super().act_many(states)

    evaluate(Batched(), "random", games=20)
    assert sizes[0] == 10


@pytest.mark.parametrize("play", THAT_RAISE)
@pytest.mark.parametrize("answer", NONSENSE)
def test_nonsense_raises_and_names_the_agent(play, answer):
    with pytest.raises(IllegalMoveError, match=r"^awkward in seat \d: "):
        play(Awkward(lambda state: answer))


@pytest.mark.parametrize("play", WITH_RULES)
@pytest.mark.parametrize("answer", NONSENSE)
@pytest.mark.parametrize("is_function", [False, True])
@pytest.mark.filterwarnings("ignore:the opponent .* forfeited")
def test_nonsense_forfeits_where_illegal_moves_do(play, answer, is_function):
    function = make_agent(lambda observation, mask: answer, GAME)
    assert play(function if is_function else Awkward(lambda state: answer), illegal="forfeit")


@pytest.mark.parametrize("play", WITH_RULES)
@pytest.mark.parametrize("answers", [None, 3, []])
@pytest.mark.filterwarnings("ignore:the opponent .* forfeited")
def test_a_batch_that_is_no_list_of_answers_is_nonsense(play, answers):
    agent = Awkward()
    agent.act_many = lambda states: answers
    assert play(agent, illegal="forfeit")


def test_no_answer_gets_a_second_try():
    answers = iter([None])

    def once_wrong(observation, mask):
        return next(answers, mask.argmax())

    assert evaluate(once_wrong, "random", GAME, games=8, illegal="forfeit").total.forfeits == 1


def test_nonsense_in_one_game_of_a_batch_costs_that_game_alone():
    def mostly_sensible(observation, mask):
        return "what?" if mask.sum() == 26 and not mask[:9].all() else mask.argmax()

    first, second = evaluate(mostly_sensible, "random", GAME, games=80, illegal="forfeit").seats
    assert first.forfeits == 0 < second.forfeits < second.games / 2


@pytest.mark.parametrize("play", WITH_RULES)
def test_a_slow_one_forfeits_without_a_warning(play):
    slow = Awkward(lambda state: time.sleep(0.25) or state.legal_actions()[0])
    with warnings.catch_warnings(action="error"):
        assert play(slow, move_seconds=0.2)
    assert not play(Awkward(), move_seconds=60)


@pytest.mark.parametrize("play", EVERYWHERE)
@pytest.mark.parametrize("kind", [ZeroDivisionError, StopIteration, IllegalMoveError])
@pytest.mark.parametrize("method", ["choose", "act"])
def test_an_error_reaches_the_caller_except_that_a_tournament_goes_on(play, kind, method):
    def fail(state):
        raise kind("its own")

    broken = Awkward()
    setattr(broken, method, fail)
    if play is in_tournament:
        assert play(broken)
    else:
        with pytest.raises(kind, match=r"^its own$"):
            play(broken)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_alternating_seats_and_starters_give_every_pair(players):
    rules = {"seat": "alternate", "first_player": "alternate", "num_players": players}
    env, pairs = gymnasium.make(ID, **rules).unwrapped, set()
    for _ in range(players**2):
        pairs.add((env.reset()[1]["seat"], GameRecord.of(env.game_state).first_player))
    assert len(pairs) == players**2


def test_games_that_never_varied_count_once_in_a_tournament_too():
    field = {"a": Awkward(), "b": Awkward()}
    assert tournament(field, games=10, opening_moves=0, workers=1).repeats_dropped == 8
    assert evaluate(*field.values(), games=10).repeats_dropped == 8
