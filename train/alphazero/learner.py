"""AlphaZero one update at a time, with all its state open to checkpoints."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from osotrio.agents.networks.building import learning, new_model
from osotrio.agents.networks.model_file import StoredModel
from osotrio.agents.networks.modules import masked_log_probs
from osotrio.agents.networks.torch_model import weights_of
from osotrio.agents.networks.transfer import start_from
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.train.alphazero.replay import Minibatch, ReplayBuffer
from osotrio.train.alphazero.rollouts import GameSource, LocalGames
from osotrio.train.alphazero.self_play import warm_up
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.runs.checkpoint import as_arrays, as_tensors, optimizer_state, restore_optimizer
from osotrio.train.util.muon import Muon

_OPTIMIZERS = {"adam": torch.optim.AdamW, "muon": Muon}
_MOST_GRADIENT = 5.0
_SAMPLED_AT_ONCE = 16
_METRICS = ("policy_loss", "value_loss", "entropy")


class AlphaZeroLearner:
    """Gradient steps on the earlier rollouts, while the next is played."""

    def __init__(
        self,
        game: Game,
        settings: AlphaZeroSettings,
        seed: int,
        device: torch.device,
        source: Callable[..., GameSource] = LocalGames,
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
        warm_up(self.trained, settings)

    def update(self, remaining: float) -> dict[str, float]:
        """Play some moves and learn. `remaining` is the share of the run still to come."""
        settings = self._settings
        rate = self._optimizer.param_groups[0]["lr"] = settings.learning_rate * remaining
        losses = list[torch.Tensor]()
        rollout = self._games.play(
            self.trained, lambda is_idle: losses.extend(self._catch_up(is_idle))
        )
        taught = sum(map(self._buffer.add, rollout.examples))
        new = {"network_evaluations": rollout.evaluations, "solver_targets": taught}
        self._totals = {name: total + new[name] for name, total in self._totals.items()}
        self.steps += rollout.moves
        self.updates += 1
        if not self._sampled:  # Else a run of one rollout would learn nothing.
            losses.extend(self._catch_up(lambda: False))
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

    def _catch_up(self, is_idle: Callable[[], bool]) -> Iterator[torch.Tensor]:
        """Learn until each position has been sampled `reuse` times. Yields each step's losses.

        If a cluster's worker stands idle, once is enough: new positions teach more than old ones.
        """
        settings, added = self._settings, self._buffer.added
        size, new = settings.batch_size, added - self._sampled / settings.reuse
        enough = self._sampled + new
        while (due := int(settings.reuse * added - self._sampled) // size) > 0:
            for minibatch in self._buffer.sample(size, min(due, _SAMPLED_AT_ONCE), self._rng):
                if self._sampled >= enough and is_idle():
                    self._sampled = int(settings.reuse * added)
                    return
                yield self._learn(minibatch)
                self._sampled += size

    def _learn(self, minibatch: Minibatch) -> torch.Tensor:
        planes, masks, policies, values, is_proven = (
            torch.from_numpy(array).to(self._device) for array in minibatch
        )
        with learning(self._network):
            logits, predictions = self.trained.differentiable(planes)
        log_probs = masked_log_probs(logits, masks)
        # In a proven position an agent needs one of the best moves, and not to know them all. This
        # difference is the logarithm of their total probability.
        of_targets = log_probs - is_proven.float()[:, None] * masked_log_probs(
            logits, policies.sign()
        )
        policy_loss = -(policies * of_targets).sum() / len(policies)
        value_loss = (predictions.tanh() - values).square().mean()
        self._optimizer.zero_grad()
        torch.autograd.backward(policy_loss + value_loss)
        torch.nn.utils.clip_grad_norm_(self._optimizer.param_groups[0]["params"], _MOST_GRADIENT)
        self._optimizer.step()
        with torch.no_grad():
            entropy = -(log_probs.softmax(dim=1) * log_probs).sum(dim=1).mean()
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
