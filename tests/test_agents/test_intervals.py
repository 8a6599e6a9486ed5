"""Every interval against the truth, which a grid of five squares is small enough to give."""

import functools
import itertools
import zlib

import numpy as np
import pytest

from osotrio.agents import Agent, evaluate, tournament
from osotrio.agents.arena.tournaments.ratings import ELO_PER_LOGIT, Outcome, rate
from osotrio.envs import make_game
from osotrio.envs.core.game import after

GAME = make_game("oso:rows=1,cols=6")
STARTS = [GAME.parse_position(moves) for moves in ("Oa1 Sb1", "Sc1", "Oc1 Od1")]
TRIALS = 120


class Habit(Agent):
    """Has a move for each position, and does not say whether it ever strays from it."""

    def __init__(self, salt, chance=0.0, seed=0):
        super().__init__(GAME, f"habit {salt}")
        self.salt, self.chance, self.rng = salt, chance, np.random.default_rng([seed, salt])

    def usual(self, state):
        actions = state.legal_actions()
        return actions[zlib.crc32(bytes(state.data), self.salt) % len(actions)]

    def choose(self, state):
        strays = self.chance and self.rng.random() < self.chance
        return int(self.rng.choice(state.legal_actions())) if strays else self.usual(state)


def true_rates(agents, starts):
    """The first agent's probabilities of a win, a draw and a loss, by seat."""
    known = {}

    def rates(state, seat):
        if state.is_over:
            return np.equal([1, 0, -1], state.returns()[seat]).astype(float)
        if (key := (state.key(), seat)) not in known:
            mover = agents[state.current_player != seat]
            known[key] = (1 - mover.chance) * rates(after(state, mover.usual(state)), seat)
            for action in (actions := state.legal_actions()) if mover.chance else ():
                known[key] += mover.chance / len(actions) * rates(after(state, action), seat)
        return known[key]

    return np.array([np.mean([rates(start, seat) for start in starts], axis=0) for seat in (0, 1)])


@functools.cache
def after_random_moves(count):
    states = [GAME.new_state()]
    for _ in range(count):
        states = [after(state, action) for state in states for action in state.legal_actions()]
    return states


@pytest.mark.parametrize(
    ("salts", "chance", "settings", "starts"),
    [
        ((1, 2), 0.0, {"opening_moves": 3}, lambda: after_random_moves(3)),
        ((1, 1), 0.0, {"opening_moves": 3}, lambda: after_random_moves(3)),  # Seats draw together.
        ((1, 2), 0.6, {}, lambda: [GAME.new_state()]),
        ((1, 2), 0.6, {"openings": STARTS}, lambda: STARTS),
        ((1, 2), 0.6, {"first_player": "alternate"}, lambda: list(map(GAME.new_state, (0, 1)))),
    ],
)
def test_an_evaluations_intervals_cover_the_truth(salts, chance, settings, starts):
    by_seat, covered = true_rates([Habit(salt, chance) for salt in salts], starts()), []
    for seed in range(TRIALS):
        result = evaluate(
            *(Habit(s, chance, seed) for s in salts), games=120, seed=seed, **settings
        )
        for tally, (win, draw, loss) in zip(
            (*result.seats, result.total), (*by_seat, by_seat.mean(axis=0)), strict=True
        ):
            found = tally.win_rate, tally.draw_rate, tally.loss_rate, tally.score, tally.mean_return
            truths = win, draw, loss, win + draw / 2, win - loss
            covered.append(
                [
                    low - 1e-9 <= t <= high + 1e-9
                    for (_, low, high), t in zip(found, truths, strict=True)
                ]
            )
    assert np.reshape(covered, (TRIALS, -1)).mean(axis=0).min() > 0.89
    assert 0.93 < np.mean(covered) < 0.99


@pytest.mark.parametrize(("chance", "moves"), [(0.0, 3), (0.6, 0)])
def test_a_tournaments_intervals_cover_the_truth(chance, moves):
    rates = true_rates([Habit(2, chance), Habit(1, chance)], after_random_moves(moves))
    score = rates.mean(axis=0) @ [1, 1 / 2, 0]
    truth, covered = ELO_PER_LOGIT * np.log(score / (1 - score)), []
    for seed in range(TRIALS):
        field = [Habit(salt, chance, seed) for salt in (1, 2)]
        results = tournament(field, games=120, seed=seed, opening_moves=moves, workers=1)
        (rating,) = (each.rating for each in results.standings if each.agent == "habit 2")
        covered.append(rating.low <= truth <= rating.high)
    assert 0.9 < np.mean(covered) < 1


def test_pairs_that_share_an_opening_are_not_taken_for_independent():
    """Four equal agents each fare against the anchor exactly as the others do."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        outcomes = [
            Outcome(first, second, 0.5 if first else float(luck), opening=opening)
            for opening, luck in enumerate(rng.integers(2, size=40))
            for first, second in itertools.combinations(range(5), 2)
        ]
        _, low, high = rate(outcomes, 5, anchor=0)[1]
        covered.append(low <= 0 <= high)
    assert 0.92 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    ("settings", "distinct"),
    [({"openings": STARTS}, 6), ({"first_player": "alternate"}, 4), ({"opening_moves": 1}, 24)],
)
def test_repeats_without_chance_count_once(settings, distinct):
    assert evaluate(Habit(1), Habit(2), **settings).total.games == distinct
    assert evaluate(Habit(1, 0.5), Habit(2), **settings).total.games == 400


def test_repeats_without_chance_leave_a_rating_as_unsure_as_it_was():
    few, many = (
        tournament([Habit(1), Habit(2)], games=games, opening_moves=1, workers=1).standings
        for games in (100, 2000)
    )
    assert many[1].rating == pytest.approx(few[1].rating)
    assert many[1].rating.high - many[1].rating.low > 100
