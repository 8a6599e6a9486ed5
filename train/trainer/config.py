"""`TrainConfig`, and the settings that a user gives: as arguments, as flags or in a file."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from osotrio import migrations
from osotrio.agents.networks.architecture import Device
from osotrio.agents.parallel import WorkerCount
from osotrio.agents.players.specs import FILE_PREFIX
from osotrio.envs import Game, InputError
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.config_file import read_config
from osotrio.train.util.settings import Values, setting
from osotrio.util import Range, Seconds, quote
from osotrio.util.naming import is_same_code, name_of, names_code
from osotrio.util.options import Converted, build_options, flattened, nested

METHODS: dict[str, type[PpoSettings | AlphaZeroSettings]] = {
    "ppo": PpoSettings,
    "alphazero": AlphaZeroSettings,
}
PLACES = ("out", "resume", "config", "ray", "workers")
"""Where a run happens. They are no part of it, and only this machine's workers are stored."""
BUDGET = ("minutes", "steps")
_PARTS = {
    "ppo.network": ["ppo.width", "ppo.layers"],
    "ppo.opponents": ["ppo.opponent_weights"],
    "alphazero.network": ["alphazero.width", "alphazero.layers"],
}
SCRATCH = "scratch"
"""No init, for a sweep's grid and to override a config file."""


def _checked_init(name: str, value: Any) -> str:
    value = getattr(value, "folder", value)  # A `Run`.
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fspath(value):
        raise InputError(
            f"{name} must be a run folder, a model file, pretrained or {SCRATCH}, "
            f"not {quote(value)}"
        )
    return value if isinstance(value, str) else f"{FILE_PREFIX}{os.fspath(value)}"


Init = Annotated[str | os.PathLike[str], Converted(_checked_init, "{RUN,MODEL,pretrained,scratch}")]
_Games = Annotated[int, Range(0, 1_000_000)]
RunSeed = Annotated[int, Range(0, 2**32 - 1)]


@dataclasses.dataclass(frozen=True)
class TrainConfig:
    """Train an agent by self-play, evaluate it, and write a run folder."""

    game: str = setting("otrio")
    """A game spec such as oso or otrio:num_players=3."""
    algo: Literal["ppo", "alphazero"] = setting("ppo")
    """The learning method."""
    minutes: Annotated[float, Range(1e-6, 1_000_000)] | None = setting(5.0)
    """Train for this long."""
    steps: Annotated[int, Range(1, 10**15)] | None = None
    """Train for this many of the learner's moves, rounded up to a whole rollout."""
    seed: RunSeed = setting(0)
    """The same seed, steps and threads give the same model, with any number of workers."""
    out: Path | None = None
    """A new or empty folder for the run. By default runs/GAME-N."""
    resume: Path | None = None
    """Go on with the run in this folder."""
    config: Path | None = None
    """A TOML file of these settings, for those not given here."""
    device: Device = setting("cpu")
    """cpu, cuda, cuda:N, mps, or auto for CUDA if there is one."""
    threads: Annotated[int, Range(1, 256)] = setting(1)
    """Torch's own threads, for each worker. More help only a large network on idle cores."""
    eval_games: _Games | None = None
    """Games against each baseline at the end; 0 skips that evaluation. By default 800, or fewer."""
    curve_games: _Games | None = None
    """The same for each point of the learning curve. By default 100, or fewer in a slow game."""
    checkpoint_seconds: Seconds = setting(30.0)
    """Time between checkpoints."""
    ppo: PpoSettings = dataclasses.field(default_factory=PpoSettings)
    alphazero: AlphaZeroSettings = dataclasses.field(default_factory=AlphaZeroSettings)
    ray: str | None = None
    """A Ray cluster for AlphaZero's self-play: local, auto, HOST:PORT or ray://HOST:PORT."""
    workers: WorkerCount | None = None
    """The most cores to use. By default all: this machine's, or with ray the cluster's."""
    planes: Literal["plain", "derived"] = setting("derived")
    """What the network reads: the plain observation, or the derived planes."""
    init: Init | None = None
    """Start from the weights of a run folder, a model file or pretrained. By default scratch."""


def given_values(config: TrainConfig) -> Values:
    if not isinstance(config, TrainConfig):
        raise InputError(f"training takes a TrainConfig, not a {type(config).__name__}")
    return checked_values({name: getattr(config, name) for name in vars(TrainConfig())})


def checked_values(given: Mapping[str, Any]) -> Values:
    """Typed values, from any mixture of text, dotted names and a table for each method."""
    for name in given:
        if algos := [algo for algo, method in METHODS.items() if name in vars(method())]:
            headings = " or ".join(f"[{algo}]" for algo in algos)
            raise InputError(f"{name} belongs under a {headings} heading, as in {algos[0]}.{name}")
    table = nested(given)
    if isinstance(table.get("game"), Game):
        table["game"] = table["game"].spec
    return values_of(build_options(TrainConfig, table, "training"))


def values_of(config: TrainConfig) -> Values:
    table = vars(config) | {algo: vars(getattr(config, algo)) for algo in METHODS}
    return {name: value for name, value in flattened(table) if value is not None}


class SettingsFile(NamedTuple):
    values: Values
    grid: Any
    """Its `[sweep]` table, if it has one."""
    notes: list[str]
    """On its settings that no longer exist."""


def read_settings(path: Path) -> SettingsFile:
    table, version = read_config(path.expanduser())
    grid = table.pop("sweep", None)
    try:
        if "config" in table:
            raise InputError("one config file cannot name another")
        if "ray" in table:
            raise InputError("no file makes osotrio join a cluster, so give --ray yourself")
        values, notes = migrations.config(dict(flattened(table)), version)
        if notes and version == migrations.CONFIG:  # No run wrote this, so someone is asking.
            raise InputError(f"{notes[0]}. Leave it out")
        return SettingsFile(checked_values(values), grid, [f"{path}: {note}" for note in notes])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def merge(*layers: Values) -> Values:
    """Later layers win. A budget replaces a whole one, and a setting what belonged to another."""
    merged: Values = {}
    for layer in layers:
        dropped = list(BUDGET) if layer.keys() & BUDGET else []
        for name, parts in _PARTS.items():
            if name in merged and name in layer and not is_same(merged[name], layer[name]):
                dropped += parts
        merged = {name: value for name, value in merged.items() if name not in dropped} | layer
    return merged


def as_stored(value: Any) -> Any:
    """A setting's value as a file holds it: with a name in place of each of a user's objects."""
    if isinstance(value, list | tuple):
        return tuple(map(as_stored, value))
    return value if value is None or isinstance(value, int | float) else name_of(value)


def is_same(first: Any, second: Any) -> bool:
    first, second = as_stored(first), as_stored(second)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    return (
        is_same_code(first, second) if names_code(first) and names_code(second) else first == second
    )


def in_words(value: Any) -> str:
    """A setting's value in a message or a table."""
    if isinstance(value := as_stored(value), tuple):
        return ("+" if all(isinstance(each, str) for each in value) else ":").join(map(str, value))
    return "unset" if value is None else str(value)
