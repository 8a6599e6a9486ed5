"""The rungs may never change, so a failure here is never mended by pinning a new value."""

import hashlib
import zlib

import numpy as np
import pytest
import torch

from osotrio.agents import Agent, evaluate, grade, ladder, make_agent
from osotrio.agents.arena.rungs import RUNGS
from osotrio.agents.networks.modules import Mlp, PoolNet
from osotrio.agents.networks.shipped import FROZEN, pretrained_path
from osotrio.agents.search.exact.positions import (
    grading_positions,
    hard_positions,
    is_quiet,
    keys_of,
)
from osotrio.envs import make_game
from support import positions_of

CHECKSUMS = {
    "otrio": ("c6d3968c273d", 122942171, 2470981503, 3618367667, 1761836697, 3358537935),
    "otrio:num_players=3": ("68a2a9608309", 2104996415, 4284102902, 3272635572, 3687519926),
    "otrio:num_players=4": ("3857bd83182a", 1806153868, 2002594512, 3129526788, 2003669273),
    "otrio:colors_per_player=2": (
        "1a871cdfc86b",
        3811087342,
        120228880,
        1090350720,
        237762532,
        677690442,
    ),
    "oso": (
        "c4bc0b5b50f5",
        922113991,
        2030822943,
        4104160894,
        1772124394,
        3108547337,
        2761194062,
        1077600157,
    ),
    "oso:diagonals=true": (
        "b51c04dfdf3a",
        2799135982,
        2652262604,
        3256120421,
        2199030162,
        1438843475,
        3862355129,
        2111240205,
    ),
}
OPINIONS = {
    "otrio": 4.1208,
    "otrio:num_players=3": 22.944,
    "otrio:num_players=4": 13.8096,
    "otrio:colors_per_player=2": 15.1572,
    "oso": -9.1149,
    "oso:diagonals=true": 35.458,
}


class AsPinned(Agent):
    """A rung's algorithm, on the random numbers that it had when the checksums were taken."""

    def __init__(self, rung, game, seed):
        super().__init__(game, rung)
        self.algorithm, self.rng = make_agent(rung, game).algorithm, np.random.default_rng(seed)
        self.rng.random(int(rung in ("greedy", "minimax")))

    def choose(self, state):
        return self.algorithm.move(state, self.rng)


def play_checksum(rung, spec):
    seeds = np.random.SeedSequence(0).generate_state(2).tolist()
    agent = rung if rung == FROZEN else AsPinned(rung, spec, seeds[0])
    records = evaluate(
        agent, AsPinned("greedy", spec, seeds[1]), spec, games=2, opening_moves=2, records=True
    ).records
    return zlib.crc32(" ".join(move for record in records for move in record.moves).encode())


def whole_number_network(num_actions, num_values):
    """A `forward` with no rounding, which differs between processors and so breaks ties apart."""

    def forward(network, planes):
        flat = planes.flatten(1).long()
        key = (flat * torch.arange(1, flat.shape[1] + 1) ** 2).sum(1, keepdim=True)
        logits = (key + 7) * torch.arange(1, num_actions + 1) % 1009 / 256
        return logits, 20.0 * ((key + torch.arange(num_values)) % 3 - 1)

    return forward


@pytest.mark.parametrize("spec", RUNGS)
def test_the_rungs_play_as_they_always_have(spec, monkeypatch):
    game = make_game(spec)
    for network in (Mlp, PoolNet):
        monkeypatch.setattr(
            network, "forward", whole_number_network(game.num_actions, game.num_players)
        )
    assert [play_checksum(rung, spec) for rung in RUNGS[spec]] == list(CHECKSUMS[spec][1:])


@pytest.mark.parametrize("spec", RUNGS)
def test_the_frozen_networks_answer_as_they_always_have(spec):
    agent = make_agent(FROZEN, spec, simulations=0)
    frozen = pretrained_path(agent.game, FROZEN).read_bytes()
    assert hashlib.sha256(frozen).hexdigest()[:12] == CHECKSUMS[spec][0]
    states = np.stack([state.array for state in positions_of(agent.game)])
    policies, values = agent.model.policy_and_values(states)
    total = policies.max(axis=1).sum() + values[:, 0].sum()
    assert total == pytest.approx(OPINIONS[spec], abs=1e-3)


def test_each_rung_is_played_from_the_empty_board_and_after_openings():
    found = ladder("greedy", "otrio", games=4, seed=3).evaluations
    rungs = ("random", "greedy", "minimax", "perfect", "pretrained-v1")
    assert [(each.opponent, each.opening_moves) for each in found] == [
        (rung, moves) for rung in rungs for moves in (0, 2)
    ]
    alone = evaluate("greedy", "minimax", "otrio", games=4, seed=3, opening_moves=2)
    assert found[5].to_dict() == alone.to_dict()


@pytest.mark.parametrize("spec", ["oso", "oso:diagonals=true", "otrio:colors_per_player=2"])
def test_a_hard_set_is_quiet_and_new_and_beyond_greedy(spec):
    game = make_game(spec)
    hard = hard_positions(game)
    assert len(keys_of(hard) - keys_of(grading_positions(game))) == len(hard) == 600
    assert all(is_quiet(state) and len(set(values.values())) > 1 for state, values in hard)
    assert grade("greedy", game).hard.blunder_rate.low > 0.5
