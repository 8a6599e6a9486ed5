"""From what a user gave to a plan, in which every setting is decided."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from osotrio.agents.networks.architecture import DEFAULT_SIZES, SOLVER
from osotrio.agents.networks.model_file import StoredModel, read_model
from osotrio.agents.networks.shipped import SHIPPED, pretrained_path
from osotrio.agents.players.baselines import ALGORITHMS
from osotrio.agents.players.specs import FILE_PREFIX, absolute_spec
from osotrio.envs import Game, InputError, make_game
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.config import (
    METHODS,
    SCRATCH,
    TrainConfig,
    as_stored,
    given_values,
    in_words,
    is_same,
    merge,
    read_settings,
    values_of,
)
from osotrio.train.util.settings import SELF, Values, general_defaults, recipes_for
from osotrio.util.machine import cores
from osotrio.util.naming import OBJECT_PREFIX, name_of, names_code
from osotrio.util.options import nested
from osotrio.util.progress import say

CHANGEABLE = (
    "minutes",
    "steps",
    "device",
    "threads",
    "workers",
    "eval_games",
    "curve_games",
    "checkpoint_seconds",
)
"""What a resumed run may change."""


@dataclasses.dataclass(frozen=True)
class Plan(TrainConfig):
    """A `TrainConfig` with nothing left out."""

    game: Game  # type: ignore[assignment]
    init: str | None = None

    @property
    def settings(self) -> PpoSettings | AlphaZeroSettings:
        return self.ppo if self.algo == "ppo" else self.alphazero

    @property
    def agents_used(self) -> list[str]:
        """Ours that it plays, without their options, `python` for a user's code, and the solver."""
        opponents = self.ppo.opponents_played if self.algo == "ppo" else []
        specs = (name_of(each).removeprefix(OBJECT_PREFIX) for each in opponents)
        names = (spec.partition(":")[0].strip().lower() for spec in specs)
        played = [name for name in names if name in (*ALGORITHMS, *SHIPPED, "python")]
        return (
            [*played, SOLVER] if self.alphazero.solver_empties and self.game.any_solver else played
        )

    @property
    def local_workers(self) -> int:
        """The threads that share this machine's work. With a cluster, `workers` counts its own."""
        return (None if self.ray else self.workers) or max(cores() // self.threads, 1)

    def share_done(self, steps: int, seconds: float) -> float:
        """The share of whichever budget is further spent."""
        of_steps = steps / self.steps if self.steps else 0.0
        of_time = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(max(of_steps, of_time), 1.0)

    def stored_values(self) -> Values:
        """What `config.toml` holds. A cluster's address and its workers are no part of a run."""
        values = values_of(self) | {"game": self.game.spec}
        left_out = ("ray", "workers") if self.ray else ()
        return {name: as_stored(value) for name, value in values.items() if name not in left_out}


def make_plan(given: Values, has_begun: bool = False) -> Plan:
    """Each setting is as given, or else as the init has it, the game's recipe or its declaration.

    A run that has begun no longer needs the model that it began from.
    """
    general = general_defaults(TrainConfig)
    game, algo = make_game((general | given)["game"]), (general | given)["algo"]
    init = _lasting_init(given.get("init", SCRATCH))
    from_init = _settings_from(init, game, algo, given) if init and not has_begun else {}
    table = nested(merge(defaults_for(game, algo), from_init, given))

    own = DEFAULT_SIZES.get(name_of(table[algo]["network"]), {}) | table[algo]
    if algo == "ppo":
        own["opponents"] = tuple(map(_lasting_opponent, table[algo]["opponents"]))
    settings = METHODS[algo](**own)
    settings.check(game)
    decided = {name: value for name, value in table.items() if name not in METHODS}
    decided |= {"game": game, "init": init, algo: settings}
    return Plan(**decided)


def defaults_for(game: Game, algo: str) -> Values:
    """The game's recipe over the general defaults, fitted to the size of its grid."""
    method = METHODS[algo]
    general = general_defaults(TrainConfig) | general_defaults(method, f"{algo}.")
    values = merge(general, *recipes_for(game))
    for name, value in values.items():
        percent, is_share, _ = str(value).partition("% of the cells")
        if is_share:
            values[name] = int(percent) * math.prod(game.observation_shape[:2]) // 100
    for name, most in method.largest_defaults(game).items():
        values[f"{algo}.{name}"] = min(values[f"{algo}.{name}"], most)
    return values


def resolve(config: TrainConfig) -> tuple[Plan, RunFolder]:
    """The plan and its folder. Arguments win over the config file, and that over a stored run."""
    given = given_values(config)
    if "config" in given:
        given = merge(_from_file(given.pop("config")), given)
    out, resume = (given.pop(name, None) for name in ("out", "resume"))
    if resume is None:
        plan = make_plan(given)
        refuse_useless([plan], given.items())
        return plan, RunFolder.new(out, plan.game.name)
    folder = RunFolder.existing(resume)
    RunFolder.chosen(out, resume)
    stored = _from_file(folder.settings)
    if "ppo.opponents" in given:  # As they are stored, or they would pass for another league.
        given["ppo.opponents"] = tuple(map(_lasting_opponent, given["ppo.opponents"]))
    if "ray" in given:
        stored.pop("workers", None)  # Those were this machine's.
    plan = make_plan(merge(stored, given), has_begun=True)
    require_same_settings(make_plan(stored, has_begun=True).stored_values(), plan, any_class=True)
    refuse_useless([plan], [each for each in given.items() if each not in stored.items()])
    return plan, folder


def refuse_useless(plans: Sequence[Plan], given: Iterable[tuple[str, Any]]) -> None:
    """Refuse a setting that has no effect in any of the plans."""
    for name, value in given:
        if all(_why_idle(plan, name, value) for plan in plans):
            raise InputError(
                f"{name} has no effect, since {_why_idle(plans[0], name, value)}: "
                "leave it out of the arguments and any config file"
            )


def require_same_settings(stored: Values, plan: Plan, any_class: bool = False) -> None:
    """`any_class` is for a caller who will know a user's network by what it computes."""
    now = plan.stored_values()
    for name in now | stored:
        before, after = stored.get(name), now.get(name)
        is_free = name in CHANGEABLE or (any_class and names_code(before) and names_code(after))
        if not is_free and not is_same(before, after):
            raise InputError(
                f"this run has {name} {in_words(before)}, not {in_words(after)}: "
                f"a resumed run can change only {', '.join(CHANGEABLE)}"
            )


def read_init(init: str, game: Game) -> StoredModel:
    try:
        return read_model(pretrained_path(game, init) if init in SHIPPED else Path(init))
    except InputError as error:
        raise InputError(f"init: {error}") from None


def _settings_from(init: str, game: Game, algo: str, given: Values) -> Values:
    """Those with which the init's weights fit, and last."""
    stored = read_init(init, game)
    architecture, name = stored.architecture, f"{algo}.network"
    network = name_of(given.get(name, architecture.network if architecture.is_ours else "mlp"))
    if not architecture.is_ours and network in DEFAULT_SIZES:
        raise InputError(
            f"init: {stored.path} holds a network of the class {architecture.label}, and no model "
            f"file imports code: give that class as {name} too"
        )
    if architecture.is_ours and network != architecture.network:
        raise InputError(
            f"init: {stored.path} holds a {architecture.label} network, whose weights do not fit "
            f"{network}: to start from it, leave {name} out of the arguments and any config file"
        )
    sizes = {f"{algo}.{size}": getattr(architecture, size) for size in ("width", "layers")}
    return {name: network, **sizes, "planes": architecture.planes}


def _why_idle(plan: Plan, name: str, value: Any) -> str | None:
    """None also for 0 and for the default, which ask for nothing: a run's own config has them."""
    algo, _, key = name.rpartition(".")
    if algo and algo != plan.algo:
        return f"it is for algo {algo}, not for {plan.algo}"
    if plan.algo == "ppo" and name == "ray":
        return "it is for algo alphazero (PPO uses a cluster only in osotrio sweep)"
    reason = plan.settings.without_effect(plan.game).get(key) if algo else None
    return reason if reason and value not in (0, defaults_for(plan.game, algo)[name]) else None


def _from_file(path: Path) -> Values:
    values, grid, notes = read_settings(path)
    if grid is not None:
        raise InputError(f"{path} has a [sweep] table, so give it to osotrio sweep")
    for note in notes:
        say(note, even_if_quiet=True)
    return values


def _lasting_init(init: str) -> str | None:
    """A name that holds in any folder."""
    if (word := init.strip().lower()) in (*SHIPPED, SCRATCH):
        return None if word == SCRATCH else word
    return str(Path(init.removeprefix(FILE_PREFIX)).expanduser().absolute())


def _lasting_opponent(player: Any) -> Any:
    is_ours = isinstance(player, str) and player != SELF and not names_code(player)
    return absolute_spec(player) if is_ours else player
