"""A new network that starts from stored weights, also of another method or another variant."""

import numpy as np
import torch

from osotrio.agents.networks.model import Model, sample_states
from osotrio.agents.networks.model_file import StoredModel
from osotrio.envs import InputError


def start_from(stored: StoredModel, model: Model) -> None:
    """Copy the stored weights into a model, or say why they do not fit.

    PPO has one value and AlphaZero one a seat. Between them the mover's carries over.
    """
    game, architecture, network = model.game, model.architecture, model.network
    if game.name != stored.game.name:
        raise InputError(f"{stored.path} is a model for {stored.game.spec}, not for {game.spec}")
    misfits = {}
    for name in ("planes", "width", "layers"):
        had, wanted = (getattr(each, name) for each in (stored.architecture, architecture))
        if wanted not in (had, None):
            has = f"its class's own {name}" if had is None else f"{name} {had}"
            misfits[name] = f"{has}, not {wanted}"
    if misfits:
        raise InputError(
            f"{stored.path} has {', and '.join(misfits.values())}: to start from it, leave "
            f"{' and '.join(misfits)} out of the arguments and any config file"
        )
    source = stored.for_game(game, architecture.network)
    weights = source.network.state_dict()
    with torch.no_grad():
        for name, weight in network.state_dict().items():
            if name in weights and weights[name].ndim == weight.ndim:
                shared = tuple(map(slice, map(min, weight.shape, weights[name].shape)))
                weight[shared] = weights[name][shared]
    before, after = (each.evaluate(sample_states(game))[0] for each in (source, model))
    if not np.allclose(before, after, atol=1e-2):
        raise InputError(
            f"{stored.path} has {source.num_values} of {architecture.label}'s values, and with "
            f"{model.num_values} its weights give another policy: give the values their own head"
        )
