"""Warnings about settings that are valid, but that cannot do what they were given for."""

from collections.abc import Iterable, Iterator

from osotrio.train.alphazero import settings as alphazero
from osotrio.train.ppo import settings as ppo
from osotrio.train.trainer.config import Plan
from osotrio.train.util.progress import Display


def warn_about(plans: Iterable[Plan]) -> None:
    """Say each once, even when quiet. An error would refuse stored runs and whole sweeps."""
    for warning in dict.fromkeys(warning for plan in plans for warning in _warnings(plan)):
        Display(quiet=False).say(f"Warning: {warning}")


def _warnings(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    method = ppo if isinstance(settings, ppo.ResolvedPpo) else alphazero
    usual = method.resolve_settings({"network": settings.network}, plan.game)
    for name, reason in settings.without_effect(plan.game).items():
        if getattr(settings, name) not in (0, getattr(usual, name)):
            yield f"{plan.algo}.{name} has no effect, since {reason}"
    if plan.init and isinstance(settings, alphazero.ResolvedAlphaZero) and settings.imitation_steps:
        yield (
            f"imitating greedy undoes what {plan.init} has learned: "
            "set alphazero.imitation_steps to 0 to keep it"
        )
