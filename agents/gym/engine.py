"""The compiled part of the single-agent views: moves, the simple opponents' replies and resets."""

from typing import NamedTuple

import numpy as np

from osotrio.agents.search.greedy import greedy_action
from osotrio.envs.batch import is_refused
from osotrio.envs.compiler import entry_point, unchecked
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import FORFEITED, MOVER, OVER, POINTS, WINNERS
from osotrio.envs.core.observer import write_mask
from osotrio.envs.core.streams import sample
from osotrio.util import Array

INFO_KEYS = ("winner", "score", "forfeit", "seat")
STARTER, PLAYED, FIRST_MOVE = range(3)  # A row of the histories.
ASKED, RANDOM, GREEDY = range(3)  # How an opponent moves: in Python, or here.
FORFEIT, NO_MOVE = -1, -2  # In place of an opponent's action.
DRAWN, ALTERNATE, ON_TURN = -1, -2, -3  # In place of a seat.
OPPONENT, LEARNER, LATE_LEARNER = range(3)  # Whose actions `play_rows` is given.
REFUSED, OUT_OF_TURN = -1, -2  # What it returns if it played nothing.


class Games(NamedTuple):
    """One row a game."""

    states: Array
    histories: Array
    seats: Array
    """The learner's."""
    streams: Array
    unpaid: Array
    """The learner's rewards that it has not been told of."""
    returns: Array
    """All its rewards in the episode."""
    lengths: Array
    """Its steps in the episode."""
    seated: Array
    """`(games, seats)`: each opponent's place in their list."""
    has_ended: Array
    """Whether the learner was told that the episode is over. Such a row takes no action."""


class Workspace(NamedTuple):
    rivals: Array
    mask: Array
    ranks: Array
    waiting: Array
    """Begins with the rows on which an opponent must be asked."""


class Starts(NamedTuple):
    """How games begin."""

    states: Array
    histories: Array
    seat: int
    start: int
    """The index of a start, DRAWN or ALTERNATE."""
    episodes: Array
    """Each row's, since it was seeded."""
    offered: Array
    """`(games, 2)`: the first of the opponents that a row samples from, and their number."""


@unchecked
@entry_point
def play_rows(
    rules: Rules,
    games: Games,
    space: Workspace,
    policies: Array,
    rows: Array,
    actions: Array,
    player: int,
    forfeits: bool,
) -> tuple[int, bool]:
    """Play an action on each of the rows, and the replies that need no Python.

    Returns how many rows then wait for an opponent, and whether an action was illegal.
    """
    states, histories, seats = games.states, games.histories, games.seats
    for index in range(0 if player == OPPONENT else len(rows)):
        row = np.uint64(rows[index])  # An index that cannot be negative is quicker.
        if not states[row, OVER] and not games.has_ended[row]:
            if states[row, MOVER] != seats[row]:
                return OUT_OF_TURN, False
            if is_refused(rules, states[row], actions[index], len(space.mask), forfeits):
                return REFUSED, False
    waiting, any_illegal = 0, False
    for index in range(len(rows)):
        row = np.uint64(rows[index])
        if games.has_ended[row]:
            continue
        state, history, seat = states[row], histories[row], seats[row]
        games.lengths[row] += player != OPPONENT
        action = FORFEIT if player == LATE_LEARNER else actions[index]
        if action >= 0 and not state[OVER] and not kernels.is_legal(rules, state, action):
            action, any_illegal = FORFEIT, True
        before = kernels.payoff(rules, state, seat)
        while not state[OVER]:
            if action == FORFEIT:
                header.forfeit(state, space.rivals)
            elif action != NO_MOVE:
                kernels.play(rules, state, action)
                history[np.uint64(FIRST_MOVE + history[PLAYED])] = action
                history[PLAYED] += 1
            if state[OVER] or state[MOVER] == seat:
                break
            policy = policies[np.uint64(games.seated[row, np.uint64(state[MOVER])])]
            if policy == ASKED:
                space.waiting[waiting] = row
                waiting += 1
                break
            number = sample(games.streams, rows[index])
            if policy == GREEDY:
                kernels.rank(rules, state, space.ranks)
                action = greedy_action(rules, state, number, space.mask, space.ranks)
            else:
                action = kernels.random_action(rules, state, number, space.mask)
        reward = kernels.payoff(rules, state, seat) - before
        games.unpaid[row] += reward
        games.returns[row] += reward
    return waiting, any_illegal


@unchecked
@entry_point
def close_step(
    games: Games, most_steps: int, marks_ends: bool, rewards: Array, flags: Array
) -> None:
    """Pay every row, and flag whether it has just terminated or been truncated: `(2, rows)`."""
    for row in range(len(rewards)):
        rewards[row], games.unpaid[row], is_playing = games.unpaid[row], 0, not games.has_ended[row]
        flags[0, row] = is_playing & (games.states[row, OVER] != 0)
        flags[1, row] = is_playing & (games.lengths[row] >= most_steps)
        games.has_ended[row] |= marks_ends & (flags[0, row] | flags[1, row])


@unchecked
@entry_point
def begin_rows(games: Games, starts: Starts, rows: Array) -> None:
    """Choose the learner's seat, the start and the opponents, each by the row's next sample."""
    num_seats, num_starts = games.seated.shape[1], len(starts.states)
    for row in rows:
        seat, start, episode = starts.seat, starts.start, starts.episodes[row]
        for_seat, for_start = sample(games.streams, row), sample(games.streams, row)
        if seat == ALTERNATE:  # In step with the starter, the two would always be the same seat.
            episode, seat = divmod(episode, num_seats)
        if start < 0:
            start = int(for_start * num_starts) if start == DRAWN else episode % num_starts
        if seat < 0:
            seat = int(for_seat * num_seats) if seat == DRAWN else starts.states[start, MOVER]
        first, count = starts.offered[row, 0], starts.offered[row, 1]
        for other in range(num_seats):
            games.seated[row, other] = int(first + sample(games.streams, row) * count)
        header.copy_state(starts.states[start], games.states[row])
        for index in range(FIRST_MOVE + starts.histories[start, PLAYED]):
            games.histories[row, index] = starts.histories[start, index]
        games.seats[row], games.has_ended[row] = seat, False
        games.unpaid[row] = games.returns[row] = games.lengths[row] = 0
        starts.episodes[row] += 1


@unchecked
@entry_point
def describe_rows(
    rules: Rules,
    states: Array,
    seats: Array,
    rows: Array,
    planes: Array,
    masks: Array,
    infos: Array,
) -> None:
    """Write the learner's infos as `(INFO_KEYS, rows)`, and any observations and masks."""
    by_row = planes.reshape(len(planes), planes.shape[1] * planes.shape[2] * planes.shape[3])
    for index in range(len(rows)):
        state, seat = states[np.uint64(rows[index])], seats[np.uint64(rows[index])]
        if len(planes):
            kernels.observe(rules, state, seat, by_row[index])
            write_mask(rules, state, masks[index])
        infos[0, index] = state[WINNERS] >> seat & 1
        infos[1, index] = state[POINTS + seat]
        infos[2, index] = state[FORFEITED] != 0 and state[MOVER] == seat
        infos[3, index] = seat
