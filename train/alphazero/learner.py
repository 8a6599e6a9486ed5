"""AlphaZero one update at a time, with all its state open to checkpoints."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from osotrio.agents.networks.building import learning, new_model
from osotrio.agents.networks.model import weights_of
from osotrio.agents.networks.model_file import StoredModel
from osotrio.agents.networks.modules import masked_log_probs
from osotrio.agents.networks.transfer import start_from
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.train.alphazero.replay import Minibatch, ReplayBuffer
from osotrio.train.alphazero.rollouts import ClusterGames, LocalGames, ThreadedGames
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.runs.checkpoint import as_arrays, as_tensors, optimizer_state, restore_optimizer
from osotrio.train.util.muon import Muon

GameSource = Callable[
    [Game, AlphaZeroSettings, np.random.Generator, Planes],
    LocalGames | ThreadedGames | ClusterGames,
]

_OPTIMIZERS = {"adam": torch.optim.AdamW, "muon": Muon}
_MOST_GRADIENT = 5.0
_METRICS = ("policy_loss", "value_loss", "entropy")


class AlphaZeroLearner:
    """Self-play and gradient steps, in turns."""

    def __init__(
        self,
        game: Game,
        settings: AlphaZeroSettings,
        seed: int,
        device: torch.device,
        source: GameSource = LocalGames,
        *,
        planes: Planes = "derived",
        init: StoredModel | None = None,
    ) -> None:
        self._settings = settings
        self._device = device
        self._rng = np.random.default_rng(seed)
        self.trained = new_model(game, settings.architecture(planes), seed)
        if init is not None:
            start_from(init, self.trained)
        self._network = self.trained.network.to(device)
        self._optimizer = _OPTIMIZERS[settings.optimizer](
            self._network.parameters(), weight_decay=settings.weight_decay, fused=True
        )
        self._games = source(game, settings, self._rng, planes)
        self._buffer = ReplayBuffer(game, settings.buffer_size, planes, settings.symmetries)
        self._sampled = 0
        self._totals = {"network_evaluations": 0, "solver_targets": 0}
        """Empty in a run that began without them."""
        self.steps = 0
        """Moves of self-play so far."""
        self.updates = 0

    def update(self, remaining: float) -> dict[str, float]:
        """Play some moves and learn. `remaining` is the share of the run still to come."""
        settings = self._settings
        rate = self._optimizer.param_groups[0]["lr"] = settings.learning_rate * remaining
        games, losses = self._games, list[torch.Tensor]()
        if isinstance(games, ThreadedGames):
            rollout = games.play(self.trained, lambda: losses.extend(self._catch_up()))
        else:
            rollout = games.play(self.trained)
        taught = sum(map(self._buffer.add, rollout.examples))
        new = {"network_evaluations": rollout.evaluations, "solver_targets": taught}
        self._totals = {name: total + new[name] for name, total in self._totals.items()}
        self.steps += rollout.moves
        self.updates += 1
        if not isinstance(games, ThreadedGames):
            losses.extend(self._catch_up())
        means = zip(_METRICS, torch.stack(losses).mean(0).tolist(), strict=True) if losses else []
        elsewhere = {"worker_seconds": rollout.worker_seconds} if rollout.worker_seconds else {}
        row = {"learning_rate": rate, "games": rollout.games, **elsewhere, **dict(means)}
        if (share := self.solver_share) is not None:
            row |= {
                "network_evaluations": self._totals["network_evaluations"],
                "solver_share": share,
            }
        return row

    @property
    def solver_share(self) -> float | None:
        """Of all the targets so far, those whose search the exact solver had a part in."""
        return self._totals["solver_targets"] / max(self._buffer.added, 1) if self._totals else None

    def _catch_up(self) -> Iterator[torch.Tensor]:
        """Learn until each position has been sampled `reuse` times. Yields each step's losses.

        If a cluster's worker is waiting, once is enough: new positions teach more than old ones.
        """
        settings, games, added = self._settings, self._games, self._buffer.added
        size, new = settings.batch_size, added - self._sampled / settings.reuse
        enough = self._sampled + new
        while self._sampled + size <= settings.reuse * added:
            if isinstance(games, ClusterGames) and self._sampled >= enough and games.is_waiting():
                self._sampled = int(settings.reuse * added)
                return
            yield self._learn(self._buffer.sample(size, self._rng))
            self._sampled += size

    def _learn(self, minibatch: Minibatch) -> torch.Tensor:
        planes, masks, policies, values, is_proven = (
            torch.from_numpy(array).float().to(self._device) for array in minibatch
        )
        with learning(self._network):
            logits, predictions = self._network(planes)
        log_probs = masked_log_probs(logits, masks)
        on_best = log_probs.masked_fill(policies == 0, -torch.inf).logsumexp(dim=1)
        # In a proven position an agent needs one of the best moves, and not to know them all.
        policy_loss = -torch.where(is_proven > 0, on_best, (policies * log_probs).sum(dim=1)).mean()
        value_loss = (predictions.tanh() - values).square().mean()
        self._optimizer.zero_grad()
        (policy_loss + value_loss).backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), _MOST_GRADIENT)
        self._optimizer.step()
        with torch.no_grad():
            entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()
            return torch.stack([policy_loss, value_loss, entropy])

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "added": self._buffer.added,
            "drawn": self._sampled,
            "totals": self._totals,
            "rng": self._rng.bit_generator.state,
            "network": weights_of(self._network),
            "optimizer": optimizer_state(self._optimizer),
            "buffer": as_tensors(self._buffer.snapshot()),
            "games": as_tensors(self._games.snapshot()),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.steps, self.updates, self._sampled = saved["steps"], saved["updates"], saved["drawn"]
        self._totals = saved["totals"]
        self._network.load_state_dict(saved["network"])
        restore_optimizer(self._optimizer, saved["optimizer"])
        self._buffer.restore(as_arrays(saved["buffer"]), saved["added"])
        self._games.restore(as_arrays(saved["games"]))
        self._rng.bit_generator.state = saved["rng"]
