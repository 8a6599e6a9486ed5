"""AlphaZero one update at a time, with all its state open to checkpoints."""

import functools
import types
from typing import Any

import numpy as np
import torch

from osotrio.agents.gumbel.search import Search, SearchSettings
from osotrio.agents.neural.architecture import Architecture
from osotrio.agents.neural.model import Model
from osotrio.agents.neural.networks import build_network
from osotrio.envs import Game
from osotrio.train.alphazero.replay import Minibatch, ReplayBuffer, greedy_minibatch
from osotrio.train.alphazero.self_play import SelfPlay
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.openings import play_openings
from osotrio.train.runs.checkpoint import as_arrays, as_tensors, optimizer_state, restore_optimizer

_NEVER = -1e8  # The logit of an illegal move. Infinity would make the loss NaN.
_MOST_GRADIENT = 5.0
_METRICS = ("policy_loss", "value_loss", "entropy")


class AlphaZeroLearner:
    """The first weights come from torch's global generator, which the caller seeds."""

    def __init__(
        self, game: Game, settings: AlphaZeroSettings, seed: int, device: torch.device
    ) -> None:
        self._settings = chosen = types.SimpleNamespace(**vars(settings))  # None is resolved away.
        self._device = device
        self._rng = np.random.default_rng(seed)
        architecture = Architecture(chosen.network, chosen.width, chosen.layers, chosen.draw_value)
        self._network = build_network(game, architecture).to(device)
        self._optimizer = torch.optim.AdamW(
            self._network.parameters(), weight_decay=chosen.weight_decay, fused=True
        )
        search = SearchSettings(
            chosen.simulations,
            chosen.considered,
            value_scale=chosen.value_scale,
            draw_value=chosen.draw_value,
            solve_from=game.max_moves - chosen.solver_empties if chosen.solver_empties else None,
            solver_visits=chosen.solver_visits,
            solves_every_move=True,
        )
        opening = functools.partial(
            play_openings,
            game,
            most_moves=chosen.opening_moves,
            rng=self._rng,
            draws=chosen.opening_draws,
        )
        self._games = SelfPlay(
            Search(game, search, chosen.num_games),
            opening,
            chosen.td_lambda,
            self._rng,
            chosen.greedy_share,
        )
        self._buffer = ReplayBuffer(game, chosen.buffer_size)
        self._drawn = 0
        self.trained = Model(game, architecture, self._network)
        self.steps = 0
        """Moves of self-play so far."""
        self.updates = 0

    def update(self, remaining: float) -> dict[str, float]:
        """Play some moves and learn. `remaining` is the share of the run still to come."""
        settings = self._settings
        rate = self._optimizer.param_groups[0]["lr"] = settings.learning_rate * remaining
        for _ in range(0 if self.updates else settings.imitation_steps):
            self._learn(greedy_minibatch(self.trained.game, settings.batch_size, self._rng))
        for examples in self._games.play(self.trained.evaluate, settings.rollout_steps):
            self._buffer.add(examples)
        self.steps += settings.num_games * settings.rollout_steps
        self.updates += 1
        losses = []
        while self._drawn + settings.batch_size <= settings.reuse * self._buffer.added:
            losses.append(self._learn(self._buffer.sample(settings.batch_size, self._rng)))
            self._drawn += settings.batch_size
        means = zip(_METRICS, torch.stack(losses).mean(0).tolist(), strict=True) if losses else []
        return {"learning_rate": rate, **dict(means)}

    def _learn(self, minibatch: Minibatch) -> torch.Tensor:
        planes, masks, policies, values = (
            torch.from_numpy(array).to(self._device).float() for array in minibatch
        )
        logits, guesses = self._network(planes)
        log_chances = logits.masked_fill(masks == 0, _NEVER).log_softmax(dim=1)
        policy_loss = -(policies * log_chances).sum(dim=1).mean()
        value_loss = (guesses.tanh() - values).square().mean()
        self._optimizer.zero_grad()
        (policy_loss + value_loss).backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), _MOST_GRADIENT, foreach=True)
        self._optimizer.step()
        with torch.no_grad():
            entropy = -(log_chances.exp() * log_chances).sum(dim=1).mean()
            return torch.stack([policy_loss, value_loss, entropy])

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "added": self._buffer.added,
            "drawn": self._drawn,
            "rng": self._rng.bit_generator.state,
            "network": self._network.state_dict(),
            "optimizer": optimizer_state(self._optimizer),
            "buffer": as_tensors(self._buffer.snapshot()),
            "games": as_tensors(self._games.snapshot()),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.steps, self.updates, self._drawn = saved["steps"], saved["updates"], saved["drawn"]
        self._network.load_state_dict(saved["network"])
        restore_optimizer(self._optimizer, saved["optimizer"])
        self._buffer.restore(as_arrays(saved["buffer"]), saved["added"])
        self._games.restore(as_arrays(saved["games"]))
        self._rng.bit_generator.state = saved["rng"]
