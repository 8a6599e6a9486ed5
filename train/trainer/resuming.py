"""What a checkpoint knows of its run, so that no other goes on from it."""

from typing import Any

from osotrio.agents.networks.model import Model
from osotrio.agents.networks.model_file import misfit
from osotrio.agents.networks.probe import agree, probe
from osotrio.agents.players.fingerprint import fingerprint
from osotrio.envs import InputError
from osotrio.train.runs.checkpoint import as_arrays
from osotrio.train.trainer.plan import Plan, require_same_settings


def describe_run(plan: Plan, model: Model) -> dict[str, Any]:
    """Its settings, and for a user's network its code and what that computes."""
    if model.architecture.is_ours:
        return {"identity": plan.stored_values()}
    network = {
        "code": fingerprint(model.architecture.network),
        "playing": probe(model),
        "learning": probe(model, is_training=True),
    }
    return {"identity": plan.stored_values(), "network": network}


def require_same_run(saved: dict[str, Any], plan: Plan, model: Model) -> None:
    """Refuse other settings, or a network that computes otherwise. The model gets the weights."""
    network = saved.get("network")
    require_same_settings(saved["identity"], plan, any_class=network is not None)
    weights = saved["learner"]["network"]
    if not (cause := misfit(as_arrays(weights), model.weights())):
        model.network.load_state_dict(weights)
    if network and not cause:
        is_same_code = network["code"] == fingerprint(model.architecture.network)
        if not agree(network["playing"], probe(model)):
            cause = "it computes other outputs from the same weights"
        elif not is_same_code and not agree(network["learning"], probe(model, is_training=True)):
            cause = "it computes other outputs or gradients in training"
    if cause:
        raise InputError(
            f"{model.architecture.label} is not the network that this run trained, since {cause}: "
            "give the class with the code and the arguments that it had then"
        )
